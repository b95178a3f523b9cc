"""Limits each host's request rate and concurrency, and applies Crawl-delay and Retry-After."""

import asyncio
import datetime as dt
from collections import defaultdict
from contextlib import ExitStack, suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler import scrapy_settings, urls
from crawler.middlewares.errors import build_unavailable_error
from crawler.middlewares.host_clock import HostClock, LocalHostClock
from crawler.middlewares.scope import IS_NAMED_KEY, IS_OFFSITE_KEY

MAX_CONCURRENCY = 8  # requests in progress to one host
CRAWL_DELAY_KEY = "derlem_crawl_delay"  # request meta: the Crawl-delay of robots.txt
DELAY_OFFSITE_KEY = "derlem_delay_offsite"  # request meta: DERLEM_DELAY applies even if the URL is offsite


class RateLimitMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._settings = crawler.settings
        self._delay = scrapy_settings.get_delay(crawler.settings)
        self._longest_delay = self._delay
        # A request in the downloader's own queue would be sent even after a Retry-After, so none may wait there.
        downloader_limit = crawler.settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN") or MAX_CONCURRENCY
        self._concurrency = min(MAX_CONCURRENCY, downloader_limit)
        self._semaphores: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(self._concurrency))
        self._acquired: dict[Request, asyncio.Semaphore] = {}
        self._resources = ExitStack()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(crawler)
        crawler.signals.connect(middleware.close, signals.spider_closed)
        return middleware

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def _clock(self) -> HostClock | LocalHostClock:
        if not self._settings.getbool("DERLEM_SHARED_RATE_LIMIT", True):
            return LocalHostClock()
        database = self._resources.enter_context(scrapy_settings.open_configured_database(self._settings))
        return HostClock(self._resources.enter_context(database.connect()))

    @property
    def max_queue_seconds(self) -> float:
        """How long a request to the source's host may wait behind the other requests in progress."""
        return self._concurrency * self._longest_delay

    def pause_host(self, url: str, seconds: float) -> None:
        self._clock.pause(urls.get_host_key(url), seconds)

    async def process_request(self, request: Request) -> None:
        host = urls.get_host_key(request.url)
        is_offsite = request.meta.get(IS_OFFSITE_KEY, False)
        delay = request.meta.get(CRAWL_DELAY_KEY, 0)
        if request.meta.get(IS_NAMED_KEY, True) or request.meta.get(DELAY_OFFSITE_KEY):
            delay = max(delay, self._delay)
            self._longest_delay = max(delay, self._longest_delay)
        await self._acquire_slot(request, host)
        if paused_until := await self._clock.acquire(host, delay):
            message = f"{host} asked for no requests until {paused_until:%Y-%m-%d %H:%M}"
            raise build_unavailable_error(message, is_offsite=is_offsite)

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status >= 300 and (seconds := self._get_pause_seconds(response)):
            self.pause_host(response.url, seconds)
        self._release_slot(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._release_slot(request)

    async def _acquire_slot(self, request: Request, host: str) -> None:
        semaphore = self._semaphores[host]
        await semaphore.acquire()
        self._acquired[request] = semaphore
        # Scrapy runs each download in its own task, and calls no middleware method when that task is cancelled.
        task = asyncio.current_task()
        assert task
        task.add_done_callback(lambda _: self._release_slot(request))

    def _release_slot(self, request: Request) -> None:
        if semaphore := self._acquired.pop(request, None):
            semaphore.release()

    def _get_pause_seconds(self, response: Response) -> float | None:
        retry_after = (response.headers.get("Retry-After") or b"").decode("latin-1")
        server_date = (response.headers.get("Date") or b"").decode("latin-1")
        seconds = parse_retry_after(retry_after, server_date)
        if seconds is None and response.status == 429:
            return max(2.0, 10 * self._delay)
        return seconds


def parse_retry_after(value: str, server_date: str = "") -> float | None:
    """Returns the seconds to wait. A date is relative to `server_date` if that is valid, else to the local clock."""
    if value.strip().isdecimal():
        return float(value)
    retry_at = _parse_http_date(value)
    if not retry_at:
        return None
    now = _parse_http_date(server_date) or dt.datetime.now(dt.UTC)
    return max(0.0, (retry_at - now).total_seconds())


def _parse_http_date(text: str) -> dt.datetime | None:
    with suppress(ValueError, OverflowError):
        timestamp = parsedate_to_datetime(text)
        return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=dt.UTC)
    return None
