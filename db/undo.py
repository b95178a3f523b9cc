"""Reverts a source's last import by appending the earlier state as a new revision."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass

from db import change_log, sources
from db.attribution import reattribute_reviews
from db.connection import Connection
from db.errors import StoreError
from db.models import Base
from db.sources import Source


@dataclass(frozen=True)
class ImportRevision:
    number: int
    created_at: dt.datetime


@dataclass(frozen=True)
class UndoResult:
    undone_revision: int
    revision: int
    removed: int  # reviews that the import had added or brought back
    reverted: int  # reviews of which it had stored a new version
    other_changes: int  # votes, dates, first replies, `gone` marks, item and author details


_CURRENT_BEFORE_IMPORT = "old.revision < %(undone)s AND old.superseded >= %(undone)s"
_HISTORY_COLUMNS = ("revision", "superseded")
_ADDED_VERSIONS = "SELECT review_id FROM review_version WHERE version = 1 AND revision = %(undone)s"
_LATER_CRAWLS = """
SELECT number FROM revision WHERE source_id = %(source)s AND number > %(undone)s AND cause IN ('crawl', 'reparse')
"""


def _select_changed_ids(table: str, owner: str, *checked_tables: str) -> str:
    """SQL for the ids in `owner` that the import changed in `table`, except those that a crawl has changed since."""
    crawled = "".join(
        f" EXCEPT SELECT {owner}_id FROM {checked} WHERE revision IN ({_LATER_CRAWLS})"
        for checked in (table, *checked_tables)
    )
    return f"""SELECT id FROM {owner} JOIN {table} ON {owner}_id = id
               WHERE source_id = %(source)s AND revision = %(undone)s {crawled}"""


def _build_restore_statement(table: str, owner: str) -> str:
    """SQL that closes the current rows of `table` that the import changed, and appends those from before it."""
    columns = [column.name for column in Base.metadata.tables[table].c if column.name not in _HISTORY_COLUMNS]
    restored = ["closed.version + 1" if name == "version" else f"old.{name}" for name in columns]
    # A review that the import added has no earlier state; it is marked gone instead.
    except_added = f"EXCEPT ({_ADDED_VERSIONS})" if owner == "review" else ""
    return f"""
        WITH closed AS (
            UPDATE {table} SET superseded = %(revision)s
            WHERE superseded IS NULL AND {owner}_id IN ({_select_changed_ids(table, owner)} {except_added})
            RETURNING *
        ), restored AS (
            INSERT INTO {table} (revision, {", ".join(columns)})
            SELECT %(revision)s, {", ".join(restored)}
            FROM closed JOIN {table} old ON old.{owner}_id = closed.{owner}_id AND {_CURRENT_BEFORE_IMPORT}
        )
        SELECT count(*) FROM closed"""


_FORMER_ATTRIBUTIONS = f"""
SELECT old.* FROM former_attribution old
WHERE old.superseded = %(undone)s AND review_id IN ({_select_changed_ids("review_version", "review")})
"""
_MARK_ADDED_REVIEWS_GONE = f"""
WITH added AS (
    {_ADDED_VERSIONS} INTERSECT ({_select_changed_ids("review_version", "review", "review_detail")})
), closed AS (
    UPDATE review_detail SET superseded = %(revision)s WHERE superseded IS NULL AND review_id IN (TABLE added)
)
INSERT INTO review_detail (review_id, revision, gone) SELECT review_id, %(revision)s, true FROM added
"""
_LOG_CHANGES = change_log.build_log_statement(change_log.build_logged_ids_query("revision = %(undone)s"))
_COUNT_REMOVED = """
SELECT count(*) FROM review JOIN review_detail ON review_id = id
WHERE source_id = %(source)s AND revision = %(revision)s AND gone
"""


def undo_last_import(
    conn: Connection, source: Source, confirm: Callable[[ImportRevision], None] = lambda last_import: None
) -> UndoResult:
    """Each further call reverts the import before. `confirm` may raise; it runs before the source is locked."""
    last_import = get_last_import(conn, source)
    confirm(last_import)
    with sources.open_revision(conn, source, "undo") as revision:
        if get_last_import(conn, source) != last_import:
            raise StoreError(f"another import or undo changed source {source.name!r} meanwhile: nothing was undone")
        parameters = {"source": source.id, "undone": last_import.number, "revision": revision.number}
        # Statistics are stale right after an import, and a nested loop over one would be quadratic.
        conn.execute("SET LOCAL enable_nestloop = off; SET LOCAL work_mem = '64MB'")

        def restore_rows(table: str, owner: str) -> int:
            return int(conn.execute(_build_restore_statement(table, owner), parameters).fetchall()[0][0])

        reattribute_reviews(conn, _FORMER_ATTRIBUTIONS, parameters)
        reverted_count = restore_rows("review_version", "review")
        detail_count = sum(restore_rows(f"{owner}_detail", owner) for owner in ("review", "item", "author"))
        conn.execute(_MARK_ADDED_REVIEWS_GONE, parameters)
        conn.execute(_LOG_CHANGES, parameters)
        [(removed_count,)] = conn.execute(_COUNT_REMOVED, parameters)
        sources.restore_settings(conn, source.name, last_import.number - 1)
        conn.execute("RESET enable_nestloop")
        revision.has_changes = True
    return UndoResult(last_import.number, revision.number, removed_count, reverted_count, detail_count)


def get_last_import(conn: Connection, source: Source) -> ImportRevision:
    """The newest import that no undo has reverted."""
    imports: list[ImportRevision] = []
    for number, created_at, cause in conn.execute(
        """SELECT number, created_at, cause FROM revision
           WHERE source_id = %s AND cause IN ('import', 'undo') ORDER BY number""",
        [source.id],
    ):
        if cause == "import":
            imports.append(ImportRevision(number, created_at))
        else:
            imports.pop()
    if not imports:
        raise StoreError(f"source {source.name!r} has no import left to undo")
    return imports[-1]
