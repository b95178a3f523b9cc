"""Extracts one page of a JSON API, and links to the next.

The keys of `Link.context` are stored in the frontier:
    api: the method of the API's definition, such as `widget:yotpo`, if it has one.
    page_url: the page that the API was found on. All reviews are then of that page's item.
    path, is_nested, columns, rating_max: what was inferred on the first page, so that all pages are read alike.
    seen, page_size: the row count of earlier pages, and of the longest.
    first, previous: checksums of the first and the previous page's reviews.
    promised: the previous page said that this one has reviews.
    after_last: the previous page was not full, so this one is not expected to exist.
    optional: a page's script requested this API, perhaps with credentials that the crawler lacks.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crawler import urls
from crawler.errors import LayoutError
from crawler.extraction.inference.layout import Layout, PageReviews
from crawler.extraction.inference.page_inference import apply_layout, infer_reviews
from crawler.extraction.json_reviews import paging
from crawler.extraction.json_reviews.records import ParsedList, map_records, parse_list
from crawler.extraction.json_reviews.values import get_value, parse_json, split_path
from crawler.extraction.methods import set_method
from crawler.extraction.page import Document, Extraction, Link
from crawler.schema_inference import ReviewList, find_review_lists
from crawler.site_definitions import JsonApi
from db.records import Item, Review

KIND = "json"
_IDENTITY_FIELDS = ("id", "item", "item_title", "author")
_ERROR_KEY = re.compile(r"(?:has_?)?errors?", re.IGNORECASE)
_MIN_HTML_LENGTH = 200
_END_CAUSES = ("HTTP 400", "HTTP 404")  # WordPress and Django answer so past the last page


def extract_response(link: Link, document: Document, language: str | None, api: JsonApi | None = None) -> Extraction:
    """Raises LayoutError unless the response has reviews, or is an empty list of them."""
    api = api or JsonApi()
    root = parse_json(document)
    parsed = _parse_reviews(root, link, document, language, api)
    metadata = paging.PageMetadata(root, parsed.path, document.headers)
    extraction = _build_extraction(link, parsed)
    set_method([*extraction.reviews, *extraction.previews], link.context.get("api", KIND))
    total = metadata.find_total(parsed.row_count, api.total)
    extraction.declared_count = None if parsed.is_nested else total
    checksum = _compute_checksum(parsed.reviews)
    is_repeat = bool(parsed.reviews) and checksum in (link.context.get("first"), link.context.get("previous"))
    if is_repeat or not parsed.row_count:
        if link.context.get("promised"):
            outcome = "repeats an earlier page" if is_repeat else "has none"
            raise LayoutError(f"the API declared more reviews, but page {link.number} {outcome}")
        # An API that ignores the paging parameter may have more reviews than it shows.
        is_unverified = is_repeat and not link.context.get("after_last") and link.number > 2
        return replace(extraction, reviews=[], blank_count=0, is_unverified=is_unverified)
    extraction.next = _build_next_link(link, document, metadata, parsed, extraction, api, checksum, total)
    return extraction


def handle_missing_response(link: Link, cause: str) -> Extraction:
    """Raises LayoutError unless the page may be past the last one, or is optional."""
    is_past_end = link.number > 1 and cause in _END_CAUSES and not link.context.get("promised")
    if not is_past_end and not link.context.get("optional"):
        raise LayoutError(cause)
    return Extraction(item=link.item, is_unverified=not (is_past_end and link.context.get("after_last")))


def _parse_reviews(root: Any, link: Link, document: Document, language: str | None, api: JsonApi) -> ParsedList:
    today = document.fetched_at.date()
    field_paths = {str(name): path for name, path in api.fields.items()}
    review_list: ReviewList | None
    known_path = link.context.get("path") if api.reviews is None else split_path(api.reviews)
    elements = None if known_path is None else get_value(root, known_path)
    is_nested = link.context.get("is_nested", False)
    if elements and isinstance(elements, list) and not is_nested:
        review_list = map_records(elements, known_path or (), field_paths, link.context.get("columns", {}))
    else:
        review_list = None if elements == [] and not is_nested else next(iter(find_review_lists(root)), None)
        is_nested = is_nested or bool(review_list and _is_nested(root, review_list))
        if (
            review_list
            and not is_nested
            and api.fields
            and isinstance(found := get_value(root, review_list.path), list)
        ):
            review_list = map_records(found, review_list.path, field_paths, {})
    if review_list:
        if not is_nested:  # the object around a single list describes the item that the URL already identifies
            review_list.records = [replace(record, item_id=None, item_title=None) for record in review_list.records]
        parsed = parse_list(review_list, language, today, api.rating_max)
        if (parsed.rating_max or 0) < (earlier_max := link.context.get("rating_max") or 0):
            parsed = parse_list(review_list, language, today, earlier_max)
        return _convert_to_item_list(root, parsed) if is_nested else parsed
    if html_list := _parse_html_value(root, document, language, api):
        return html_list
    if is_nested and elements and isinstance(elements, list):  # a page of items that have no reviews
        return ParsedList(known_path or (), row_count=len(elements), is_nested=True)
    if error := _find_error(root):
        raise LayoutError(f"the API answered with an error: {error}")
    empty_path = known_path if elements == [] else _find_empty_list(root, known_path, link)
    if empty_path is None and paging.PageMetadata(root, [""]).find_total(0, api.total) != 0:
        location = f" at `{'.'.join(map(str, known_path))}`" if known_path else ""
        raise LayoutError(f"unrecognised layout: the response has no list of reviews{location}")
    return ParsedList(empty_path or [""])


def _is_nested(root: Any, review_list: ReviewList) -> bool:
    """Whether the response is a list of items, each with its own reviews."""
    has_several_lists = len({record.path[:-1] for record in review_list.records}) > 1
    return has_several_lists or len(_find_outer_list(root, review_list.path)[1]) > 1


def _find_outer_list(root: Any, path: Sequence[str | int]) -> tuple[Sequence[str | int], list[Any]]:
    index = next((index for index, step in enumerate(path) if isinstance(step, int)), None)
    return (path, []) if index is None else (path[:index], get_value(root, path[:index]))


def _convert_to_item_list(root: Any, parsed: ParsedList) -> ParsedList:
    """Such an API pages and counts its items, not their reviews."""
    path, elements = _find_outer_list(root, parsed.path)
    return replace(parsed, path=path, row_count=len(elements) or parsed.row_count, is_nested=True)


def _parse_html_value(root: Any, document: Document, language: str | None, api: JsonApi) -> ParsedList | None:
    """Some APIs return their reviews as one string of HTML."""
    members = root.items() if isinstance(root, dict) else []
    for key, value in members:
        if isinstance(value, str) and len(value) >= _MIN_HTML_LENGTH and value.lstrip().startswith("<"):
            headers = {"content-type": "text/html; charset=utf-8"}
            fragment = Document(document.url, value.encode(errors="replace"), headers, document.fetched_at)
            if api.html:
                layout = Layout.model_validate(dict(api.html) | {"rating_max": api.rating_max})
                page: PageReviews | None = apply_layout(fragment, layout, language)
            else:
                page = infer_reviews(fragment, language)
            if page and page.reviews:
                return ParsedList([key], page.reviews, row_count=len(page.reviews))
    return None


def _find_error(root: Any) -> str | None:
    if not isinstance(root, dict):
        return None
    errors = {key: value for key, value in root.items() if value and _ERROR_KEY.fullmatch(key)}
    if not errors and root.get("success", True) not in (False, 0):
        return None
    return str(errors or {"success": root["success"]})[:200]


def _find_empty_list(root: Any, known_path: Sequence[str | int] | None, link: Link) -> Sequence[str | int] | None:
    """Returns the path of what would hold the reviews, if that is empty."""
    if known_path:
        parent = get_value(root, known_path[:-1])
        is_last_page = link.number > 1 and isinstance(parent, dict)
        # Past the last page, an API may send null, or HTML with no review.
        return known_path if is_last_page and known_path[-1] in parent else None
    if root == []:
        return []
    members = root.items() if isinstance(root, dict) else []
    names = ("reviews", "comments", "results", "items", "data", "content", "yorumlar")
    return next(([key] for key, value in members if value == [] and key.lower() in names), None)


def _build_extraction(link: Link, parsed: ParsedList) -> Extraction:
    """Without a page's item, each item that the records name is stored as `listing#id`."""
    listing_key = link.item or paging.build_listing_key(link.url)
    extraction = Extraction(item=listing_key, is_recognised=True)
    extraction.has_sub_items = "page_url" not in link.context
    extraction.may_change_ids = "page_url" in link.context  # the page's own reviews may have been stored
    url_tokens = set(re.split(r"[/?&=:,]|%3A|%2C", listing_key))
    items = {}
    for review in (*parsed.reviews, *parsed.previews):
        title = parsed.item_titles.get(review.item)
        is_sub_item = extraction.has_sub_items and review.item and review.item not in url_tokens
        review.item = f"{listing_key}#{review.item[:150]}" if is_sub_item else listing_key
        if extraction.has_sub_items and title:
            items[review.item] = Item(id=review.item, title=title)
    extraction.items = list(items.values())
    for review in parsed.reviews:
        extraction.add_review(review, is_preview=False)
    for review in parsed.previews:
        extraction.add_review(review, is_preview=True)
    extraction.blank_count = 0 if parsed.is_nested else parsed.row_count - extraction.card_count
    return extraction


def _compute_checksum(reviews: list[Review]) -> int:
    keys = sorted(review.id or f"{review.author_key} {review.text}" for review in reviews)
    return zlib.crc32("\0".join(keys).encode(errors="replace"))


def _build_next_link(
    link: Link,
    document: Document,
    metadata: paging.PageMetadata,
    parsed: ParsedList,
    extraction: Extraction,
    api: JsonApi,
    checksum: int,
    total: int | None,
) -> Link | None:
    row_count = parsed.row_count
    seen_count = link.context.get("seen", paging.count_skipped_rows(link.url, row_count)) + row_count
    page_size = max(row_count, link.context.get("page_size", 0))
    page_count = paging.count_pages(metadata)
    page_number = max(link.number, -(-seen_count // page_size))
    if (page_count is not None and page_number >= page_count) or seen_count >= (api.max_reviews or seen_count + 1):
        return None
    next_page = paging.find_next_page(
        document, link.url, metadata, api.paging, row_count=row_count, seen_count=seen_count, total=total
    )
    if not next_page:
        return None
    url = urls.resolve_url(next_page.url, "")
    if not url or urls.get_host_key(url) not in map(urls.get_host_key, (link.url, document.url)):
        extraction.is_unverified = True
        return None
    is_full = row_count == page_size and (link.number > 1 or row_count >= paging.get_requested_size(link.url))
    # A total may count hidden reviews, so it promises a further page only after a full one.
    has_more = page_count is not None or (total is not None and seen_count < total and is_full)
    context = {key: link.context[key] for key in ("api", "page_url", "optional") if key in link.context} | {
        "number": link.number + 1,
        "path": list(parsed.path),
        "is_nested": parsed.is_nested,
        "columns": dict.fromkeys(_IDENTITY_FIELDS, "") | parsed.columns | link.context.get("columns", {}),
        "rating_max": parsed.rating_max or link.context.get("rating_max"),
        "seen": seen_count,
        "page_size": page_size,
        "first": link.context.get("first", checksum),
        "previous": checksum,
        "promised": next_page.is_promised or has_more,
        "after_last": not is_full,
    }
    return Link(url, KIND, extraction.item, context, link.priority)
