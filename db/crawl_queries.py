"""Reads the state of each source's crawls."""

import datetime as dt
from typing import Any, NamedTuple

from db.connection import Connection
from db.sources import Source


class OpenCrawl(NamedTuple):
    created_at: dt.datetime
    new_only: bool
    visited_count: int


def find_open_crawl(conn: Connection, source: Source) -> OpenCrawl | None:
    row = conn.execute(
        """SELECT created_at, new_only, (SELECT count(*) FROM page WHERE crawl_id = crawl.id AND state <> 'pending')
           FROM crawl WHERE source_id = %s AND finished_at IS NULL""",
        [source.id],
    ).fetchone()
    return OpenCrawl(*row) if row else None


def find_last_report(conn: Connection, source_name: str) -> dict[str, Any] | None:
    """The report of the source's last finished crawl."""
    row = conn.execute(
        """SELECT report FROM crawl JOIN source ON source.id = source_id
           WHERE name = %s AND finished_at IS NOT NULL ORDER BY crawl.id DESC LIMIT 1""",
        [source_name],
    ).fetchone()
    return row[0] if row else None
