"""Streams a source's state at a revision as Polars frames."""

import datetime as dt
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import polars as pl

from db.attribution import build_attribution_column
from db.connection import Connection
from db.sources import Source

# A longer text or title is not read. The longest real review seen has 30 KB.
MAX_TEXT_BYTES = 1_000_000

# A batch ends at whichever comes first. Both depend on the rows alone, so the same rows give the same batches.
BATCH_ROWS = 8192
BATCH_BYTES = 8 << 20


def _build_version_join(table: str, alias: str) -> str:
    """Returns the SQL join clause for the row of `table` that was current for review `r` at `revision`."""
    return f"""{table} {alias} ON {alias}.review_id = r.id AND {alias}.review_id BETWEEN %(first)s AND %(last)s
        AND {_build_validity_condition(alias)}"""


def _build_validity_condition(alias: str) -> str:
    return f"{alias}.revision <= %(revision)s AND coalesce({alias}.superseded > %(revision)s, true)"


_TOO_LARGE = f"greatest(octet_length(v.text), octet_length(v.title)) > {MAX_TEXT_BYTES}"
_ATTRIBUTION = ", ".join(map(build_attribution_column, ("item_id", "author_id", "author_name")))
_REVIEWS = f"""
SELECT r.id, r.key, r.twin, {_ATTRIBUTION},
    v.version, v.rating, v.rating_max, d.date - DATE '1970-01-01', d.helpful_yes, d.helpful_all, d.split, d.url,
    CASE WHEN {_TOO_LARGE} THEN NULL ELSE v.title END, CASE WHEN {_TOO_LARGE} THEN NULL ELSE v.text END,
    d.label, d.reply, d.verified::text, (extract(epoch FROM d.time) * 1000000000)::bigint {{extra}}
FROM review r
JOIN {_build_version_join("review_version", "v")}
LEFT JOIN {_build_version_join("review_detail", "d")}
LEFT JOIN {_build_version_join("former_attribution", "f")}
WHERE r.source_id = %(source)s AND r.id BETWEEN %(first)s AND %(last)s AND d.gone IS NOT TRUE
ORDER BY r.id
"""
_REVIEW_COLUMNS = {
    "id": pl.Int64,
    "key": pl.String,
    "twin": pl.Int64,
    "item_id": pl.Int64,
    "author_id": pl.Int64,
    "author_name": pl.String,
    "version": pl.Int32,
    "rating": pl.Float64,
    "rating_max": pl.Float64,
    "date": pl.Int32,
    "helpful_yes": pl.Int64,
    "helpful_all": pl.Int64,
    "split": pl.String,
    "url": pl.String,
    "title": pl.String,
    "text": pl.String,
    "label": pl.String,
    "reply": pl.String,
    "verified": pl.Boolean,
    "time": pl.Int64,  # nanoseconds since midnight
}

_ITEMS = f"""
SELECT i.id, i.key, d.title, to_json(d.categories), left(d.description, {MAX_TEXT_BYTES}), d.url
FROM item i LEFT JOIN item_detail d ON d.item_id = i.id AND {_build_validity_condition("d")}
WHERE i.source_id = %(source)s ORDER BY i.id
"""
_ITEM_COLUMNS = {"item_id": pl.Int64} | dict.fromkeys(("key", "title", "categories", "description", "url"), pl.String)


@contextmanager
def open_snapshot(conn: Connection) -> Iterator[None]:
    """All reads inside the context see one state of the store, regardless of concurrent writes."""
    with conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        # A merge join on the primary keys streams from the first row. After a large import the
        # statistics are stale, and the planner would sort or hash every text instead.
        for setting in ("enable_hashjoin", "enable_nestloop", "enable_sort"):
            conn.execute(f"SET LOCAL {setting} = off")
        conn.execute("SET LOCAL max_parallel_workers_per_gather = 0")
        yield


def get_revision_at(conn: Connection, source: Source, moment: dt.datetime) -> int:
    """Returns the last revision created at or before `moment`, or 0 if there is none."""
    query = "SELECT coalesce(max(number), 0) FROM revision WHERE source_id = %s AND created_at <= %s"
    return int(conn.execute(query, [source.id, moment]).fetchall()[0][0])


def is_erased_since(conn: Connection, source: Source, revision: int) -> bool:
    query = "SELECT FROM revision WHERE source_id = %s AND number > %s AND cause = 'erase' LIMIT 1"
    return conn.execute(query, [source.id, revision]).fetchone() is not None


def count_reviews(conn: Connection, source: Source) -> int:
    """Counts every review that the source ever had, as an upper bound for progress bars."""
    return int(conn.execute("SELECT count(*) FROM review WHERE source_id = %s", [source.id]).fetchall()[0][0])


def read_reviews(
    conn: Connection, source: Source, revision: int, *, with_extra: bool = False
) -> Iterator[pl.DataFrame]:
    """Yields reviews in insertion order, except those marked gone. `text` is null if it exceeds MAX_TEXT_BYTES.

    `with_extra` adds the column `extra`, which holds a JSON object as a string, or null.
    """
    # `+ 0` keeps the planner from scanning other sources' reviews to find this source's first.
    bounds_query = "SELECT min(id + 0), max(id + 0) FROM review WHERE source_id = %s"
    first_id, last_id = conn.execute(bounds_query, [source.id]).fetchall()[0]
    parameters = {"source": source.id, "revision": revision, "first": first_id or 0, "last": last_id or 0}
    query = _REVIEWS.format(extra=", d.extra" if with_extra else "")
    columns = _REVIEW_COLUMNS | ({"extra": pl.String} if with_extra else {})
    for batch in read_batches(conn, query, parameters, columns):
        yield batch.with_columns(pl.col("date").cast(pl.Date), pl.col("time").cast(pl.Time))


def read_review_keys(conn: Connection, source: Source) -> Iterator[pl.DataFrame]:
    """The `key` and `twin` of every stored review, including those marked gone."""
    query = "SELECT key, twin FROM review WHERE source_id = %(source)s"
    return read_batches(conn, query, {"source": source.id}, {"key": pl.String, "twin": pl.Int64})


def read_items(conn: Connection, source: Source, revision: int) -> Iterator[pl.DataFrame]:
    for batch in read_batches(conn, _ITEMS, {"source": source.id, "revision": revision}, _ITEM_COLUMNS):
        yield batch.with_columns(pl.col("categories").str.json_decode(pl.List(pl.String)))


def read_authors(conn: Connection, source: Source) -> Iterator[pl.DataFrame]:
    query = "SELECT id, key FROM author WHERE source_id = %(source)s"
    return read_batches(conn, query, {"source": source.id}, {"author_id": pl.Int64, "key": pl.String})


def read_batches(
    conn: Connection, query: str, parameters: Mapping[str, int], columns: Mapping[str, Any]
) -> Iterator[pl.DataFrame]:
    rows: list[Any] = []
    byte_count = 0
    with conn.cursor() as cursor, cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv)", parameters) as copy:
        for row in copy:
            rows.append(row)
            byte_count += len(row)
            if len(rows) == BATCH_ROWS or byte_count >= BATCH_BYTES:
                yield pl.read_csv(b"".join(rows), has_header=False, schema=columns)
                rows = []
                byte_count = 0
    if rows:
        yield pl.read_csv(b"".join(rows), has_header=False, schema=columns)
