"""Adds the reviews in a page's JSON to those of its HTML: state in scripts, and responses that it fetched."""

import html
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, replace

import orjson

from crawler.errors import LayoutError
from crawler.extraction.inference.merging import match_reviews
from crawler.extraction.inference.reader import build_text_key
from crawler.extraction.json_reviews import paging, responses
from crawler.extraction.json_reviews.records import parse_list
from crawler.extraction.json_reviews.script_state import iter_embedded_values
from crawler.extraction.json_reviews.values import parse_json
from crawler.extraction.methods import METHOD_KEY, set_method
from crawler.extraction.page import Document, Extraction, Link
from crawler.schema_inference import find_review_lists
from db.records import Item, Review
from db.sanitization import serialize_json

_URL_ATTRIBUTE = "data-derlem-url"
_NON_COPIED_FIELDS = ("extra", "id", "author", "rating_max", "date_is_rough")


def embed_responses(page_body: bytes, fetched: Iterable[Document]) -> bytes:
    """Adds the responses that have reviews to a rendered page, so that its archived copy can be parsed again."""
    scripts = []
    for response in fetched:
        with suppress(LayoutError, RecursionError, orjson.JSONEncodeError):
            if find_review_lists(value := parse_json(response)):
                attributes = f'type="application/json" {_URL_ATTRIBUTE}="{html.escape(response.url)}"'
                content = serialize_json(value).replace(b"<", b"\\u003c")
                scripts.append(b"<script %b>%b</script>" % (attributes.encode(), content))
    head, end_tag, tail = page_body.rpartition(b"</body>")
    return head + b"".join(scripts) + end_tag + tail if end_tag else page_body + b"".join(scripts)


def add_json_reviews(extraction: Extraction, document: Document, locale: str | None) -> Link | None:
    """Updates `extraction`, and returns the link to the next page of an API that the page requested."""
    item = extraction.page_item
    if not item or any(review.item != item.id for review in extraction.reviews):
        return None
    # Fetched responses come first, since state that a script has refreshed may be stale.
    candidates = [*_extract_fetched(document, item, locale), *_extract_state(document, item, locale)]
    if not candidates:
        return None
    shown = [*extraction.reviews, *extraction.previews]
    best_candidate = max(
        candidates,
        key=lambda candidate: (sum(map(bool, match_reviews(candidate.reviews, shown))), candidate.card_count),
    )
    _merge_reviews(extraction, best_candidate)
    extraction.item = item.id
    extraction.items = [item]
    extraction.may_change_ids = True
    if extraction.declared_count is None:
        extraction.declared_count = best_candidate.declared_count
    return best_candidate.next


def _extract_fetched(document: Document, item: Item, locale: str | None) -> Iterator[Extraction]:
    """Yields an extraction for each list, with the reviews of all its fetched pages."""
    pages: dict[str, list[Extraction]] = defaultdict(list)
    for script in document.tree.css(f"script[{_URL_ATTRIBUTE}]"):
        url = script.attributes[_URL_ATTRIBUTE] or ""
        link = Link(url or document.url, responses.KIND, item.id, {"page_url": document.url, "optional": True})
        response = Document(link.url, script.text().encode(errors="replace"), fetched_at=document.fetched_at)
        with suppress(LayoutError, ValueError):
            page = responses.extract_response(link, response, locale)
            page.next = page.next if url else None  # the URL of a POST request is not recorded
            pages[url and paging.build_listing_key(url)].append(page)
    for listing in pages.values():
        reviews = {review.id or (review.author_key, review.text): review for page in listing for review in page.reviews}
        for review in reviews.values():
            review.extra = (review.extra or {}) | {METHOD_KEY: "fetched"}
        yield replace(listing[-1], reviews=list(reviews.values()))


def _extract_state(document: Document, item: Item, locale: str | None) -> Iterator[Extraction]:
    for value in iter_embedded_values(document):
        for review_list in find_review_lists(value):
            # A product's state may also hold the reviews of related products.
            owner_counts = Counter((record.item_id, record.item_title) for record in review_list.records)
            owner = max(owner_counts, key=lambda owner: (_is_page_item(owner, item), owner_counts[owner]))
            if len(owner_counts) > 1 and not _is_page_item(owner, item):
                continue
            review_list.records = [
                record for record in review_list.records if (record.item_id, record.item_title) == owner
            ]
            parsed = parse_list(review_list, locale, document.fetched_at.date())
            extraction = Extraction(reviews=parsed.reviews)
            for preview in parsed.previews:
                extraction.add_review(preview, is_preview=True)
            for review in (*parsed.reviews, *parsed.previews):
                review.item = item.id
            set_method([*parsed.reviews, *parsed.previews], "state")
            metadata = paging.PageMetadata(value, review_list.records[0].path[:-1])
            extraction.declared_count = metadata.find_total(parsed.row_count)
            extraction.is_unverified = extraction.declared_count is None and bool(metadata.has_next())
            if extraction.card_count:
                yield extraction


def _is_page_item(owner: tuple[str | None, str | None], item: Item) -> bool:
    item_id, title = owner
    return bool(title and title in (item.title or "")) or bool(item_id and len(item_id) > 2 and item_id in item.id)


def _merge_reviews(extraction: Extraction, found: Extraction) -> None:
    """JSON has ids and whole texts, so it takes precedence, unless the HTML already has all of its reviews whole."""
    shown = [*extraction.reviews, *extraction.previews]
    matches = match_reviews(found.reviews, shown)
    pairs = [(review, match) for review, match in zip(shown, matches, strict=True) if match]
    preview_ids = set(map(id, extraction.previews))
    is_shown_whole = len(pairs) == len(found.reviews) and all(
        id(review) not in preview_ids and build_text_key(review.text) == build_text_key(match.text)
        for review, match in pairs
    )
    extraction.is_unverified |= found.is_unverified and not found.next
    if is_shown_whole and found.reviews and extraction.layout_key is None and not found.next:
        for review, match in pairs:
            _copy_missing_fields(match, review)
        return
    for review, match in pairs:
        _copy_missing_fields(review, match)
    matched_ids = {id(review) for review, _ in pairs}
    extraction.reviews = found.reviews + [review for review in extraction.reviews if id(review) not in matched_ids]
    extraction.preview_count -= len(preview_ids & matched_ids)
    extraction.previews = [review for review in extraction.previews if id(review) not in matched_ids]
    for preview in found.previews if not shown else ():
        extraction.add_review(preview, is_preview=True)


def _copy_missing_fields(source: Review, target: Review) -> None:
    if target.rating is None:
        target.rating_max = source.rating_max
    if target.date is None:
        target.date_is_rough = source.date_is_rough
    for record_field in fields(Review):
        if record_field.name not in _NON_COPIED_FIELDS and getattr(target, record_field.name) is None:
            setattr(target, record_field.name, getattr(source, record_field.name))
