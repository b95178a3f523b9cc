"""Decides which stored review each staged row is, if any, and writes that to the temporary table `resolved`."""

from typing import Any

from psycopg import Cursor

from db.connection import Connection
from db.identical_rows import PAIR_IDENTICAL_ROWS

# Every chunk reads all the stored reviews of its keys. Above this many, deferring the batch avoids quadratic cost.
_MAX_STORED_ROWS_PER_CHUNK = 50_000

_SELECT_ONLY_EQUAL_REVIEW = """
SELECT min(r.id)
FROM (SELECT * FROM review WHERE source_id = %(source)s AND key = s.key LIMIT 2) r,
    LATERAL (SELECT * FROM review_version WHERE review_id = r.id AND superseded IS NULL OFFSET 0) v
HAVING count(*) = 1 AND bool_and(
    (r.item_id, r.author_id, r.author_name, v.digest, v.rating_max) IS NOT DISTINCT FROM (
        s.item_id, s.author_id, s.author_name, s.digest, s.rating_max)
    AND v.revision < %(revision)s AND NOT EXISTS (SELECT FROM seen_review WHERE review_id = r.id OFFSET 0)
    AND (NOT s.is_countable OR concat(s.time, ' ', s.label) = coalesce((
        SELECT concat(time, ' ', CASE WHEN r.author_id IS NULL THEN label END) FROM review_detail
        WHERE review_id = r.id AND superseded IS NULL), ' ')))
"""

# Within one key and item, a row whose content is stored is that review. Other content is an edit only if that is
# unambiguous: one review is stored, one is incoming, their authors and times don't differ, and (if the source gives no
# id) this crawl hasn't already seen the stored one. Anything else is a new review, with the next `twin` number for its
# key. `is_seen` means that an earlier chunk of this batch contained the review.
#
# An import may correct a review's author, item or scale, and its ids may be row numbers. So a row that could be a
# stored review, but doesn't equal it, is left `undecided` for `db.reconciliation`. Under a short number, equal
# texts by different authors or of different dates are different content.
#
# A row `is_countable` if it is imported and has no id. If its key is ambiguous, it is left for `db.identical_rows`.
#
# Most rows skip the comparison, which is the slow part. Their `shortcut_id` is 0 if no other row or review has their
# key, or else the id of the one review that has it and equals them.
_RESOLVE = f"""
WITH identified AS (
    SELECT n, file, key, has_id, has_short_number, is_countable, digest, rating_max, date,
        CASE WHEN is_countable THEN time END AS time, CASE WHEN is_countable AND author IS NULL THEN label END AS label,
        coalesce(known_item_id, (SELECT id FROM item WHERE source_id = %(source)s AND key = s.item)) AS item_id,
        coalesce(known_author_id, (SELECT id FROM author WHERE source_id = %(source)s AND key = s.author)) AS author_id,
        CASE WHEN author IS NULL THEN author_name END AS author_name,
        count(*) OVER (PARTITION BY key) = 1 AND NOT (has_short_number AND %(revision)s > 1) AS is_key_unique
    FROM staged s, LATERAL (
        SELECT %(is_import)s AND has_id AND key ~ '^[0-9]{{1,7}}$' AS has_short_number,
            %(is_import)s AND has_derived_key AS is_countable) id_kind
), keyed AS (
    SELECT *, CASE
        WHEN NOT is_key_unique THEN NULL
        WHEN NOT EXISTS (SELECT FROM review WHERE source_id = %(source)s AND key = s.key OFFSET 0) THEN 0
        ELSE ({_SELECT_ONLY_EQUAL_REVIEW}) END AS shortcut_id
    FROM identified s
), incoming AS (
    SELECT * FROM (
        SELECT *, row_number() OVER (
            PARTITION BY key, item_id, digest, CASE WHEN has_short_number THEN (author_id, author_name, date) END
            ORDER BY NOT is_countable, n) = 1 AS is_first
        FROM keyed WHERE shortcut_id IS NULL
    ) ranked WHERE is_first OR is_countable
), stored AS (
    SELECT r.key, a.has_short_number, v.digest, v.rating_max, d.date, d.time,
        CASE WHEN r.author_id IS NULL THEN d.label END AS label, r.item_id, r.author_id, r.author_name, r.id, r.twin,
        v.revision = %(revision)s OR EXISTS (SELECT FROM seen_review WHERE review_id = r.id OFFSET 0) AS is_seen
    FROM (SELECT DISTINCT ON (key) key, has_short_number, is_countable FROM incoming) a
    CROSS JOIN LATERAL (SELECT * FROM review WHERE source_id = %(source)s AND key = a.key OFFSET 0) r
    CROSS JOIN LATERAL (SELECT * FROM review_version WHERE review_id = r.id AND superseded IS NULL OFFSET 0) v
    LEFT JOIN LATERAL (
        SELECT * FROM review_detail
        WHERE (a.has_short_number OR a.is_countable) AND review_id = r.id AND superseded IS NULL OFFSET 0) d ON true
), both_sides AS (
    SELECT n, file, has_id, is_countable, is_first, key, has_short_number, digest, rating_max, date, time, label,
        item_id, author_id, author_name, NULL::bigint AS id, NULL::bigint AS twin, NULL::bool AS is_seen
    FROM incoming
    UNION ALL
    SELECT NULL, NULL, NULL, NULL, NULL, * FROM stored
), compared AS (
    SELECT n, file, key, has_id, has_short_number, is_countable, is_first, item_id, author_id, digest, rating_max,
        time, label, min(id) OVER content AS equal_id, bool_or(is_seen) OVER content AS repeated,
        (author_id, author_name, rating_max) IS DISTINCT FROM (
            min(author_id) FILTER (WHERE n IS NULL) OVER content,
            min(author_name) FILTER (WHERE n IS NULL) OVER content,
            min(rating_max) FILTER (WHERE n IS NULL) OVER content) AS has_correction,
        CASE WHEN count(id) OVER slot = 1 AND count(*) FILTER (WHERE is_first) OVER slot = 1
            AND NOT bool_or(is_seen) OVER slot
            AND (min(author_id) OVER slot, min(time) OVER slot) IS NOT DISTINCT FROM (
                max(author_id) OVER slot, max(time) OVER slot)
            THEN min(id) OVER slot END AS only_id,
        coalesce(max(twin) OVER same_key, -1) AS last_twin, bool_or(NOT is_seen) OVER same_key AS is_key_stored,
        (bool_or(is_countable) OVER same_key AND (
            count(n) OVER same_key > 1 OR count(id) OVER same_key > 1 OR bool_or(is_seen) OVER same_key
            OR min(time_and_label) OVER same_key <> max(time_and_label) OVER same_key)
        ) IS TRUE AS is_ambiguous
    FROM both_sides, LATERAL (SELECT concat(time, ' ', label) COLLATE "C" AS time_and_label) variant
    WINDOW same_key AS (PARTITION BY key), slot AS (PARTITION BY key, item_id), content AS (
        PARTITION BY key, item_id, digest, CASE WHEN has_short_number THEN (author_id, author_name, date) END)
), classified AS (
    SELECT *, CASE
        WHEN is_ambiguous AND is_countable AND (equal_id IS NOT NULL OR NOT is_first) THEN 'new'
        WHEN equal_id IS NOT NULL AND %(is_import)s AND has_correction THEN 'undecided'
        WHEN equal_id IS NOT NULL THEN 'unchanged'
        WHEN %(is_import)s AND has_id AND is_key_stored OR has_short_number AND %(revision)s > 1 THEN 'undecided'
        WHEN only_id IS NOT NULL AND (has_id OR NOT EXISTS (
            SELECT FROM sighting WHERE crawl_id = %(crawl)s AND review_id = only_id OFFSET 0)) THEN 'edited'
        ELSE 'new' END AS outcome
    FROM compared WHERE n IS NOT NULL AND (repeated IS NOT TRUE OR is_countable)
), numbered AS (
    SELECT n, file, key, item_id, author_id, CASE WHEN is_countable THEN digest END AS digest, time, label, rating_max,
        has_short_number, is_ambiguous, outcome, coalesce(equal_id, only_id) AS stored_id, last_twin,
        last_twin + row_number() OVER (PARTITION BY key, outcome ORDER BY n) AS twin
    FROM classified
    UNION ALL
    SELECT n, file, NULL, item_id, author_id, NULL, NULL, NULL, NULL, has_short_number, false,
        CASE shortcut_id WHEN 0 THEN 'new' ELSE 'unchanged' END, shortcut_id, NULL, 0
    FROM keyed WHERE shortcut_id IS NOT NULL
    ORDER BY n
), decided AS (
    SELECT *,
        CASE outcome WHEN 'new' THEN nextval('review_id_seq') WHEN 'undecided' THEN NULL ELSE stored_id END
            AS review_id,
        outcome IN ('edited', 'undecided') OR has_short_number AND %(revision)s > 1
            OR (SELECT count(*) FROM stored) > {_MAX_STORED_ROWS_PER_CHUNK} AS is_provisional
    FROM numbered
), ambiguous AS (
    INSERT INTO identical_row
    SELECT n, file, key, item_id, digest, time, label, rating_max, review_id, outcome, author_id, last_twin,
        is_provisional
    FROM decided WHERE is_ambiguous
)
INSERT INTO resolved
SELECT n, file, review_id, outcome, item_id, author_id, twin, has_short_number, is_provisional
FROM decided WHERE NOT is_ambiguous
"""

# Later rows can show that an edit is a new review, and all of an import's short numbers are matched together.
_DEFER_IF_PROVISIONAL = """
DELETE FROM resolved WHERE EXISTS (SELECT FROM resolved WHERE is_provisional OR %(may_be_remapped)s AND outcome = 'new')
"""


def resolve_rows(conn: Connection, parameters: dict[str, Any]) -> None:
    """Sends the statements that fill `resolved`. The items and authors of the staged rows must have been added."""
    conn.execute(_RESOLVE, parameters)
    if parameters["is_import"]:
        conn.execute(PAIR_IDENTICAL_ROWS, parameters)


def defer_provisional_rows(conn: Connection, parameters: dict[str, Any]) -> Cursor[Any]:
    """Empties `resolved` if a later chunk could change an outcome. The cursor's `rowcount` is then above 0."""
    return conn.execute(_DEFER_IF_PROVISIONAL, parameters)


def decide_remaining_rows(conn: Connection, parameters: dict[str, Any]) -> None:
    """Gives the rows of the batch's last chunk, and any deferred rows, their final outcomes."""

    def has_outcome(outcome: str) -> bool:
        return conn.execute("SELECT FROM resolved WHERE outcome = %s LIMIT 1", [outcome]).rowcount > 0

    # Only these paths need Polars, which is slow to import.
    if parameters["is_import"] and has_outcome("undecided"):
        from db.reconciliation import reconcile_rows

        reconcile_rows(conn, parameters)
    if parameters["may_be_remapped"] and has_outcome("new"):
        from db.reconciliation import reconcile_remapped_rows

        reconcile_remapped_rows(conn, parameters)
