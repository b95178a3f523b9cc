"""Converts the records of a JSON list to reviews. A value that can't be parsed is left out, and its review is kept."""

import datetime as dt
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from crawler.errors import LayoutError
from crawler.extraction.html_text import collapse_whitespace, strip_markup
from crawler.extraction.json_reviews.values import get_value, split_path
from crawler.files import cell_parsers
from crawler.files.report import BadRow
from crawler.parsing import dates
from crawler.parsing.ratings import resolve_rating_max
from crawler.schema_inference import ReviewList, ReviewRecord, flatten_record, infer_mapping
from crawler.schema_inference.column_profile import parse_number
from db.records import Review

_CONVENTIONAL_SCALES = (5, 10, 100)
_SAMPLE_RECORDS = 200
_SIMPLE_FIELDS = ("label", "verified", "helpful_yes", "helpful_all")


@dataclass
class ParsedList:
    """`Review.item` is the response's own id of the item, or empty."""

    path: Sequence[str | int] = ()
    reviews: list[Review] = field(default_factory=list)
    previews: list[Review] = field(default_factory=list)
    item_titles: dict[str, str] = field(default_factory=dict)
    row_count: int = 0  # including blank and repeated records
    is_nested: bool = False  # `path` and `row_count` are of a list of items, which hold the reviews
    columns: dict[str, str] = field(default_factory=dict)
    rating_max: float | None = None  # of the ratings that state no scale


def map_records(
    elements: list[Any], path: Sequence[str | int], paths: Mapping[str, str], columns: Mapping[str, str]
) -> ReviewList:
    """Maps a list whose location is known. `paths` are a definition's fields, and `columns` an earlier page's."""
    records = []
    for index, element in enumerate(elements):
        if isinstance(element, dict):
            given = {name: get_value(element, split_path(name)) for name in paths.values() if name}
            given = {name: value for name, value in given.items() if value is not None}
            records.append(ReviewRecord(flatten_record(element) | given, (*path, index)))
    samples = [record.fields for record in records[:_SAMPLE_RECORDS]]
    names = {name for record in records for name in record.fields}
    overrides = {key: name if name in names else "" for key, name in (dict(columns) | dict(paths)).items()}
    if not overrides.get("text") and "text" in paths and not overrides.get("rating"):
        del overrides["text"]  # the response has another shape than its definition
    if not overrides.get("reply") and paths.get("reply") != "":
        overrides.pop("reply", None)  # its column depends on the number of replies
    mapping = infer_mapping(samples, overrides, has_item=True)
    if elements and mapping.columns.keys().isdisjoint(("text", "rating")):
        raise LayoutError(f"the records have no text or rating among their keys: {', '.join(sorted(names)[:20])}")
    return ReviewList(tuple(path), records, mapping)


def parse_list(
    review_list: ReviewList, locale: str | None, today: dt.date, rating_max: float | None = None
) -> ParsedList:
    """Without `rating_max`, ratings that state no scale get the smallest conventional one that holds them all."""
    columns = review_list.mapping.columns
    parsed = ParsedList(review_list.path, row_count=len(review_list.records), columns=dict(columns))
    seen_keys = set()
    for record in review_list.records:
        cells = {name: record.fields.get(column) for name, column in columns.items()}
        review = _build_review(cells, _join_text(record, review_list.mapping.text_columns), locale, today)
        review.item = _parse_id(cells.get("item")) or record.item_id or ""
        title = _parse_line(cells.get("item_title")) or record.item_title
        if title and (item_id := review.item or title):
            review.item = item_id
            parsed.item_titles[item_id] = title
        key = (review.item, review.id, review.text) if review.id else record.path
        if key not in seen_keys and (review.text or review.rating is not None):  # some APIs have a row per photo
            seen_keys.add(key)
            (parsed.previews if _is_truncated(record) else parsed.reviews).append(review)
    parsed.rating_max = _set_scales([*parsed.reviews, *parsed.previews], rating_max)
    return parsed


def _join_text(record: ReviewRecord, text_columns: list[str]) -> str:
    texts = [strip_markup(value) for column in text_columns if isinstance(value := record.fields.get(column), str)]
    if len(texts) < 2:
        return "".join(texts)
    with suppress(BadRow):
        return "\n\n".join(filter(None, [texts[0], cell_parsers.join_text_parts(texts[1:])]))
    return "\n\n".join(texts)  # too long, which the store reports


def _build_review(cells: dict[str, Any], text: str, locale: str | None, today: dt.date) -> Review:
    review = Review(
        item="",
        text=text,
        id=_parse_id(cells.get("id")),
        title=_parse_line(cells.get("title")),
        author=_parse_id(cells.get("author")),
        author_name=_parse_line(cells.get("author_name")),
    )
    review.date, review.date_is_rough = _parse_date(cells.get("date"), locale, today)
    for name in _SIMPLE_FIELDS:
        with suppress(BadRow):
            setattr(review, name, cell_parsers.PARSERS_BY_FIELD[name](cells.get(name)))
    if review.verified is None and (verified := cells.get("verified")):
        # A badge's object, or a nonzero code for the kind of verification.
        review.verified = True if isinstance(verified, dict | int) else None
    with suppress(BadRow):
        review.reply = strip_markup(cell_parsers.parse_reply(cells.get("reply")) or "") or None
    with suppress(BadRow):
        rating, stated_max = cell_parsers.parse_rating(cells.get("rating"))
        if rating and rating > 0:  # APIs send 0 or -1 for a review without stars
            review.rating = rating
            review.rating_max = stated_max or parse_number(cells.get("rating_max"))
    return review


def _set_scales(reviews: list[Review], rating_max: float | None) -> float | None:
    highest = max((review.rating or 0 for review in reviews if not review.rating_max), default=0)
    conventional = next((scale for scale in _CONVENTIONAL_SCALES if 0 < highest <= scale), None)
    for review in reviews:
        if review.rating is None:
            continue
        scale = resolve_rating_max(stated=review.rating_max, configured=rating_max, conventional=conventional)
        review.rating_max = scale and float(scale)
        if review.rating > (scale or 0):
            review.extra = {"rating_as_given": f"{review.rating:g}"}
            review.rating = None
            review.rating_max = None
    return rating_max or conventional


def _parse_id(value: Any) -> str | None:
    with suppress(BadRow):
        return None if isinstance(value, bool) else cell_parsers.parse_id(value, "id", True) or None
    return None


def _parse_line(value: Any) -> str | None:
    return collapse_whitespace(strip_markup(value)) if isinstance(value, str) else None


def _parse_date(value: Any, locale: str | None, today: dt.date) -> dates.ParsedDate:
    if (number := parse_number(value)) is not None:
        with suppress(ValueError):
            return dates.ParsedDate(dates.convert_serial_date(number))
    return dates.parse_date(value if isinstance(value, str) else None, locale, today)


def _is_truncated(record: ReviewRecord) -> bool:
    return any(value is True and "truncated" in name.lower() for name, value in record.fields.items())
