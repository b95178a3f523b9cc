"""Prevents false edits: truncated previews, and fields that a changed layout no longer yields."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from db.connection import Connection
from db.records import Review
from db.sources import Source

FIELD_CHECKS: dict[str, Callable[[Review], bool]] = {
    "id": lambda review: review.id is not None,
    "text": lambda review: bool(review.text),
    "rating": lambda review: review.rating is not None,
    "date": lambda review: review.date is not None,
    "author": lambda review: review.author is not None,
    "author_name": lambda review: review.author_name is not None,
}
_ELLIPSIS_CHARACTERS = " .…[]"
_MIN_PREFIX_LENGTH = 30  # many reviews start with `Harika...`, so without an id only a long prefix identifies one

_CURRENT_REVIEWS = """
SELECT requested.item, r.key, r.id, v.text, v.rating, v.rating_max
FROM unnest(%s::text[], %s::text[]) requested (item, id),
    LATERAL (SELECT id FROM item WHERE source_id = %s AND key = requested.item OFFSET 0) i,
    LATERAL (SELECT * FROM review WHERE item_id = i.id AND (requested.id IS NULL OR key = requested.id) OFFSET 0) r,
    LATERAL (SELECT * FROM review_version WHERE review_id = r.id AND superseded IS NULL OFFSET 0) v
"""


class _Candidate(NamedTuple):
    """A review that a preview may be the start of."""

    row_id: int | None  # None if it is not stored yet
    key: str | None
    text: str


def ends_with_ellipsis(text: str) -> bool:
    return text.endswith(("...", "…", "[…]", "[...]"))


def deduplicate_by_id(reviews: list[Review]) -> list[Review]:
    """An id that occurs twice is one review, perhaps edited in between, so the later occurrence wins."""
    by_key = {(review.item, review.id) if review.id else index: review for index, review in enumerate(reviews)}
    return list(by_key.values())


def fill_missing_fields(conn: Connection, source: Source, reviews: list[Review]) -> None:
    """Gives a review with no text or no rating its stored one. `lost_fields` reports a widespread loss."""
    incomplete = {
        (review.item, review.id): review
        for review in reviews
        if review.id and (not review.text or review.rating is None)
    }
    if not incomplete:
        return
    item_keys = [item_key for item_key, _ in incomplete]
    review_keys = [review_key for _, review_key in incomplete]
    rows = conn.execute(_CURRENT_REVIEWS, [item_keys, review_keys, source.id])
    for item_key, review_key, _, text, rating, rating_max in rows:
        review = incomplete[item_key, review_key]
        review.text = review.text or text
        if review.rating is None:
            review.rating = rating
            review.rating_max = rating_max


def filter_previews(conn: Connection, source: Source, reviews: list[Review]) -> tuple[list[Review], list[int]]:
    """Removes the `reviews` that are a prefix of a longer review of the same item.

    Returns the remaining reviews, and the row ids of the stored reviews that the removed ones are previews of.
    """
    item_keys = sorted({review.item for review in reviews})
    candidates: dict[str, list[_Candidate]] = defaultdict(list)
    rows = conn.execute(_CURRENT_REVIEWS, [item_keys, [None] * len(item_keys), source.id])
    for item_key, review_key, row_id, text, *_ in rows:
        candidates[item_key].append(_Candidate(row_id, review_key, _normalize_text(text)))
    for review in reviews:
        candidates[review.item].append(_Candidate(None, review.id, _normalize_text(review.text)))
    complete_reviews = []
    previewed_ids = []
    for review in reviews:
        prefix = _normalize_text(review.text)
        matches = [
            candidate
            for candidate in candidates[review.item]
            if candidate.text.startswith(prefix)
            and candidate.text != prefix
            and (candidate.key == review.id if review.id else len(prefix) >= _MIN_PREFIX_LENGTH)
        ]
        previewed_ids += [match.row_id for match in matches if match.row_id]
        if not matches:
            complete_reviews.append(review)
    return deduplicate_by_id(complete_reviews), previewed_ids


def _normalize_text(text: str) -> str:
    return " ".join(text.split()).rstrip(_ELLIPSIS_CHARACTERS)
