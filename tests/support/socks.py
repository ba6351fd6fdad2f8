"""A SOCKS5 proxy on loopback, which leads every connection to one port of this machine."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def socks_proxy(port):
    """Yields the proxy, with its `port` and the `hosts` that it was asked for."""

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            near = self.request
            near.recv(300)
            near.sendall(b"\5\0")
            wanted = near.recv(300)
            proxy.hosts.append(wanted[5:-2].decode())
            with socket.create_connection(("127.0.0.1", port)) as far, suppress(OSError):
                near.sendall(b"\5\0\0\1" + bytes(6))
                while True:
                    source = select.select([near, far], [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    (far if source is near else near).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads, proxy.block_on_close = True, False
        proxy.port, proxy.hosts = proxy.server_address[1], []
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()
