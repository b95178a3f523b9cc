"""Processes one page: downloads it, extracts it, renders it if necessary, and retries on a layout error."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy import Request

from crawler import urls
from crawler.api_selection import OFFSITE_META, ApiSelector
from crawler.browser.render_policy import RenderPolicy
from crawler.browser.trap_detection import TrapDetector
from crawler.downloader import Download, Downloader
from crawler.errors import FetchError, LayoutError, RequestRefusedError
from crawler.extraction import challenges
from crawler.extraction.dispatcher import PageDispatcher
from crawler.extraction.page import Document, Extraction, Link, Render
from crawler.middlewares import compression
from crawler.middlewares.errors import HostUnavailableError, RequestDisallowedError, build_blocked_error
from crawler.middlewares.retry import MAX_ATTEMPTS
from crawler.state.frontier import Page, State, Visit
from crawler.state.page_validation import validate_page

if TYPE_CHECKING:
    from crawler.browser.renderer import Renderer

_API_KINDS = ("json", "wordpress", "wordpress-category", "blogger")
_OFFSITE_KINDS = ("sitemap", *_API_KINDS)  # these may be on any public host


class LazyRenderer:
    """The renderer that all hosts share. Playwright is slow to import, so it is created on first use."""

    def __init__(self, browser_path: Path | None) -> None:
        self._browser_path = browser_path
        self._renderer: Renderer | None = None

    def get_renderer(self) -> Renderer:
        from crawler.browser.renderer import Renderer

        self._renderer = self._renderer or Renderer(self._browser_path)
        return self._renderer

    async def close(self) -> None:
        if self._renderer:
            await self._renderer.close()


class PageProcessor:
    def __init__(self, dispatcher: PageDispatcher, downloader: Downloader, renderer: LazyRenderer) -> None:
        self.render_policy = RenderPolicy()
        self.trap_detector = TrapDetector()
        self._dispatcher = dispatcher
        self._downloader = downloader
        self._renderer = renderer
        self._api_selector = ApiSelector(dispatcher, downloader)

    async def process_page(self, page: Page) -> Visit:
        if recheck_count := page.link.context.get("rechecks"):
            await self._downloader.retry.back_off(recheck_count)
        if self.trap_detector.should_skip(page.link):
            visit = Visit(page, State.TRAP, note=urls.build_url_pattern(page.link.url))
        else:
            visit = await self._fetch_with_retries(page)
        if visit.state == State.FAILED and "probe" in page.link.context:
            # A page that the site no longer links to may fail permanently, which must not fail every later crawl.
            visit = Visit(page, State.MISSING, note=visit.note, signals={"unverified": 1})
        validate_page(visit)
        if visit.extraction.is_unverified:
            visit.signals["unverified"] = 1
        self._filter_links(visit)
        _release_document(visit)
        return visit

    async def _fetch_with_retries(self, page: Page) -> Visit:
        is_first_request = page.attempt == 1 and "rechecks" not in page.link.context
        attempt = 1
        while True:
            try:
                return await self._fetch_page(page, is_conditional=is_first_request and attempt == 1)
            except LayoutError as error:
                if attempt == MAX_ATTEMPTS and page.link.context.get("optional"):
                    return self._build_missing_visit(page, State.MISSING, str(error))
                if attempt == MAX_ATTEMPTS:
                    return Visit(page, State.FAILED, note=str(error), document=error.document)
                await self._downloader.retry.back_off(attempt)
                attempt += 1
            except RequestDisallowedError as error:
                return self._build_disallowed_visit(page, error)
            except (FetchError, RequestRefusedError) as error:
                if page.link.context.get("otherwise") or page.link.context.get("optional"):
                    return self._build_missing_visit(page, State.MISSING, str(error))
                return Visit(page, State.FAILED, note=str(error))

    def _build_disallowed_visit(self, page: Page, error: RequestDisallowedError) -> Visit:
        link = page.link
        # A page that a definition leads to holds reviews, unless the declared total is already reached.
        if link.kind == "reviews" and link.context.get("seen", 0) < (link.context.get("declared") or math.inf):
            return Visit(page, State.FAILED, note=str(error))
        if link.kind == "sitemap" and isinstance(error, HostUnavailableError):
            return Visit(page, State.FAILED, note=str(error))
        return self._build_missing_visit(page, State.FORBIDDEN, str(error))

    def _build_missing_visit(self, page: Page, state: State, cause: str) -> Visit:
        try:
            return Visit(page, state, self._dispatcher.handle_missing_page(page.link, cause), note=cause)
        except LayoutError as error:
            return Visit(page, State.FAILED, note=str(error))

    def _filter_links(self, visit: Visit) -> None:
        extraction = visit.extraction
        if visit.page.attempt == 1:  # on a later attempt every review is known, which doesn't indicate a trap
            self.trap_detector.record_page(visit.page.link, extraction)

        def should_follow(link: Link) -> bool:
            is_in_scope = link.kind in _OFFSITE_KINDS or self._downloader.scope.contains(link.url)
            is_followed = is_in_scope and self._dispatcher.accepts_link(link)
            if not is_followed and (link is extraction.next or link.kind == "json" or "position" in link.context):
                visit.signals["unverified"] = 1
            return is_followed

        extraction.links = list(filter(should_follow, extraction.links))
        if extraction.next and not should_follow(extraction.next):
            extraction.next = None

    async def _fetch_page(self, page: Page, *, is_conditional: bool) -> Visit:
        link = page.link
        validators = page.archived.validators if is_conditional and page.archived else {}
        request = Request(link.url, headers=validators, meta=OFFSITE_META if link.kind in _OFFSITE_KINDS else None)
        if link.kind in _API_KINDS:
            kept_download = self._api_selector.pop_download(link.url)
            download = (is_conditional and kept_download) or await self._downloader.download_with_retries(request)
        else:
            download = await self._downloader.download(request)
        is_unchanged = download.status == 304 and bool(validators)
        if is_unchanged and page.archived:
            document = page.archived.revalidate(download.document)
            if not document:
                return await self._fetch_page(page, is_conditional=False)
            download = Download(200, document)
        is_required = self._dispatcher.has_definition or link.context.get("start")
        if download.status == 403 and is_required and "probe" not in link.context:
            raise build_blocked_error(link.url, "HTTP 403")
        if download.status >= 300:
            cause = f"HTTP {download.status}"
            return Visit(page, State.MISSING, self._dispatcher.handle_missing_page(link, cause), note=cause)
        document = download.document
        visit = Visit(page, State.DONE, document=document, gzip_body=download.gzip_body, is_unchanged=is_unchanged)
        try:
            visit.extraction = self._extract_document(link, document)
            selection = await self._api_selector.select_api(visit.extraction, document)
            if selection.failure:  # the page's own reviews are still stored
                visit.set_state(State.FAILED, selection.failure)
            elif visit.extraction.render and document.has_scripts():
                await self._render_page(visit, document)
            if selection.refusal:
                visit.extraction.is_unverified = True
                if visit.state in (State.DONE, State.NO_BROWSER, State.SUBREQUEST_FAILED):
                    visit.set_state(State.API_REFUSED, selection.refusal)
            if visit.extraction.layout_error:
                raise LayoutError("; ".join(filter(None, (visit.extraction.layout_error, visit.note))))
        except LayoutError as error:
            error.document = document
            raise
        return visit

    def _extract_document(self, link: Link, document: Document) -> Extraction:
        try:
            extraction = self._dispatcher.extract_page(link, document)
        except LayoutError:
            if not challenges.is_challenge(document):
                raise
            extraction = Extraction()
        except OSError as error:  # a corrupt gzip sitemap
            raise LayoutError(str(error)) from error
        if not extraction.reviews and challenges.is_challenge(document):
            raise build_blocked_error(link.url, "a challenge page")
        return extraction

    async def _render_page(self, visit: Visit, document: Document) -> None:
        """Replaces the visit's extraction and document if the rendered page yields more."""
        from crawler.browser.renderer import BrowserUnavailableError  # Playwright is slow to import

        link = visit.page.link
        static = visit.extraction
        template = urls.build_url_template(link.url) if link.kind == "page" else link.kind
        if static.render == Render.MAYBE and not self.render_policy.should_render(template):
            visit.set_state(State.UNRENDERED, template)
            return
        renderer = self._renderer.get_renderer()
        site = self._dispatcher.site
        more_selector = site.reviews.more.css if site and site.reviews and site.reviews.more else None
        try:
            rendered_document, subrequest_error = await renderer.render_page(self._downloader, document, more_selector)
        except BrowserUnavailableError as error:
            if static.render == Render.YES:
                visit.set_state(State.NEEDS_BROWSER, str(error))
                static.layout_error = None
            else:
                visit.set_state(State.NO_BROWSER, str(error))
            return
        except FetchError as error:  # the static HTML's reviews are still stored
            visit.set_state(State.FAILED, str(error))
            static.layout_error = None
            return
        if subrequest_error:
            visit.set_state(State.SUBREQUEST_FAILED, subrequest_error)
        rendered = self._extract_document(link, rendered_document)
        has_api_link = any(target.kind == "json" for target in rendered.links)  # to more of what the page fetched
        has_more_reviews = len(rendered.reviews) > len(static.reviews) or has_api_link
        has_more_links = len(rendered.all_links) > 1.5 * len(static.all_links)  # scripts add a few to most pages
        self.render_policy.record_render(template, is_productive=has_more_reviews or has_more_links)
        if has_more_reviews or (has_more_links and len(rendered.reviews) == len(static.reviews)):
            visit.extraction = rendered
            visit.document = rendered_document
            visit.gzip_body = None
            visit.is_rendered = True
            visit.is_unchanged = False


def _release_document(visit: Visit) -> None:
    """Keeps only the gzip body. A parsed page takes 2 MB and its gzip 60 KB, and many wait for each commit."""
    if not visit.document:
        return
    if visit.extraction.api_url:
        # The API's pages are archived instead. An erasure could not find this one, whose authors may have other ids.
        headers = {
            name: value for name, value in visit.document.headers.items() if name not in ("etag", "last-modified")
        }
        visit.document = replace(visit.document, headers=headers)
        visit.gzip_body = compression.compress_body(b"")
    if not (visit.gzip_body or visit.is_unchanged):
        visit.gzip_body = compression.compress_body(visit.document.body)
    visit.document = replace(visit.document, body=b"")
