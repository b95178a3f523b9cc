"""Reads a product's reviews from its widget's API, or its site's own, instead of from its page.

The API's first page is requested before the product's page is committed. So if the API is forbidden, disabled or
left over from an uninstalled widget, the page's own reviews are stored instead.
"""

import sys
from dataclasses import dataclass

from scrapy import Request

from crawler import urls
from crawler.downloader import Download, Downloader
from crawler.errors import FetchError, LayoutError, RequestRefusedError
from crawler.extraction.dispatcher import PageDispatcher
from crawler.extraction.json_reviews import endpoints
from crawler.extraction.methods import describe_method
from crawler.extraction.page import Document, Extraction, Link, Render
from crawler.extraction.selectors import select_node
from crawler.middlewares.errors import HostUnavailableError
from crawler.middlewares.rate_limit import DELAY_OFFSITE_KEY
from crawler.site_definitions import JsonApi

OFFSITE_META = {"allow_offsite": True, DELAY_OFFSITE_KEY: True}
_MAX_KEPT_DOWNLOADS = 200
_API_PRIORITY = -1  # before any other page, so that the kept response is used soon


class _ApiRefusedError(Exception):
    """The API is forbidden or disabled, or its key is unknown. A retry would fail the same way."""


@dataclass
class ApiSelection:
    """Why the page's own reviews are kept, if an API was found but is not used."""

    refusal: str | None = None
    failure: str | None = None


class ApiSelector:
    def __init__(self, dispatcher: PageDispatcher, downloader: Downloader) -> None:
        self._dispatcher = dispatcher
        self._downloader = downloader
        self._downloads: dict[str, Download] = {}
        self._review_counts: dict[str, int] = {}  # by URL, which a product's variants share; the maximum if unknown
        self._script_parameters: dict[tuple[str, str], dict[str, str]] = {}

    def pop_download(self, url: str) -> Download | None:
        return self._downloads.pop(url, None)

    async def select_api(self, extraction: Extraction, document: Document) -> ApiSelection:
        """Replaces the page's reviews with a link to the API that has the most, unless the page has far more."""
        selection = ApiSelection()
        if not extraction.page_item:
            return selection
        candidates = []
        for method, api in self._dispatcher.apis.items():
            values = self._dispatcher.find_api_parameters(api, document)
            if values is None:
                continue
            try:
                url = await self._build_url(method, api, values, document)
                context = {"api": method, "page_url": document.url}
                link = Link(url, "json", self._dispatcher.add_prefix(extraction.page_item.id), context, _API_PRIORITY)
                if self._dispatcher.accepts_link(link):
                    candidates.append((await self._count_reviews(link), link))
            except (FetchError, HostUnavailableError) as error:
                selection.failure = f"{describe_method(method)} failed: {error}"
            except (_ApiRefusedError, RequestRefusedError, LayoutError) as error:
                selection.refusal = f"{describe_method(method)}: {error}"
        if not candidates or selection.failure:
            extraction.may_change_ids |= bool(selection.refusal or selection.failure)
            return selection
        review_count, link = max(candidates, key=lambda candidate: candidate[0])
        # A cached page may still show reviews that were deleted.
        if 2 * review_count < extraction.card_count or (not review_count and extraction.declared_count):
            extraction.may_change_ids = True
            return selection
        _replace_reviews(extraction, link, has_reviews=review_count > 0)
        return ApiSelection() if review_count else selection

    async def _build_url(self, method: str, api: JsonApi, values: dict[str, str], document: Document) -> str:
        script = document.tree.root and select_node(document.tree.root, api.script)
        if script and endpoints.list_missing_parameters(api, values):
            script_url = urls.resolve_url(script.attributes.get("src") or "", document.base_url) or document.url
            if (method, script_url) not in self._script_parameters:
                script_text = (await self._download(script_url)).document.text
                self._script_parameters[method, script_url] = endpoints.find_script_parameters(api, script_text)
            values = self._script_parameters[method, script_url] | values
        if missing_names := endpoints.list_missing_parameters(api, values):
            raise _ApiRefusedError(f"the page has no value for {', '.join(missing_names)}")
        if not (url := endpoints.build_api_url(api, values, document.url)):
            raise _ApiRefusedError("its address is not an http or https URL")
        return url

    async def _count_reviews(self, link: Link) -> int:
        if link.url not in self._review_counts:
            download = await self._download(link.url)
            first_page = self._dispatcher.extract_page(link, download.document)
            total = first_page.declared_count or (sys.maxsize if first_page.next else first_page.card_count)
            self._review_counts[link.url] = total if first_page.card_count else 0
            self._downloads[link.url] = download
            if len(self._downloads) > _MAX_KEPT_DOWNLOADS:
                del self._downloads[next(iter(self._downloads))]
        return self._review_counts[link.url]

    async def _download(self, url: str) -> Download:
        download = await self._downloader.download_with_retries(Request(url, meta=OFFSITE_META))
        if download.status >= 300:
            raise _ApiRefusedError(f"HTTP {download.status}")
        return download


def _replace_reviews(extraction: Extraction, link: Link, *, has_reviews: bool) -> None:
    assert extraction.page_item
    assert link.item
    extraction.links = [
        link,
        *(link for link in extraction.links if link.kind != "json" and "position" not in link.context),
    ]
    if not has_reviews:
        return
    extraction.page_item.id = link.item
    extraction.items = [extraction.page_item]
    extraction.item = link.item
    extraction.api_url = link.url
    extraction.reviews = []
    extraction.previews = []
    extraction.preview_count = 0
    extraction.blank_count = 0
    extraction.layout_key = None
    extraction.awaits_layout = False
    extraction.is_unverified = False
    extraction.is_recognised = True
    extraction.render = Render.NO
    extraction.set_total(None)
    if extraction.next and "position" in extraction.next.context:
        extraction.next = None
