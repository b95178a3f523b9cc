"""Compares a fetched page with its archived summary, and records the signals that `completeness` evaluates."""

import zlib
from collections import Counter
from typing import Any

from crawler import urls
from crawler.extraction.error_pages import SOFT_404, detect_error_page
from crawler.extraction.inference.page_signs import states_no_reviews
from crawler.extraction.page import Document, Extraction, Link
from crawler.state.frontier import State, Visit

NOT_FOUND_CAUSES = ("HTTP 404", "HTTP 410", SOFT_404)
_INDEX_KINDS = ("page", "list", "sitemap", "sitemaps")


def validate_page(visit: Visit) -> None:
    """Sets `visit.summary` and `visit.signals`, and turns an error page with HTTP 200 into a missing page."""
    extraction = visit.extraction
    link = visit.page.link
    if visit.state == State.FAILED or link.kind not in (*_INDEX_KINDS, "reviews"):
        return
    previous = visit.page.archived.link.context.get("summary", {}) if visit.page.archived else {}
    is_recognised = extraction.is_recognised or bool(extraction.title and extraction.title == previous.get("title"))
    if extraction.api_url:  # how its own reviews were read no longer matters
        previous = {}
    if "layout" in previous and visit.document and not extraction.card_count:
        # The last reviews were deleted only if the page says so. Otherwise they may be in a layout that can't be read.
        is_recognised = extraction.declared_count == 0 or states_no_reviews(visit.document)
        extraction.item = extraction.item or (previous["item"] if is_recognised else None)
    visit.signals["awaits_layout"] = int(extraction.awaits_layout)
    visit.signals["layout_changed"] = int(_has_other_layout(visit, previous))
    if visit.document:
        visit.summary = _build_summary(visit, visit.document)
        is_candidate = not (extraction.card_count or is_recognised or link.kind == "sitemaps")
        if is_candidate and visit.state == State.DONE and (cause := detect_error_page(visit.document)):
            visit.set_state(State.MISSING, cause)
    visit.signals |= {
        "cards": extraction.card_count or int(bool(extraction.api_url)),
        "links": len(extraction.all_links),
        "recognised": int(is_recognised),
    }
    has_page_links = any("position" in other.context for other in extraction.links)
    visit.signals["has_next"] = int(bool(extraction.next) or has_page_links)
    if extraction.reviews:
        visit.signals["fingerprint"] = _compute_fingerprint(extraction)
    if regression := _find_regression(visit, previous):
        visit.signals["regressed"] = 1
        visit.note = visit.note or regression
        if "item" in previous and extraction.item != previous["item"]:
            visit.signals["recognised"] = 0
            extraction.item = previous["item"]
            extraction.set_total(None)


def _build_summary(visit: Visit, document: Document) -> dict[str, Any]:
    """Returns what the next crawl expects of this page, which is stored in the archive entry's context."""
    extraction = visit.extraction
    if extraction.api_url:
        return {"item": extraction.item, "has_end_tag": False, "rendered": False}
    if extraction.card_count and extraction.item:
        has_end_tag = b"</html>" in document.body[-2048:].lower()
        return {
            "item": extraction.item,
            "title": extraction.title,
            "has_end_tag": has_end_tag,
            "rendered": visit.is_rendered,
        } | ({} if extraction.layout_key is None else {"layout": extraction.layout_key})
    if extraction.links and not extraction.item and visit.page.link.kind in _INDEX_KINDS:
        templates = Counter(map(_get_template, extraction.links))
        return {"link_template": templates.most_common(1)[0][0]}
    return {}


def _find_regression(visit: Visit, previous: dict[str, Any]) -> str | None:
    if "item" in previous:
        if visit.summary.get("item") != previous["item"]:
            return "the page no longer has its item's reviews"
        if _has_other_layout(visit, previous):
            return "the page's layout has changed"
        if previous["has_end_tag"] and not visit.summary["has_end_tag"]:
            return "the page is truncated"
        if previous["rendered"] and visit.state in (State.UNRENDERED, State.NO_BROWSER):
            return "the page was not rendered"
    template = previous.get("link_template")
    if template and not visit.extraction.card_count and template not in map(_get_template, visit.extraction.links):
        return "the page no longer has its links"
    return None


def _has_other_layout(visit: Visit, previous: dict[str, Any]) -> bool:
    extraction = visit.extraction
    return bool(previous.get("layout") and extraction.card_count and extraction.layout_key != previous["layout"])


def _get_template(link: Link) -> str:
    return urls.build_url_template(link.url)


def _compute_fingerprint(extraction: Extraction) -> int:
    """Equal for pages with the same reviews. Positive, and within the range of a Postgres `int`."""
    keys = sorted(review.id or f"{review.author_key} {review.date} {review.text}" for review in extraction.reviews)
    return zlib.crc32("\0".join(keys).encode()) >> 1 | 1
