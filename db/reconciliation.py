"""Matches the staged rows that `db.resolution` can't decide in SQL, and applies the matches to `resolved`."""

from typing import Any

import polars as pl

from db.attribution import reattribute_reviews
from db.connection import Connection
from db.remapped_matching import match_remapped_reviews
from db.review_matching import match_reviews
from db.snapshot import read_batches

_COMPARED_COLUMNS = {
    "review_id": pl.Int64,
    "key": pl.String,
    "item_id": pl.Int64,
    "author_id": pl.Int64,
    "author_name": pl.String,
    "digest": pl.String,
    "rating_max": pl.Float64,
    "date": pl.String,
}

_ROWS = """
SELECT review_id, key, item_id, author_id, CASE WHEN author_id IS NULL THEN author_name END, digest, rating_max, date,
    n, (outcome = 'undecided')::text, has_short_number::text, length(text)
FROM resolved JOIN staged USING (n) WHERE outcome <> 'repeated' ORDER BY n
"""
_ROW_COLUMNS = _COMPARED_COLUMNS | {
    "n": pl.Int64,
    "is_undecided": pl.Boolean,
    "has_short_number": pl.Boolean,
    "text_length": pl.Int64,
}

# A row number may have changed, so every review of its item is a candidate.
_STORED = """
WITH candidate AS (
    SELECT r.*
    FROM (SELECT DISTINCT key FROM resolved JOIN staged USING (n) WHERE is_provisional) a,
        LATERAL (SELECT * FROM review WHERE source_id = %(source)s AND key = a.key OFFSET 0) r
    UNION
    SELECT r.*
    FROM (SELECT DISTINCT item_id FROM resolved WHERE has_short_number AND outcome = 'undecided') a,
        LATERAL (SELECT * FROM review WHERE item_id = a.item_id OFFSET 0) r
)
SELECT r.id, r.key, r.item_id, r.author_id, r.author_name, v.digest, v.rating_max, d.date,
    (d.gone IS TRUE AND EXISTS (
        SELECT FROM revision WHERE source_id = %(source)s AND number = d.revision AND cause = 'undo' OFFSET 0))::text
FROM candidate r
CROSS JOIN LATERAL (SELECT * FROM review_version WHERE review_id = r.id AND superseded IS NULL OFFSET 0) v
LEFT JOIN LATERAL (SELECT * FROM review_detail WHERE review_id = r.id AND superseded IS NULL OFFSET 0) d ON true
WHERE v.revision < %(revision)s AND NOT EXISTS (SELECT FROM seen_review WHERE review_id = r.id OFFSET 0)
"""
_STORED_COLUMNS = _COMPARED_COLUMNS | {"is_undone": pl.Boolean}

_TEXT_COLUMNS = r"""
    encode(sha256(convert_to(text, 'UTF8')), 'base64'),
    encode(sha256(convert_to(rtrim(split_part(text, E'\n', 1), E'\r '), 'UTF8')), 'base64'), length(text)"""
_REMAPPED_COLUMNS = _COMPARED_COLUMNS | {
    "text": pl.String,
    "first_line": pl.String,
    "text_length": pl.Int64,
    "rating": pl.Float64,
    "time": pl.String,
}
_NEW_ROWS = f"""
SELECT review_id, key, item_id, author_id, CASE WHEN author_id IS NULL THEN author_name END, digest, rating_max, date,
    {_TEXT_COLUMNS}, rating, time, n, staged.file, has_id::text
FROM resolved JOIN staged USING (n) WHERE outcome = 'new' ORDER BY n
"""
_NEW_ROW_COLUMNS = _REMAPPED_COLUMNS | {"n": pl.Int64, "file": pl.Int64, "has_id": pl.Boolean}
_STORED_BEFORE_INFERENCE = f"""
SELECT r.id, r.key, r.item_id, r.author_id, r.author_name, v.digest, v.rating_max, d.date,
    {_TEXT_COLUMNS}, v.rating, d.time
FROM (
    SELECT unnest(review_ids) AS id FROM change_log WHERE source_id = %(source)s AND revision IN (
        SELECT number FROM revision WHERE source_id = %(source)s AND cause = 'import' AND predates_inference)
    EXCEPT SELECT review_id FROM seen_review EXCEPT SELECT review_id FROM resolved
) unmatched
CROSS JOIN LATERAL (SELECT * FROM review WHERE id = unmatched.id OFFSET 0) r
CROSS JOIN LATERAL (SELECT * FROM review_version WHERE review_id = r.id AND superseded IS NULL OFFSET 0) v
LEFT JOIN LATERAL (SELECT * FROM review_detail WHERE review_id = r.id AND superseded IS NULL OFFSET 0) d ON true
"""

_CREATE_MATCHED = """
CREATE TEMP TABLE matched (
    n bigint, review_id bigint, outcome text, item_id bigint, author_id bigint, author_name text
)
"""
# Every new row is numbered again, so that review ids follow file order.
_APPLY_MATCHES = """
WITH new_row AS (
    SELECT n, key, row_number() OVER (PARTITION BY key ORDER BY n) AS occurrence
    FROM resolved r JOIN staged USING (n) LEFT JOIN matched m USING (n)
    WHERE r.outcome IN ('new', 'undecided') AND m.n IS NULL ORDER BY n
), decided AS (
    SELECT n, nextval('review_id_seq') AS review_id, 'new' AS outcome, occurrence + (
        SELECT coalesce(max(twin), -1) FROM review WHERE source_id = %(source)s AND key = new_row.key) AS twin
    FROM new_row
    UNION ALL
    SELECT n, review_id, outcome, NULL FROM matched
)
UPDATE resolved SET review_id = decided.review_id, outcome = decided.outcome, twin = decided.twin
FROM decided WHERE resolved.n = decided.n
"""


def reconcile_rows(conn: Connection, parameters: dict[str, Any]) -> None:
    """Gives each undecided row of `resolved` its outcome. `parameters` has the `source` id and the new `revision`."""
    conn.execute("ANALYZE resolved, staged (n)")
    rows = _read_frame(conn, _ROWS, parameters, _ROW_COLUMNS)
    stored = _read_frame(conn, _STORED, parameters, _STORED_COLUMNS)
    _apply_matches(conn, match_reviews(rows, stored), parameters)


def reconcile_remapped_rows(conn: Connection, parameters: dict[str, Any]) -> None:
    """Finds the new rows of `resolved` that derlem 0.1 stored under another identity."""
    conn.execute("ANALYZE resolved, staged (n)")
    rows = _read_frame(conn, _NEW_ROWS, parameters, _NEW_ROW_COLUMNS)
    stored = _read_frame(conn, _STORED_BEFORE_INFERENCE, parameters, _REMAPPED_COLUMNS)
    matches = match_remapped_reviews(rows, stored)
    if not matches.is_empty():
        _apply_matches(conn, matches, parameters)


def _read_frame(conn: Connection, query: str, parameters: dict[str, Any], columns: dict[str, Any]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=columns), *read_batches(conn, query, parameters, columns)])


def _apply_matches(conn: Connection, matches: pl.DataFrame, parameters: dict[str, Any]) -> None:
    conn.execute(_CREATE_MATCHED)
    with conn.cursor().copy("COPY matched FROM STDIN (FORMAT csv)") as copy:
        for batch in matches.iter_slices():
            copy.write(batch.write_csv(include_header=False, quote_style="non_numeric"))
    conn.execute("ANALYZE matched")
    conn.execute(_APPLY_MATCHES, parameters)
    reattribute_reviews(conn, "SELECT * FROM matched WHERE outcome = 'edited'", parameters)
    conn.execute("DROP TABLE matched")
