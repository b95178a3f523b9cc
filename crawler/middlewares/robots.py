"""Fetches, caches and enforces each origin's robots.txt, as RFC 9309 specifies."""

import asyncio
import re
import time
from dataclasses import dataclass, field
from typing import Self

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotSupported

from crawler.errors import FetchError, RequestRefusedError
from crawler.middlewares.errors import RequestDisallowedError, build_unavailable_error
from crawler.middlewares.rate_limit import CRAWL_DELAY_KEY, RateLimitMiddleware
from crawler.middlewares.retry import TRANSIENT_ERRORS, is_transient_status
from crawler.middlewares.scope import IS_OFFSITE_KEY

PRODUCT_TOKEN = "derlem"
_CACHE_SECONDS = 24 * 3600  # RFC 9309, 2.4
_FAILURE_CACHE_SECONDS = 300
_MAX_BYTES = 512 * 1024  # RFC 9309, 2.5
_MAX_CACHE_ENTRIES = 500  # a page's scripts can request any number of origins
_FETCH_ERRORS = (FetchError, RequestRefusedError, IgnoreRequest, NotSupported, ValueError, *TRANSIENT_ERRORS)


@dataclass
class _CacheEntry:
    rules: Protego | None = None
    error: str = ""  # why `rules` is None
    expires_at: float = 0.0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class RobotsTxtMiddleware:
    """Unlike Scrapy's, it passes Crawl-delay to the rate limit, and an unreachable file forbids every request."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._product_token = (crawler.settings.get("ROBOTSTXT_USER_AGENT") or PRODUCT_TOKEN).partition("/")[0].lower()
        self._cache: dict[str, _CacheEntry] = {}  # least recently used first

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        if not request.meta.get("dont_obey_robotstxt"):
            is_offsite = request.meta.get(IS_OFFSITE_KEY, False)
            request.meta[CRAWL_DELAY_KEY] = await self.get_crawl_delay(request.url, is_offsite=is_offsite)

    async def get_crawl_delay(self, url: str, *, is_offsite: bool) -> float:
        """Returns the Crawl-delay in seconds. Raises if robots.txt forbids `url` or is unreachable."""
        robots_url = "/".join(url.split("/", 3)[:3]) + "/robots.txt"
        entry = await self._get_entry(robots_url)
        if entry.rules is None:
            message = f"{robots_url} can't be read, so nothing may be fetched: {entry.error}"
            raise build_unavailable_error(message, is_offsite=is_offsite)
        if not entry.rules.can_fetch(url, self._product_token):
            raise RequestDisallowedError(f"robots.txt forbids {url}")
        return entry.rules.crawl_delay(self._product_token) or 0

    async def _get_entry(self, robots_url: str) -> _CacheEntry:
        entry = self._cache.pop(robots_url, None) or _CacheEntry()
        self._cache[robots_url] = entry
        if len(self._cache) > _MAX_CACHE_ENTRIES:
            del self._cache[next(iter(self._cache))]
        async with entry.lock:
            if time.monotonic() >= entry.expires_at:
                try:
                    entry.rules = await self._fetch_rules(robots_url)
                    entry.expires_at = time.monotonic() + _CACHE_SECONDS
                except _FETCH_ERRORS as error:
                    entry.rules = None
                    entry.error = str(error)
                    entry.expires_at = time.monotonic() + _FAILURE_CACHE_SECONDS
        return entry

    async def _fetch_rules(self, robots_url: str) -> Protego:
        """A missing file allows everything."""
        request = Request(robots_url, meta={"dont_obey_robotstxt": True, "allow_offsite": True})
        response = await self._crawler.engine.download_async(request)
        if is_transient_status(response.status):  # only if RetryMiddleware is disabled
            raise FetchError(f"HTTP {response.status}")
        rules = parse_robots_txt(response.body if response.status < 300 else b"", self._product_token)
        rate_limit = self._crawler.get_downloader_middleware(RateLimitMiddleware)
        if rate_limit and (crawl_delay := rules.crawl_delay(self._product_token)):
            rate_limit.pause_host(robots_url, crawl_delay)
        return rules


def parse_robots_txt(body: bytes, product_token: str = PRODUCT_TOKEN) -> Protego:
    """Corrects Protego, which matches `der` but not `derlem/1.0` to `derlem`, and lets `/index.html` allow `/`."""

    def normalize_user_agent(line: re.Match[str]) -> str:
        return f"User-agent: {line[1] if line[1].lower() in ('*', product_token) else 'other-crawler'}"

    lines = body[:_MAX_BYTES].decode("utf-8-sig", "replace").splitlines()
    if len(body) > _MAX_BYTES:
        lines.pop()  # a truncated `Allow: /open` would allow too much
    text = re.sub(r"(?im)^[ \t]*user-agent[ \t]*:[ \t]*(\*|[a-z_-]*).*", normalize_user_agent, "\n".join(lines))
    text = re.sub(r"(?im)^([ \t]*allow[ \t]*:[ \t]*\S*/index\.html)(?=[\s#]|$)", r"\1*", text)
    return Protego.parse(text)
