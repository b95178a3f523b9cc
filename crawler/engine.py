"""Runs one of derlem's spiders in a minimal Scrapy engine."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import scrapy
from scrapy.crawler import AsyncCrawlerRunner, Crawler

from crawler.addon import USER_AGENT, DerlemAddon
from crawler.errors import CrawlerError

# Every default component that isn't named here is disabled, including Scrapy's consoles.
SETTINGS: dict[str, Any] = {
    "ADDONS": {DerlemAddon: 0},
    "TWISTED_REACTOR_ENABLED": False,
    "EXTENSIONS_BASE": {},
    "SPIDER_MIDDLEWARES_BASE": {},
    "DOWNLOAD_HANDLERS_BASE": {},
    "DOWNLOADER_MIDDLEWARES_BASE": {
        "scrapy.downloadermiddlewares.defaultheaders.DefaultHeadersMiddleware": 400,
        "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": 600,
        "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware": 750,
    },
    "DEFAULT_REQUEST_HEADERS": {
        "User-Agent": USER_AGENT,
        "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    },
    # RateLimitMiddleware does the limiting. A request that it has admitted must be sent at once.
    "CONCURRENT_REQUESTS": 0,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1000,
    "RESPONSE_MAX_ACTIVE_SIZE": 0,
    "REDIRECT_MAX_TIMES": 10,
    "STATS_DUMP": False,
}


class _CoroutineSpider(scrapy.Spider):
    """Yields no requests, since its coroutine sends them through the engine."""

    name = "derlem"

    def __init__(self, run: Callable[[Crawler], Awaitable[Any]]) -> None:
        super().__init__()
        self.result: Any = CrawlerError("the crawl was stopped before it began")
        self._run = run

    async def start(self) -> AsyncIterator[Any]:
        try:
            self.result = await self._run(self.crawler)
        except Exception as error:  # Scrapy would log it and report the crawl as finished
            self.result = error
        return
        yield


def run_engine[T](run: Callable[[Crawler], Awaitable[T]], settings: dict[str, Any]) -> T:
    """Calls `run` once the engine has started, in a new event loop, and returns its result."""
    logging.getLogger("scrapy").addHandler(logging.NullHandler())

    async def run_crawler() -> T | Exception:
        runner = AsyncCrawlerRunner(SETTINGS | settings)
        crawler = runner.create_crawler(_CoroutineSpider)
        await runner.crawl(crawler, run)
        task = asyncio.current_task()
        if task and task.cancelling():
            # On Ctrl-C, Scrapy swallows the cancellation and leaves its engine running.
            await crawler.engine.close_async()
            raise asyncio.CancelledError
        assert isinstance(crawler.spider, _CoroutineSpider)
        result: T | Exception = crawler.spider.result
        return result

    result = asyncio.run(run_crawler())
    if isinstance(result, Exception):
        raise result
    return result
