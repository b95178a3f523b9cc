"""Builds Scrapy responses, and converts them to the extractors' documents."""

from scrapy import Request
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from crawler.extraction.page import Document
from crawler.middlewares.scope import OWN_HOST_KEY


def build_response(request: Request, status: int, headers: Headers, body: bytes) -> Response:
    """Selects the class as Scrapy's handlers do, so that a spider can call `response.css`. derlem's crawl doesn't."""
    url = request.url
    is_own_request = OWN_HOST_KEY in request.meta
    response_class = Response if is_own_request else responsetypes.from_args(headers=headers, url=url, body=body)
    return response_class(url, status=status, headers=headers, body=body)


def build_document(response: Response) -> Document:
    headers = {}
    for raw_name, values in response.headers.items():
        name = raw_name.decode("latin-1").lower()
        # A cookie's date contains a comma, so cookies are joined by newlines, as Playwright expects.
        separator = b"\n" if name == "set-cookie" else b", "
        headers[name] = separator.join(values).decode("latin-1")
    return Document(response.url, response.body, headers)
