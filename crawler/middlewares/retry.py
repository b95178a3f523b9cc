"""Retries transient failures with exponential backoff, and halts the crawl if the site blocks it."""

import asyncio
from typing import Any, Self

from scrapy import Request, exceptions
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler import scrapy_settings
from crawler.errors import FetchError
from crawler.extraction import challenges
from crawler.middlewares.errors import build_blocked_error
from crawler.middlewares.responses import build_document
from crawler.middlewares.scope import IS_OFFSITE_KEY

MAX_ATTEMPTS = 3
_MAX_ATTEMPTS_WITH_RETRY_AFTER = 6  # a site that sends Retry-After is throttling, not failing
_ATTEMPT_KEY = "derlem_attempt"
_ORIGINAL_REQUEST_KEY = "derlem_original_request"

# `GuardedDownloadHandler` raises OSError, and Scrapy's handlers raise the others.
TRANSIENT_ERRORS = (
    OSError,
    exceptions.CannotResolveHostError,
    exceptions.DownloadConnectionRefusedError,
    exceptions.DownloadFailedError,
    exceptions.DownloadTimeoutError,
    exceptions.ResponseDataLossError,
)


def is_transient_status(status: int) -> bool:
    return status >= 500 or status in (408, 429)


class RetryMiddleware:
    """A retry starts from the original URL, since a redirect may lead to an error page or be valid only once.

    A request whose original URL is offsite gets one attempt, and never halts the crawl.
    """

    def __init__(self, delay: float) -> None:
        self._delay = delay

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(scrapy_settings.get_delay(crawler.settings))

    def process_request(self, request: Request) -> None:
        if _ORIGINAL_REQUEST_KEY in request.meta or request.meta.get("dont_retry"):
            return
        # Plain values rather than a Request, so that Scrapy's disk queues can serialize a redirect's meta.
        request.meta[_ORIGINAL_REQUEST_KEY] = {
            "url": request.url,
            "method": request.method,
            "headers": {name: list(values) for name, values in request.headers.items()},
            "body": request.body,
            "cookies": request.cookies,
            "meta": dict(request.meta),
        }

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        # Spiders copy a response's meta to new requests, which must not inherit this state.
        original = request.meta.pop(_ORIGINAL_REQUEST_KEY, None)
        attempt = request.meta.pop(_ATTEMPT_KEY, 1)
        if not original or response.status < 400:
            return response
        cause = f"HTTP {response.status}"
        if challenges.is_challenge(build_document(response)):
            if _is_offsite(original):
                raise FetchError(cause)
            raise build_blocked_error(original["url"], "a challenge page")
        if not is_transient_status(response.status):
            return response
        max_attempts = _MAX_ATTEMPTS_WITH_RETRY_AFTER if "Retry-After" in response.headers else MAX_ATTEMPTS
        if response.status == 429 and attempt >= max_attempts:
            raise build_blocked_error(original["url"], f"HTTP 429, {attempt} times; a longer --delay may help")
        if attempt >= max_attempts or _is_offsite(original):
            raise FetchError(cause)
        return await self._build_retry(request, original, attempt)

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        original = request.meta.pop(_ORIGINAL_REQUEST_KEY, None)
        attempt = request.meta.pop(_ATTEMPT_KEY, 1)
        if not original or not isinstance(exception, TRANSIENT_ERRORS):
            return None
        if attempt >= MAX_ATTEMPTS or _is_offsite(original):
            raise FetchError(str(exception)) from exception
        return await self._build_retry(request, original, attempt)

    async def back_off(self, attempt: int) -> None:
        # Not Scrapy's `delay` meta key, whose wait comes after the rate limit has admitted the request.
        await asyncio.sleep(max(self._delay, 0.1) * 3**attempt)

    async def _build_retry(self, request: Request, original: dict[str, Any], failed_attempt: int) -> Request:
        await self.back_off(failed_attempt)
        retry: Request = request.replace(**original, dont_filter=True)
        retry.meta[_ATTEMPT_KEY] = failed_attempt + 1
        return retry


def _is_offsite(original: dict[str, Any]) -> bool:
    return bool(original["meta"].get(IS_OFFSITE_KEY))
