"""The crawler's errors. Those that are also Scrapy exceptions are in `crawler.middlewares.errors`."""

from typing import TYPE_CHECKING

from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from crawler.extraction.page import Document


class CrawlerError(DerlemError):
    """A crawl or an import can't continue. The message names the cause and the remedy."""


class LayoutError(CrawlerError):
    """The page's markup is unrecognised. This is never treated as a page with no reviews."""

    document: "Document | None" = None


class FetchError(CrawlerError):
    """A request failed on every attempt."""


class RequestRefusedError(CrawlerError):
    """derlem refuses to send a request or to read its response. A retry would fail the same way."""
