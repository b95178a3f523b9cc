"""Sends the requests of the page processor and the browser through Scrapy's engine and derlem's middlewares."""

from contextlib import suppress
from dataclasses import dataclass

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotSupported

from crawler import urls
from crawler.errors import CrawlerError, FetchError, RequestRefusedError
from crawler.extraction.page import Document
from crawler.middlewares.cookies import CookiesMiddleware
from crawler.middlewares.decompression import GZIP_BODY_KEY
from crawler.middlewares.rate_limit import RateLimitMiddleware
from crawler.middlewares.responses import build_document
from crawler.middlewares.retry import MAX_ATTEMPTS, RetryMiddleware
from crawler.middlewares.robots import RobotsTxtMiddleware
from crawler.middlewares.scope import OWN_HOST_KEY, Scope


@dataclass
class Download:
    status: int
    document: Document
    gzip_body: bytes | None = None  # the body as received, if that was gzip


class Downloader:
    """Sends the requests of one host of a crawl. To it, the crawl's other hosts are offsite."""

    def __init__(self, crawler: Crawler, base_url: str) -> None:
        self._engine = crawler.engine
        self._host = urls.get_host_key(base_url)
        self.scope = Scope(base_url)
        self.robots = _get_middleware(crawler, RobotsTxtMiddleware)
        self.retry = _get_middleware(crawler, RetryMiddleware)
        self.rate_limit = _get_middleware(crawler, RateLimitMiddleware)
        self.cookies = _get_middleware(crawler, CookiesMiddleware)

    async def download(self, request: Request) -> Download:
        """Returns the final response, after redirects and retries."""
        request.meta[OWN_HOST_KEY] = self._host
        try:
            response = await self._engine.download_async(request)
        except CrawlerError:
            raise
        except (IgnoreRequest, NotSupported, ValueError) as error:  # a redirect loop, or a redirect to an invalid URL
            raise RequestRefusedError(str(error)) from error
        return Download(response.status, build_document(response), response.meta.get(GZIP_BODY_KEY))

    async def download_with_retries(self, request: Request) -> Download:
        """For an API, which may be offsite. `RetryMiddleware` gives an offsite request one attempt."""
        for attempt in range(1, 1 if self.scope.contains(request.url) else MAX_ATTEMPTS):
            with suppress(FetchError):
                return await self.download(request.copy())
            await self.retry.back_off(attempt)
        return await self.download(request)


def _get_middleware[T](crawler: Crawler, middleware_class: type[T]) -> T:
    middleware = crawler.get_downloader_middleware(middleware_class)
    assert middleware is not None
    return middleware
