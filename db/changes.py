"""Compares a source's reviews at two revisions. It reads only the reviews that the change log lists between them."""

import datetime as dt
from collections.abc import Generator, Iterator
from typing import Any, Literal, NamedTuple, get_args

from db.attribution import build_attribution_column
from db.connection import Connection
from db.review_queries import LISTED_ID
from db.sources import Source

ChangeKind = Literal["new", "edited", "gone", "back", "answered"]
CHANGE_KINDS: tuple[ChangeKind, ...] = get_args(ChangeKind)


class _ReviewState(NamedTuple):
    item: str
    author: str | None
    author_name: str | None
    rating: float | None
    rating_max: float | None
    label: str | None
    date: dt.date | None
    title: str | None
    text: str
    reply: str | None
    is_current: bool | None  # False if the review was gone, and None if it was not stored yet


_VERSIONED_FIELDS = ("item", "author", "author_name", "rating", "rating_max", "title", "text")


def _build_state_query(revision_parameter: str) -> str:
    """SQL for the fields of `_ReviewState` of review `r`. It has no row if the review was stored later."""

    def select_row(table: str) -> str:
        return f"""LATERAL (SELECT * FROM {table} WHERE review_id = r.id AND revision <= %({revision_parameter})s
                       AND coalesce(superseded > %({revision_parameter})s, true) OFFSET 0)"""

    return f"""
        SELECT (SELECT key FROM item WHERE id = {build_attribution_column("item_id")}) AS item,
            (SELECT key FROM author WHERE id = {build_attribution_column("author_id")}) AS author,
            {build_attribution_column("author_name")} AS author_name,
            v.rating, v.rating_max, d.label, d.date, v.title, v.text, d.reply, d.gone IS NOT TRUE AS is_current
        FROM {select_row("review_version")} v
        LEFT JOIN {select_row("review_detail")} d ON true
        LEFT JOIN {select_row("former_attribution")} f ON true
        OFFSET 0"""


_SELECT_STATES = f"""
SELECT {LISTED_ID}, (SELECT title FROM item_detail WHERE item_id = r.item_id AND superseded IS NULL),
    (SELECT created_at FROM revision WHERE source_id = %(source)s AND number = logged.revision), old.*, new.*
FROM (
    SELECT review_id, max(revision) AS revision FROM change_log, unnest(review_ids) AS review_id
    WHERE source_id = %(source)s AND revision > %(since)s AND revision <= %(until)s
    GROUP BY review_id ORDER BY 2, 1
) logged
CROSS JOIN LATERAL (SELECT * FROM review WHERE id = logged.review_id OFFSET 0) r
LEFT JOIN LATERAL ({_build_state_query("since")}) old ON true
CROSS JOIN LATERAL ({_build_state_query("until")}) new
ORDER BY logged.revision, logged.review_id
"""


def iter_changes(conn: Connection, source: Source, since_revision: int) -> Generator[dict[str, Any]]:
    """Yields the net changes from `since_revision` to `source.revision`, ordered by each review's last change.

    A row has the review's fields at `source.revision`. For the kinds `edited` and `answered`, `before` and `after`
    hold the fields that differ.
    """
    parameters = {"source": source.id, "since": since_revision, "until": source.revision}
    state_size = len(_ReviewState._fields)
    with conn.transaction(), conn.cursor("changes") as cursor:
        cursor.itersize = 2000
        for review_id, item_title, changed_at, *values in cursor.execute(_SELECT_STATES, parameters):
            old = _ReviewState(*values[:state_size])
            new = _ReviewState(*values[state_size:])
            review = {"id": review_id, "changed_at": changed_at, "item_title": item_title, **new._asdict()}
            del review["is_current"]
            for kind, field_names in _compare_states(old, new):
                before = {name: getattr(old, name) for name in field_names} or None
                after = {name: getattr(new, name) for name in field_names} or None
                yield {"change": kind, **review, "before": before, "after": after}


def _compare_states(old: _ReviewState, new: _ReviewState) -> Iterator[tuple[ChangeKind, list[str]]]:
    """Yields each kind of change, with the names of the fields that it changed."""
    if not new.is_current:
        if old.is_current:
            yield "gone", []
        return
    if old.is_current is None:
        yield "new", []
        return
    if not old.is_current:
        yield "back", []
    edited_fields = [name for name in _VERSIONED_FIELDS if getattr(old, name) != getattr(new, name)]
    if old.label and new.label and old.label != new.label:
        edited_fields.append("label")
    if edited_fields:
        yield "edited", edited_fields
    if new.reply and new.reply != old.reply:
        yield "answered", ["reply"]
