"""Stores reviews. Nothing is overwritten: every change appends a row under the source's next revision."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from psycopg import Cursor

from db import change_log, mass_loss, resolution, sources, staging
from db.connection import Connection
from db.key_ids import KeyIds
from db.sources import Source
from db.tombstones import Tombstones

Cause = Literal["crawl", "import", "reparse"]


@dataclass
class StoreResult:
    new: int = 0
    edited: int = 0
    unchanged: int = 0
    repeated: int = 0  # rows that repeat an id, or a review of an earlier file or of the same crawl batch
    erased: int = 0  # skipped, because their author was erased
    other_changes: int = field(default=0, compare=False)  # votes, dates, item and author details

    def __add__(self, other: StoreResult) -> StoreResult:
        names = [counter.name for counter in fields(StoreResult)]
        return StoreResult(*(getattr(self, name) + getattr(other, name) for name in names))


@dataclass
class SnapshotResult(StoreResult):
    gone: int = 0  # current reviews that the snapshot lacks


# Lookups in the large tables are LATERAL, with OFFSET 0 as an optimization fence, and sequential scans are off. The
# cost is then proportional to the batch and not to the store, even when the tables' statistics are stale.
_CONFIGURE_PLANNER = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL work_mem = '64MB'"

_ADD_DESCRIBED_ITEMS = """
INSERT INTO item (source_id, key)
SELECT %(source)s, s.id FROM staged_item s
WHERE NOT EXISTS (SELECT FROM item WHERE source_id = %(source)s AND key = s.id OFFSET 0) ORDER BY s.id
"""

_STORED_DETAILS = "SELECT FROM review_detail d WHERE d.review_id = resolved.review_id AND superseded IS NULL"

_MARK_REPLACED_DETAILS_EDITED = f"""
UPDATE resolved SET outcome = 'edited' FROM staged s
WHERE s.n = resolved.n AND outcome = 'unchanged' AND (s.label IS NOT NULL OR s.reply IS NOT NULL)
    AND EXISTS ({_STORED_DETAILS} AND (d.label <> s.label OR d.reply <> s.reply) OFFSET 0)
"""

_LOG_CHANGES = change_log.build_log_statement(
    f"SELECT review_id FROM resolved WHERE outcome <> 'unchanged' OR EXISTS ({_STORED_DETAILS} AND gone OFFSET 0)"
)
_LOG_FIRST_REPLIES = change_log.build_log_statement(f"""
SELECT review_id FROM resolved JOIN staged s USING (n)
WHERE outcome = 'unchanged' AND s.reply IS NOT NULL AND NOT EXISTS ({_STORED_DETAILS} AND d.reply IS NOT NULL OFFSET 0)
""")

# To the user of an import, a gone review that comes back is new.
_COUNT_OUTCOMES = f"""
SELECT CASE WHEN %(is_import)s AND outcome <> 'new' AND EXISTS ({_STORED_DETAILS} AND gone OFFSET 0)
    THEN 'new' ELSE outcome END, count(*)
FROM resolved GROUP BY 1
"""

_NAMED_AUTHORS = """
SELECT n, author, author_name, author_extra FROM staged
WHERE author IS NOT NULL AND (author_name IS NOT NULL OR author_extra IS NOT NULL)
"""
_RECORD_SEEN = (
    """INSERT INTO seen_review SELECT review_id, max(file) FROM resolved WHERE outcome <> 'new' GROUP BY 1
       ON CONFLICT (review_id) DO UPDATE SET file = excluded.file""",
    "INSERT INTO file_start SELECT file, min(review_id) FROM resolved WHERE outcome = 'new' GROUP BY 1",
    f"INSERT INTO seen_author {_NAMED_AUTHORS}",
)
_CLEAR_SEEN = "TRUNCATE seen_review, seen_author, file_start, found_item, found_author"
_HAS_IMPORT_BEFORE_INFERENCE = """
SELECT FROM revision WHERE source_id = %s AND cause = 'import' AND predates_inference LIMIT 1
"""

_ADD_VERSIONS = """
WITH added AS (
    INSERT INTO review (id, source_id, item_id, author_id, key, twin, author_name)
    SELECT review_id, %(source)s, item_id, author_id, key, twin, CASE WHEN author_id IS NULL THEN author_name END
    FROM resolved JOIN staged USING (n) WHERE outcome = 'new' ORDER BY key
), closed AS (
    UPDATE review_version SET superseded = %(revision)s
    WHERE review_id = ANY (ARRAY(SELECT review_id FROM resolved WHERE outcome = 'edited')) AND superseded IS NULL
)
INSERT INTO review_version (review_id, revision, version, rating, rating_max, digest, repair, title, text)
SELECT review_id, %(revision)s,
    CASE outcome WHEN 'new' THEN 1 ELSE (
        SELECT max(version) + 1 FROM review_version WHERE review_id = resolved.review_id) END,
    rating, rating_max, digest, %(repair)s, title, text
FROM resolved JOIN staged USING (n) WHERE outcome <> 'unchanged'
"""

_RECORD_SIGHTINGS = "INSERT INTO sighting SELECT %(crawl)s, review_id FROM resolved ON CONFLICT DO NOTHING"

_SET_SOURCE_SCALE = """
UPDATE source SET rating_max = first.rating_max
FROM (SELECT rating_max FROM staged WHERE rating_max IS NOT NULL LIMIT 1) first
WHERE id = %(source)s AND source.rating_max IS NULL
"""


def _build_append_statement(
    table: str, incoming_query: str, *coalesced_columns: str, may_exist: str = "true", **expressions: str
) -> str:
    """Returns SQL that appends a row to `table` wherever `incoming_query` changes the current one.

    In `expressions`, `new` is the incoming row, which has an `id`, and `old` is the current row.
    """
    id_column = table.removesuffix("_detail") + "_id"
    expressions |= {column: f"coalesce(new.{column}, old.{column})" for column in coalesced_columns}
    expressions |= {"extra": "coalesce(old.extra || new.extra, new.extra, old.extra)"}
    columns = ", ".join(expressions)
    selected = ", ".join(f"{expression} AS {column}" for column, expression in expressions.items())
    new_values = ", ".join(expressions.values())
    old_values = ", ".join(f"old.{column}" for column in expressions)
    return f"""
        WITH changed AS (
            SELECT new.id, old.revision, {selected}
            FROM ({incoming_query}) new LEFT JOIN LATERAL (
                SELECT * FROM {table} WHERE {may_exist} AND {id_column} = new.id AND superseded IS NULL OFFSET 0
            ) old ON true
            WHERE ({new_values}) IS DISTINCT FROM ({old_values})
        ), closed AS (
            UPDATE {table} SET superseded = %(revision)s
            WHERE {id_column} = ANY (ARRAY(SELECT id FROM changed WHERE revision IS NOT NULL)) AND superseded IS NULL
        )
        INSERT INTO {table} ({id_column}, revision, {columns}) SELECT id, %(revision)s, {columns} FROM changed"""


_REVIEW_DETAILS = ("helpful_yes", "helpful_all", "split", "url", "time", "verified", "label", "reply")
_OWNER_DETAILS = (
    _build_append_statement(
        "item_detail",
        """SELECT (SELECT id FROM item WHERE source_id = %(source)s AND key = s.id) AS id,
               title, categories, description, url, extra FROM staged_item s""",
        *("title", "categories", "description", "url"),
    ),
    _build_append_statement(
        "author_detail",
        f"""SELECT DISTINCT ON (author) (SELECT id FROM author WHERE source_id = %(source)s AND key = s.author) AS id,
               author_name AS name, author_extra AS extra
           FROM ({_NAMED_AUTHORS} UNION ALL TABLE seen_author) s
           ORDER BY author, n DESC""",
        "name",
    ),
)
_ADD_DETAILS = _build_append_statement(
    "review_detail",
    "SELECT review_id AS id, outcome, s.* FROM resolved JOIN staged s USING (n)",
    *_REVIEW_DETAILS,
    may_exist="new.outcome <> 'new'",
    date="CASE WHEN new.date_is_rough THEN coalesce(old.date, new.date) ELSE coalesce(new.date, old.date) END",
    # An archived page is no evidence of the site's current state, so a reparse never clears `gone`.
    gone="CASE WHEN old.gone THEN %(repair)s ELSE old.gone END",
)

_MARK_GONE = _build_append_statement(
    "review_detail",
    "SELECT unnest(%(reviews)s::bigint[]) AS id, NULL::jsonb AS extra",
    gone="true",
    **{column: f"old.{column}" for column in (*_REVIEW_DETAILS, "date")},
)
_LOG_GONE = change_log.build_log_statement("""
SELECT review_id FROM unnest(%(reviews)s::bigint[]) marked (review_id)
WHERE EXISTS (SELECT FROM review_detail WHERE review_id = marked.review_id AND revision = %(revision)s OFFSET 0)
""")

_SELECT_ITEM_LOSSES = """
SELECT (SELECT key FROM item WHERE id = item_id), count(*) FILTER (WHERE is_in_batch),
    coalesce(array_agg(id) FILTER (WHERE NOT is_in_batch), '{}')
FROM (
    SELECT id, item_id, EXISTS (SELECT FROM seen_review WHERE review_id = id OFFSET 0) AS is_in_batch
    FROM review WHERE source_id = %(source)s
        AND EXISTS (SELECT FROM review_version WHERE review_id = id AND revision < %(revision)s OFFSET 0)
        AND NOT EXISTS (SELECT FROM review_detail WHERE review_id = id AND superseded IS NULL AND gone OFFSET 0)
    OFFSET 0
) earlier GROUP BY item_id
"""


def store_records(
    conn: Connection,
    source: Source,
    records: Iterable[staging.Record],
    *,
    cause: Cause = "import",
    crawl_id: int | None = None,
) -> StoreResult:
    """Streams `records` into the store in one transaction. Storing the same records again changes nothing.

    Postgres writes each chunk while Python encodes the next, and the result is independent of the chunk size. From
    the first chunk with a provisional outcome, the remaining chunks are staged and then written together.
    """
    with _open_batch(conn, source, cause, crawl_id) as (revision, parameters):
        result = _store_chunks(conn, source, records, parameters)
        revision.has_changes = bool(result.new or result.edited or result.other_changes)
    return result


def store_snapshot(
    conn: Connection, source: Source, records: Iterable[staging.Record], *, accept_changes: bool = False
) -> SnapshotResult:
    """Imports `records` as the whole of the source: in the same revision, its other reviews are marked as gone.

    If suspiciously many would be, it stores nothing and raises `MassLossError`, unless `accept_changes` is set.
    """
    with _open_batch(conn, source, "import", None) as (revision, parameters):
        result = _store_chunks(conn, source, records, parameters, keep_seen_reviews=True)
        losses = [mass_loss.ItemLoss(*row) for row in conn.execute(_SELECT_ITEM_LOSSES, parameters)]
        conn.execute(_CLEAR_SEEN)
        if not accept_changes:
            mass_loss.check_snapshot_loss(losses)
        missing_ids = [review_id for item in losses for review_id in item.missing_ids]
        gone_count = _append_gone_rows(conn, source, revision, missing_ids)
        revision.has_changes = bool(result.new or result.edited or result.other_changes or gone_count)
    return SnapshotResult(**asdict(result), gone=gone_count)


@contextmanager
def _open_batch(
    conn: Connection, source: Source, cause: Cause, crawl_id: int | None
) -> Iterator[tuple[sources.Revision, dict[str, Any]]]:
    """Opens the source's next revision, and yields it with the parameters of the batch's statements."""
    with sources.open_revision(conn, source, cause) as revision:
        is_import = cause == "import"
        parameters = {
            "source": source.id,
            "revision": revision.number,
            "crawl": crawl_id,
            "repair": cause == "reparse",
            "is_import": is_import,
            "may_be_remapped": is_import and conn.execute(_HAS_IMPORT_BEFORE_INFERENCE, [source.id]).rowcount > 0,
        }
        staging.prepare_tables(conn)
        conn.execute(_CONFIGURE_PLANNER)
        yield revision, parameters
        conn.execute("RESET enable_seqscan; RESET enable_bitmapscan")


def _store_chunks(
    conn: Connection,
    source: Source,
    records: Iterable[staging.Record],
    parameters: dict[str, Any],
    *,
    keep_seen_reviews: bool = False,
) -> StoreResult:
    """With `keep_seen_reviews`, `seen_review` finally lists every earlier review that the batch contains."""
    items = KeyIds(conn, source.id, "item")
    authors = KeyIds(conn, source.id, "author")
    chunks = staging.iter_chunks(conn, records, Tombstones(conn, source.name), items.ids_by_key, authors.ids_by_key)

    def resolve_rows(*, is_last: bool) -> Cursor[Any]:
        """Returns the cursor that counts new items."""
        new_items = items.add_staged_keys(is_last=is_last)
        authors.add_staged_keys(is_last=is_last)
        resolution.resolve_rows(conn, parameters)
        return new_items

    result = StoreResult()
    staged_count = 0
    is_deferred = False
    has_several_chunks = False
    has_reply_or_label = False
    chunk: staging.Chunk | None = next(chunks)
    while chunk:
        staging.stage_chunk(conn, chunk)
        staged_count += chunk.row_count
        result.erased += chunk.erased_count
        is_last = chunk.is_last
        has_several_chunks |= not is_last
        has_reply_or_label |= chunk.has_reply_or_label
        if is_deferred and not is_last:
            chunk = next(chunks)
            continue
        if is_last:
            new_items = resolve_rows(is_last=True)
            resolution.decide_remaining_rows(conn, parameters)
        with conn.pipeline():
            if not is_last:
                new_items = resolve_rows(is_last=False)
                deferred_rows = resolution.defer_provisional_rows(conn, parameters)
            if keep_seen_reviews or not is_last:
                for statement in _RECORD_SEEN:
                    conn.execute(statement)
            outcomes, changes = _write_resolved_rows(
                conn, source, parameters, is_last=is_last, has_reply_or_label=has_reply_or_label
            )
            chunk = next(chunks, None)
        result.other_changes += new_items.fetchall()[0][0] + sum(cursor.rowcount for cursor in changes)
        if not is_last and deferred_rows.rowcount:
            is_deferred = True
            continue
        outcome_counts = dict(outcomes.fetchall())
        result += StoreResult(**outcome_counts, repeated=staged_count - sum(outcome_counts.values()))
        staged_count = 0
        if not is_last:
            items.cache_found_ids()
            authors.cache_found_ids()
            conn.execute("TRUNCATE staged, resolved, identical_row, found_item, found_author")
    if has_several_chunks and not keep_seen_reviews:
        conn.execute(_CLEAR_SEEN)
    return result


def _write_resolved_rows(
    conn: Connection, source: Source, parameters: dict[str, Any], *, is_last: bool, has_reply_or_label: bool
) -> tuple[Cursor[Any], list[Cursor[Any]]]:
    """Sends the statements that store `resolved`. Returns the cursors that count outcomes and other changes."""
    if parameters["is_import"]:
        conn.execute("DELETE FROM resolved WHERE outcome = 'repeated'")
    conn.execute("ANALYZE resolved (n, outcome), staged (n)")
    if has_reply_or_label:
        conn.execute(_MARK_REPLACED_DETAILS_EDITED)
        conn.execute(_LOG_FIRST_REPLIES, parameters)
    counts = conn.execute(_COUNT_OUTCOMES, parameters)
    conn.execute(_LOG_CHANGES, parameters)
    conn.execute(_ADD_VERSIONS, parameters)
    changes = [conn.execute(_ADD_DETAILS, parameters)]
    if is_last:
        statements = (_ADD_DESCRIBED_ITEMS, *_OWNER_DETAILS)
        changes += [conn.execute(statement, parameters) for statement in statements]
    if parameters["crawl"] is not None:
        conn.execute(_RECORD_SIGHTINGS, parameters)
    if source.rating_max is None:
        conn.execute(_SET_SOURCE_SCALE, parameters)
    return counts, changes


def mark_gone(conn: Connection, source: Source, review_ids: list[int]) -> int:
    """Records that the source has deleted these reviews. Returns how many were not already marked gone."""
    with sources.open_revision(conn, source, "crawl") as revision:
        gone_count = _append_gone_rows(conn, source, revision, review_ids)
        revision.has_changes = gone_count > 0
    return gone_count


def _append_gone_rows(conn: Connection, source: Source, revision: sources.Revision, review_ids: list[int]) -> int:
    parameters = {"source": source.id, "revision": revision.number, "reviews": review_ids}
    gone_count = conn.execute(_MARK_GONE, parameters).rowcount
    conn.execute(_LOG_GONE, parameters)
    return gone_count
