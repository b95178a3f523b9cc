"""Serves a site on loopback, with gzip, ETags and keep-alive, like a production server."""

import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from crawler.middlewares.compression import compress_body
from derlem.practice.site import Response


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    site: Callable[[str], Response]
    on_request: Callable[[BaseHTTPRequestHandler], None] | None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # a crawler may be killed at any time
            self.close_connection = True

    def do_GET(self) -> None:
        if self.server.on_request:
            self.server.on_request(self)
        reply = self.server.site(self.path)
        body = reply.body.encode(errors="replace") if isinstance(reply.body, str) else reply.body
        status = reply.status
        headers = {"content-type": "text/html; charset=utf-8"} | reply.headers
        if status == 200:
            headers["etag"] = f'"{zlib.crc32(body):x}-{len(body):x}"'
            if self.headers["if-none-match"] == headers["etag"]:
                status = 304
                body = b""
        if body and "gzip" in self.headers.get("accept-encoding", "") and "content-encoding" not in headers:
            body = compress_body(body)
            headers["content-encoding"] = "gzip"
        self.send_response(status)
        for name, value in (headers | {"content-length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serve_site(
    site: Callable[[str], Response],
    port: int = 0,
    on_request: Callable[[BaseHTTPRequestHandler], None] | None = None,
    address: str = "127.0.0.1",
) -> Iterator[str]:
    """Serves `site` from a thread, and yields its URL. Port 0 selects a free port."""
    with _Server((address, port), _Handler) as server:
        server.site = site
        server.on_request = on_request
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://{address}:{server.server_port}"
        finally:
            server.shutdown()
