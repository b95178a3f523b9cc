"""Renders one page, and sends its subrequests through the downloader, so that every middleware applies to them."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from playwright.async_api import Browser, Error, Page, Route
from scrapy import Request

from crawler.addon import USER_AGENT
from crawler.downloader import Download, Downloader
from crawler.errors import CrawlerError, FetchError, RequestRefusedError
from crawler.extraction.json_reviews.page_data import embed_responses
from crawler.extraction.json_reviews.values import is_json
from crawler.extraction.page import Document
from crawler.middlewares import compression
from crawler.middlewares.errors import CrawlHaltedError

# A step is the initial load, or one round of clicks and scrolling.
_STEP_TIMEOUT_SECONDS = 30.0  # not counting waits for the rate limit
_OFFSITE_TIMEOUT_SECONDS = 10.0
_MAX_STEPS = 500
_MAX_REQUESTS_PER_STEP = 200
_MAX_CACHE_BYTES = 64 * 2**20
_MAX_JSON_BYTES = 20 * 2**20  # of the responses that are searched for reviews
_POLL_SECONDS = 0.03
_IDLE_POLL_COUNT = 3  # polls rather than seconds, since a stalled machine would look like an idle page
_ALLOWED_RESOURCE_TYPES = {"document", "script", "stylesheet", "xhr", "fetch"}
_TRANSPORT_HEADERS = {"accept-encoding", "connection", "content-length", "host", "transfer-encoding", "user-agent"}
_HTML_CONTENT_TYPE = "text/html; charset=utf-8"
_PAGE_SCRIPT = (Path(__file__).parent / "page.js").read_text(encoding="utf-8")


class BrowserHungError(Exception):
    """The browser failed to open or close a tab."""


class Tab:
    def __init__(self, downloader: Downloader, resource_cache: dict[str, Download], document: Document) -> None:
        self.subrequest_error: str | None = None  # of the first script or data request that failed
        self._downloader = downloader
        self._resource_cache = resource_cache
        self._document = document
        self._subrequest_tasks: set[asyncio.Task[None]] = set()
        self._json_responses: list[Document] = []
        self._json_byte_count = 0
        self._request_count = 0
        self._has_navigated = False
        self._fatal_error: Exception | None = None
        self._timeout = asyncio.timeout(_STEP_TIMEOUT_SECONDS)

    async def render_page(self, browser: Browser, more_selector: str | None) -> Document:
        context = None
        try:
            async with self._timeout:
                context = await browser.new_context(
                    user_agent=USER_AGENT, service_workers="block", accept_downloads=False
                )
                await context.add_init_script(_PAGE_SCRIPT)
                await context.route("**/*", self._handle_route)
                page = await context.new_page()
                await page.goto(self._document.url, wait_until="commit", timeout=0)
                await self._load_all_content(page, more_selector)
                body = (await page.content()).encode(errors="replace")
            body = embed_responses(body, self._json_responses)
            if self._fatal_error:
                raise self._fatal_error
            if len(body) > compression.MAX_BYTES:
                raise compression.build_size_error()
            return Document(self._document.url, body, {"content-type": _HTML_CONTENT_TYPE})
        finally:
            for task in self._subrequest_tasks:
                task.cancel()
            if context is None:
                raise BrowserHungError
            try:
                await asyncio.wait_for(context.close(), 5)
            except TimeoutError, Error:
                raise BrowserHungError from None

    async def _load_all_content(self, page: Page, more_selector: str | None) -> None:
        element_count = await self._count_elements_when_idle(page)
        for _ in range(_MAX_STEPS):
            self._request_count = 0
            self._timeout.reschedule(asyncio.get_running_loop().time() + _STEP_TIMEOUT_SECONDS)
            await page.evaluate("selector => derlem.loadMore(selector)", more_selector)
            previous_count = element_count
            element_count = await self._count_elements_when_idle(page)
            if element_count <= previous_count or self._fatal_error:
                return
        raise FetchError(f"the page was still loading more after {_MAX_STEPS} clicks and scrolls")

    async def _count_elements_when_idle(self, page: Page) -> int:
        idle_poll_count = 0
        while idle_poll_count < _IDLE_POLL_COUNT:
            await asyncio.sleep(_POLL_SECONDS)
            is_busy = await page.evaluate("derlem.isBusy()") and self._request_count <= _MAX_REQUESTS_PER_STEP
            idle_poll_count = 0 if is_busy or self._subrequest_tasks else idle_poll_count + 1
        return int(await page.evaluate("document.getElementsByTagName('*').length"))

    async def _handle_route(self, route: Route) -> None:
        request = route.request
        with suppress(Error):  # the tab may close at any moment
            if request.is_navigation_request() and not self._has_navigated:
                self._has_navigated = True
                await route.fulfill(headers=self._build_page_headers(), body=self._document.text)
            elif request.is_navigation_request():
                # Frames and further navigations add nothing to this page's markup. A 204 leaves the page unchanged.
                await route.fulfill(status=204)
            elif request.resource_type in _ALLOWED_RESOURCE_TYPES:
                self._request_count += 1
                task = asyncio.create_task(self._serve_subrequest(route))
                self._subrequest_tasks.add(task)
                task.add_done_callback(self._subrequest_tasks.discard)
            else:
                await route.abort()

    def _build_page_headers(self) -> dict[str, str]:
        """Includes the crawl's cookies, since a script may need to read one, such as a CSRF token."""
        url = self._document.url
        headers = {"content-type": _HTML_CONTENT_TYPE}
        if cookies := self._downloader.cookies.get_cookies(url):
            attributes = "; Path=/; Secure" if url.startswith("https:") else "; Path=/"
            headers["set-cookie"] = "\n".join(cookie + attributes for cookie in cookies)
        return headers

    async def _serve_subrequest(self, route: Route) -> None:
        request = route.request
        is_offsite = not self._downloader.scope.contains(request.url)
        is_cacheable = request.resource_type in ("script", "stylesheet")
        cached_download = self._resource_cache.get(request.url) if is_cacheable else None
        with suppress(Error):
            try:
                download = cached_download or await self._download_subrequest(route, is_offsite=is_offsite)
            except (CrawlerError, TimeoutError, ValueError) as error:
                if isinstance(error, CrawlHaltedError) or (isinstance(error, FetchError) and not is_offsite):
                    self._fatal_error = error  # reviews may be missing
                else:
                    self._record_subrequest_error(route, str(error) or "it timed out")
                await route.abort()
                return
            if download.status >= 400:
                self._record_subrequest_error(route, f"HTTP {download.status}")
            elif download.status == 200 and request.method == "GET" and not download.document.body:
                self._record_subrequest_error(route, "an empty response")
            if download.status == 200:
                self._keep_json_response(download.document, request.method)
            if is_cacheable and download.status == 200:
                self._cache_resource(request.url, download)
            headers = _remove_transport_headers(download.document.headers)
            await route.fulfill(status=download.status, headers=headers, body=download.document.body)

    def _keep_json_response(self, response: Document, method: str) -> None:
        if is_json(response) and self._json_byte_count + len(response.body) <= _MAX_JSON_BYTES:
            self._json_byte_count += len(response.body)
            # The next page of any other request can't be derived from its URL.
            self._json_responses.append(response if method == "GET" else replace(response, url=""))

    def _record_subrequest_error(self, route: Route, cause: str) -> None:
        request = route.request
        if request.resource_type != "stylesheet" and not self.subrequest_error:
            self.subrequest_error = cause if request.url in cause else f"{request.url[:200]}: {cause}"

    def _cache_resource(self, url: str, download: Download) -> None:
        if sum(len(cached.document.body) for cached in self._resource_cache.values()) > _MAX_CACHE_BYTES:
            self._resource_cache.clear()
        self._resource_cache[url] = download

    async def _download_subrequest(self, route: Route, *, is_offsite: bool) -> Download:
        if self._request_count > _MAX_REQUESTS_PER_STEP:
            raise RequestRefusedError(f"the page made over {_MAX_REQUESTS_PER_STEP} requests in one step")
        browser_request = route.request
        request = Request(
            browser_request.url,
            method=browser_request.method,
            headers=_remove_transport_headers(await browser_request.all_headers()),  # `headers` omits the cookies
            body=browser_request.post_data_buffer,
            meta={"allow_offsite": True},
        )
        # Waits for the rate limit are not the page's fault, so they extend its timeout.
        if not is_offsite:
            self._extend_timeout(self._downloader.rate_limit.max_queue_seconds)
            return await self._downloader.download(request)
        async with asyncio.timeout(_OFFSITE_TIMEOUT_SECONDS) as timeout:  # a slow third party must not fail the page
            crawl_delay = await self._downloader.robots.get_crawl_delay(request.url, is_offsite=True)
            extra_seconds = min(crawl_delay, _STEP_TIMEOUT_SECONDS)
            self._extend_timeout(extra_seconds)
            timeout.reschedule((timeout.when() or 0) + extra_seconds)
            return await self._downloader.download(request)

    def _extend_timeout(self, seconds: float) -> None:
        with suppress(RuntimeError):  # the render has ended
            self._timeout.reschedule((self._timeout.when() or 0) + seconds)


def _remove_transport_headers(headers: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if name not in _TRANSPORT_HEADERS}
