"""Queries stored reviews: their current versions, or their whole history."""

from collections.abc import Generator
from typing import Any

from psycopg.rows import dict_row

from db.attribution import build_attribution_column
from db.connection import Connection
from db.sources import Source


def _build_versioned_detail(column: str) -> str:
    """SQL for the last value that `column` of `review_detail` had while version `v` was current."""
    return f"""CASE WHEN v.superseded IS NULL THEN d.{column} ELSE (
        SELECT {column} FROM review_detail WHERE review_id = r.id AND revision < v.superseded
        ORDER BY revision DESC LIMIT 1) END AS {column}"""


LISTED_ID = "r.key || CASE WHEN r.twin > 0 THEN '~' || r.twin ELSE '' END"
_SELECT_REVIEWS = f"""
SELECT {LISTED_ID} AS id, v.version,
    i.key AS item, t.title AS item_title, a.key AS author,
    coalesce(p.name, {build_attribution_column("author_name")}) AS author_name,
    v.rating, coalesce(v.rating_max, s.rating_max) AS rating_max, {_build_versioned_detail("label")},
    d.date, d.time, v.title, v.text, {_build_versioned_detail("reply")}, d.verified,
    CASE WHEN d.helpful_yes IS NOT NULL THEN ARRAY[d.helpful_yes, d.helpful_all] END AS helpful,
    t.categories, d.split, d.url, d.extra, p.extra AS author_extra {{history}}
FROM review r
JOIN review_version v ON v.review_id = r.id
JOIN revision ON revision.source_id = r.source_id AND revision.number = v.revision
LEFT JOIN former_attribution f ON f.review_id = r.id AND v.revision >= f.revision AND v.revision < f.superseded
JOIN item i ON i.id = {build_attribution_column("item_id")}
LEFT JOIN item_detail t ON t.item_id = i.id AND t.superseded IS NULL
LEFT JOIN author a ON a.id = {build_attribution_column("author_id")}
LEFT JOIN author_detail p ON p.author_id = a.id AND p.superseded IS NULL
LEFT JOIN review_detail d ON d.review_id = r.id AND d.superseded IS NULL
JOIN source s ON s.id = r.source_id
WHERE {{condition}} {{current}}
ORDER BY r.id, v.version
"""
_HISTORY_COLUMNS = ", v.revision, revision.created_at AS stored_at, v.repair, d.gone IS TRUE AS gone"
_CURRENT_FILTER = "AND v.superseded IS NULL AND d.gone IS NOT TRUE"
_REQUIRED_FIELDS = {"author", "rating", "rating_max", "date"}


def iter_reviews(conn: Connection, source: Source, *, history: bool = False) -> Generator[dict[str, Any]]:
    """Yields reviews in insertion order, without null optional fields. `history` includes reviews marked gone."""
    query = _SELECT_REVIEWS.format(
        history=_HISTORY_COLUMNS if history else "",
        condition="r.source_id = %s",
        current="" if history else _CURRENT_FILTER,
    )
    with conn.transaction(), conn.cursor("reviews", row_factory=dict_row) as cursor:
        conn.execute("SET LOCAL cursor_tuple_fraction = 1")
        cursor.itersize = 2000
        for row in cursor.execute(query, [source.id]):
            yield {name: value for name, value in row.items() if value is not None or name in _REQUIRED_FIELDS}


def get_reviews_by_number(conn: Connection, numbers: list[int], *, history: bool = False) -> list[dict[str, Any]]:
    """Returns reviews of any source by their store-wide `number`, including those marked gone."""
    query = _SELECT_REVIEWS.format(
        history=f"{_HISTORY_COLUMNS}, r.id AS number, s.name AS source, s.language",
        condition="r.id = ANY (%s::bigint[])",
        current="" if history else "AND v.superseded IS NULL",
    )
    return conn.cursor(row_factory=dict_row).execute(query, [numbers]).fetchall()
