"""Counts a source's current reviews by date, rating, label, item and author."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from db.connection import Connection
from db.sources import Source

Dimension = Literal["date", "rating", "label", "item_id"]
_DIMENSIONS: tuple[Dimension, ...] = ("date", "rating", "label", "item_id")
# The lateral joins keep the time proportional to this source's size, however large the store is.
_COUNT_GROUPS = f"""
SELECT {", ".join(f"grouping({name})" for name in _DIMENSIONS)}, {", ".join(_DIMENSIONS)},
    count(*), count(rating), coalesce(sum(rating), 0)
FROM (
    SELECT d.date, d.label, r.item_id, v.rating * coalesce(%(scale)s / nullif(v.rating_max, 0), 1) AS rating
    FROM review r
    CROSS JOIN LATERAL (
        SELECT rating, rating_max FROM review_version WHERE review_id = r.id AND superseded IS NULL OFFSET 0) v
    LEFT JOIN LATERAL (
        SELECT date, label, gone FROM review_detail WHERE review_id = r.id AND superseded IS NULL OFFSET 0) d ON true
    WHERE r.source_id = %(source)s AND d.gone IS NOT TRUE
) current_review
GROUP BY GROUPING SETS ({", ".join(_DIMENSIONS)})
"""
_RANK_AUTHORS = """
SELECT author_id, review_count, a.key, d.name
FROM (
    SELECT author_id, count(*) AS review_count FROM review r
    WHERE source_id = %(source)s AND author_id IS NOT NULL AND NOT EXISTS (
        SELECT FROM review_detail WHERE review_id = r.id AND gone AND superseded IS NULL OFFSET 0)
    GROUP BY author_id
) counted
JOIN author a ON a.id = author_id LEFT JOIN LATERAL (
    SELECT name FROM author_detail WHERE author_id = a.id AND superseded IS NULL OFFSET 0) d ON true
ORDER BY review_count DESC, author_id
"""


class Group(NamedTuple):
    key: Any
    review_count: int
    rated_count: int
    rating_sum: float
    """On the source's scale."""


class Name(NamedTuple):
    """An item's or an author's id in the source, and its title or display name."""

    key: str
    label: str | None


def has_more_reviews(conn: Connection, source: Source, review_count: int) -> bool:
    """Whether the source stores more than `review_count` reviews, including those marked gone."""
    query = "SELECT FROM review WHERE source_id = %s ORDER BY key OFFSET %s LIMIT 1"
    return conn.execute(query, [source.id, review_count]).rowcount > 0


def count_groups(conn: Connection, source: Source) -> dict[Dimension, list[Group]]:
    """Reviews that lack a dimension's value form the group whose key is None."""
    groups: dict[Dimension, list[Group]] = {name: [] for name in _DIMENSIONS}
    dimension_count = len(_DIMENSIONS)
    for row in conn.execute(_COUNT_GROUPS, {"source": source.id, "scale": source.rating_max}):
        index = row.index(0)
        groups[_DIMENSIONS[index]].append(Group(row[dimension_count + index], *row[2 * dimension_count :]))
    return groups


def iter_ranked_authors(conn: Connection, source: Source) -> Iterator[tuple[int, int, Name]]:
    """The row id, review count and name of each author, the most active first."""
    for author_id, review_count, key, name in conn.execute(_RANK_AUTHORS, {"source": source.id}):
        yield author_id, review_count, Name(key, name)


def get_item_names(conn: Connection, item_ids: list[int]) -> dict[int, Name]:
    return _get_names(conn, "item", "title", item_ids)


def get_author_names(conn: Connection, author_ids: list[int]) -> dict[int, Name]:
    """An erased author is omitted."""
    return _get_names(conn, "author", "name", author_ids)


def _get_names(conn: Connection, table: str, label_column: str, row_ids: list[int]) -> dict[int, Name]:
    rows = conn.execute(
        f"""SELECT id, key, (SELECT {label_column} FROM {table}_detail WHERE {table}_id = id AND superseded IS NULL)
            FROM {table} WHERE id = ANY (%s::bigint[])""",
        [row_ids],
    )
    return {row_id: Name(key, label) for row_id, key, label in rows}
