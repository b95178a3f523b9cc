"""Requests gzip and decompresses responses, up to `compression.MAX_BYTES`."""

from scrapy import Request
from scrapy.http import Response

from crawler.errors import RequestRefusedError
from crawler.middlewares import compression
from crawler.middlewares.responses import build_response

GZIP_BODY_KEY = "derlem_gzip_body"  # request meta: the final response's body as received, if that was gzip


class DecompressionMiddleware:
    def process_request(self, request: Request) -> None:
        request.headers["Accept-Encoding"] = "gzip"

    def process_response(self, request: Request, response: Response) -> Response:
        if not response.body:
            response.headers.pop("Content-Encoding", None)
            return response
        encoding = b", ".join(response.headers.pop(b"Content-Encoding", [])).decode("latin-1").lower()
        if "gzip" in encoding and response.body.startswith(compression.GZIP_MAGIC):
            body = compression.decompress_body(response.body)
            request.meta[GZIP_BODY_KEY] = response.body
            return build_response(request, response.status, response.headers, body)
        if encoding in ("br", "deflate", "zstd"):
            raise RequestRefusedError(f"the response has Content-Encoding {encoding}, but only gzip was requested")
        return response
