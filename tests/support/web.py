"""An HTTP server on loopback, in threads."""

import json
import select
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.script import Raw


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.content = self.rfile.read(int(self.headers.get("content-length", 0)))
        if (raw := self.server.owner.answer(self)) is not None:
            self.reply(raw)

    do_POST = do_DELETE = do_GET

    def handle(self):
        self.server.owner.connections.add(self.connection)
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def reply(self, raw):
        is_json = not isinstance(raw.body, str | bytes)
        body = json.dumps(raw.body) if is_json else raw.body
        body = body.encode() if isinstance(body, str) else body
        kind = {"content-type": "application/json"} if is_json else {}
        self.begin(raw.status, {"content-length": len(body), **kind, **raw.headers})
        for start, end in zip((0, *raw.cuts), (*raw.cuts, len(body)), strict=True):
            self.wfile.write(body[start:end])
            time.sleep(0.001 * bool(raw.cuts))

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def wait(self, event):
        """Raises if the client hangs up first."""
        while not event.is_set():
            if select.select([self.connection], [], [], 0.02)[0]:
                raise ConnectionResetError


class Web:
    """`pages` has a `Raw`, or a function of the exchange, for each path."""

    def __init__(self, pages=None):
        self.pages, self.asked, self.connections = pages or {}, [], set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Exchange)
        self._server.owner = self
        self._server.socket.listen(128)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, exchange):
        self.asked.append((exchange.path, exchange.headers, exchange.content))
        page = self.pages.get(
            exchange.path.partition("?")[0], Raw(404, {"error": {"message": "Not found"}})
        )
        return page(exchange) if callable(page) else page

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
