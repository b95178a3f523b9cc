"""Fetches and extracts one URL as a crawl would, with no database."""

import asyncio
from dataclasses import replace
from pathlib import Path

from scrapy.crawler import Crawler

from crawler.browser.page_processor import LazyRenderer, PageProcessor
from crawler.downloader import Downloader
from crawler.engine import run_engine
from crawler.errors import CrawlerError
from crawler.extraction.inference.page_inference import infer_reviews
from crawler.extraction.page import Document, Extraction, Link, Render
from crawler.hosts import HostDispatcher
from crawler.plan import Plan
from crawler.site_definitions import Site
from crawler.state.frontier import Page, State, Visit

_MAX_PAGES = 5  # a list leads to an item, an item to its reviews, and a blog's API has fallbacks
_TIMEOUT_SECONDS = 120
_ERROR_STATES = (State.FAILED, State.MISSING, State.FORBIDDEN, State.NEEDS_BROWSER)
_NOTE_PREFIXES = {
    State.NO_BROWSER: "the page has scripts that might show more, but could not be rendered",
    State.API_REFUSED: "the page was read without its API, which might have more reviews",
    State.SUBREQUEST_FAILED: "the page was rendered without a script or data that might show more",
}


def preview_url(
    url: str,
    *,
    site: Site | None = None,
    language: str | None = None,
    sites: Path | None = None,
    browser: Path | None = None,
    public_only: bool = False,
) -> tuple[Extraction, list[str]]:
    """Returns the first page of reviews that `url` leads to, and notes on what could not be read.

    robots.txt and its Crawl-delay apply. With `public_only`, no connection is made to a private address.
    """
    if "://" not in url:
        raise CrawlerError(f"{url!r} is not an http or https URL")
    definitions = [site.model_copy(update={"base_url": url})] if site else None
    dispatcher = HostDispatcher(Plan(url, public_only=public_only, follow=False), sites, language, definitions)
    return _run_preview(url, dispatcher, browser)


def fetch_page(url: str, *, browser: Path | None = None) -> Document:
    """Returns the page at `url`, rendered if its HTML shows no reviews and a browser is installed."""
    documents: list[Document] = []

    class RecordingDispatcher(HostDispatcher):
        def extract_page(self, link: Link, document: Document) -> Extraction:
            documents.append(document)
            page = infer_reviews(document, None) if document.is_html else None
            return Extraction(reviews=page.reviews) if page else Extraction(render=Render.MAYBE)

    _run_preview(url, RecordingDispatcher(Plan(url, kind="schema", follow=False)), browser)
    return documents[-1]


def _run_preview(url: str, dispatcher: HostDispatcher, browser: Path | None) -> tuple[Extraction, list[str]]:
    async def run_preview(crawler: Crawler) -> tuple[Extraction, list[str]]:
        renderer = LazyRenderer(browser)
        processor = PageProcessor(dispatcher, Downloader(crawler, dispatcher.base_url), renderer)
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return _summarize_visits(await _visit_until_reviews(processor, dispatcher.start_links[0]))
        except TimeoutError:
            raise CrawlerError(f"{url} could not be read within {_TIMEOUT_SECONDS} seconds") from None
        finally:
            await renderer.close()

    settings = {
        "DERLEM_BASE_URL": dispatcher.named_urls,
        "DERLEM_PUBLIC_ONLY": dispatcher.plan.public_only,
        "DERLEM_DELAY": 0,
        "DERLEM_SHARED_RATE_LIMIT": False,
    }
    return run_engine(run_preview, settings)


async def _visit_until_reviews(processor: PageProcessor, start_link: Link) -> list[Visit]:
    visits: list[Visit] = []
    link: Link | None = start_link
    while link and len(visits) < _MAX_PAGES:
        visits.append(await processor.process_page(Page(0, link, attempt=1)))
        extraction = visits[-1].extraction
        link = None if extraction.reviews else next(iter(extraction.links), None)
    return visits


def _summarize_visits(visits: list[Visit]) -> tuple[Extraction, list[str]]:
    last = visits[-1]
    if last.state in _ERROR_STATES and not last.extraction.reviews:
        cause = f"it needs a browser, but {last.note}" if last.state == State.NEEDS_BROWSER else last.note
        raise CrawlerError(f"{last.page.link.url}: {cause}")
    notes = [f"{_NOTE_PREFIXES.get(visit.state, visit.page.link.url)}: {visit.note}" for visit in visits if visit.note]
    items = [item for visit in visits for item in visit.extraction.items]
    return replace(last.extraction, items=items), notes
