"""The middlewares' errors. Each derives from the Scrapy exception that gives it the right effect in any spider."""

from scrapy.exceptions import CloseSpider, IgnoreRequest

from crawler.errors import CrawlerError, RequestRefusedError


class RequestDisallowedError(RequestRefusedError, IgnoreRequest):
    """The URL is offsite, resolves to a private address, or is forbidden by robots.txt."""


class HostUnavailableError(RequestDisallowedError):
    """An offsite host accepts no requests now: its robots.txt is unreachable, or its Retry-After is too long."""


class CrawlHaltedError(CrawlerError, CloseSpider):
    """The whole crawl must stop. derlem's own crawl stays open, so the same command resumes it."""

    def __init__(self, message: str) -> None:
        CloseSpider.__init__(self, message, error=True)
        self.args = (message,)


def build_unavailable_error(message: str, *, is_offsite: bool) -> CrawlerError:
    """An unavailable source host halts the crawl. Any other host fails only the request."""
    return HostUnavailableError(message) if is_offsite else CrawlHaltedError(message)


def build_blocked_error(url: str, response_description: str) -> CrawlHaltedError:
    return CrawlHaltedError(f"blocked: {url} answered with {response_description}. derlem doesn't work around that")
