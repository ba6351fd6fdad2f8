"""Runs inside a confinement, and passes connections on its loopback on to the app's proxy.

Arguments: the proxy's socket, the port, then the command, whose exit code becomes its own.
"""

import os
import signal
import socket
import subprocess
import threading
from contextlib import suppress


def main(arguments: list[str]) -> None:
    path, port, *command = arguments
    listener = socket.create_server(("127.0.0.1", int(port)))
    threading.Thread(target=_accept, args=(listener, path), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: None)  # The command gets its own, and time to end.
    code = subprocess.call(command)
    if code < 0:  # A signal has ended it, which shells report like this.
        code = 128 - code
    os._exit(code)


def _accept(listener: socket.socket, path: str) -> None:
    while True:
        threading.Thread(target=_relay, args=(listener.accept()[0], path), daemon=True).start()


def _relay(client: socket.socket, path: str) -> None:
    with suppress(OSError), client, socket.socket(getattr(socket, "AF_UNIX")) as proxy:  # noqa: B009
        proxy.connect(path)
        threading.Thread(target=_pass, args=(client, proxy), daemon=True).start()
        _pass(proxy, client)


def _pass(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)
