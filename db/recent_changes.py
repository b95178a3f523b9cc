"""Selects the newest revisions of a source that are small enough to list, whatever the size of the earlier ones."""

import datetime as dt
from typing import NamedTuple

from db.connection import Connection
from db.review_queries import LISTED_ID
from db.sources import Source

# `cardinality` reads a whole array, so a large one is recognized by its stored size, and counts as too many ids.
_SELECT_LOG_SIZES = """
SELECT revision, CASE WHEN pg_column_size(review_ids) > 8 * %(limit)s + 24 THEN %(limit)s + 1
                      ELSE cardinality(review_ids) END
FROM change_log WHERE source_id = %(source)s AND revision <= %(until)s ORDER BY revision DESC LIMIT %(limit)s + 1
"""


class BulkRevision(NamedTuple):
    cause: str
    created_at: dt.datetime


def find_since_revision(conn: Connection, source: Source, max_review_count: int) -> int:
    """The earliest revision after which at most `max_review_count` reviews were logged as changed."""
    review_count = 0
    parameters = {"source": source.id, "until": source.revision, "limit": max_review_count}
    for revision, logged_count in conn.execute(_SELECT_LOG_SIZES, parameters):
        review_count += logged_count
        if review_count > max_review_count:
            return int(revision)
    return 0


def find_revision(conn: Connection, source: Source, number: int) -> BulkRevision | None:
    query = "SELECT cause, created_at FROM revision WHERE source_id = %s AND number = %s"
    row = conn.execute(query, [source.id, number]).fetchone()
    return BulkRevision(*row) if row else None


def get_changed_review_numbers(conn: Connection, source: Source, since_revision: int) -> dict[str, int]:
    """The store-wide number of each review that was logged after `since_revision`, by its listed id."""
    rows = conn.execute(
        f"""SELECT {LISTED_ID}, r.id FROM review r WHERE r.id = ANY (ARRAY(
                SELECT unnest(review_ids) FROM change_log
                WHERE source_id = %s AND revision > %s AND revision <= %s))""",
        [source.id, since_revision, source.revision],
    )
    return dict(rows.fetchall())
