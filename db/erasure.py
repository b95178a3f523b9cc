"""Deletes an author from the store. No other operation removes a single review from the history."""

import datetime as dt
from collections.abc import Iterator
from typing import NamedTuple

from db.connection import Connection
from db.sources import Source


class AuthoredReview(NamedTuple):
    id: int
    key: str
    twin: int


_AUTHOR_ID = "(SELECT id FROM author WHERE source_id = %(source)s AND key = %(author)s)"
_IS_FORMER_AUTHOR = f"""(f.author_id = {_AUTHOR_ID} OR f.author_name = %(author)s)
    AND EXISTS (SELECT FROM review WHERE id = f.review_id AND source_id = %(source)s)"""


def find_author_reviews(conn: Connection, source: Source, author: str) -> list[AuthoredReview]:
    """Includes reviews marked gone. `author` is the source's id for the author, or their name if it has none."""
    rows = conn.execute(
        f"""SELECT id, key, twin FROM review
            WHERE source_id = %(source)s AND (author_id = {_AUTHOR_ID} OR author_name = %(author)s)""",
        {"source": source.id, "author": author},
    )
    return [AuthoredReview(*row) for row in rows]


def is_former_author(conn: Connection, source: Source, author: str) -> bool:
    """Whether a review was attributed to `author` before a correction."""
    query = f"SELECT FROM former_attribution f WHERE {_IS_FORMER_AUTHOR} LIMIT 1"
    return conn.execute(query, {"source": source.id, "author": author}).rowcount > 0


def find_author_ids(conn: Connection, source: Source, name: str) -> list[str]:
    """Returns the ids of the authors who have ever had the display name `name`."""
    rows = conn.execute(
        """SELECT DISTINCT key FROM author JOIN author_detail ON author_id = id
           WHERE source_id = %s AND name = %s ORDER BY key""",
        [source.id, name],
    )
    return [key for (key,) in rows]


def iter_author_signatures(conn: Connection, source: Source) -> Iterator[str]:
    """Every id or name under which the source's reviews, their history or its archived pages have an author."""
    query = """
        SELECT key FROM author WHERE source_id = %(source)s
        UNION SELECT author_name FROM review WHERE source_id = %(source)s
        UNION SELECT f.author_name FROM former_attribution f JOIN review ON id = review_id WHERE source_id = %(source)s
        UNION SELECT unnest(authors) FROM archive WHERE source_id = %(source)s"""
    with conn.transaction(), conn.cursor("signatures") as cursor:
        cursor.itersize = 10_000
        yield from (signature for (signature,) in cursor.execute(query, {"source": source.id}) if signature)


def find_first_review(conn: Connection, source: Source, author: str) -> tuple[dt.datetime, int] | None:
    """The source's creation time, and the id of the first review that has always been attributed to `author`."""
    return conn.execute(
        f"""SELECT (SELECT created_at FROM source WHERE id = %(source)s), id FROM review
            WHERE source_id = %(source)s AND (author_id = {_AUTHOR_ID} OR author_name = %(author)s)
                AND NOT EXISTS (SELECT FROM former_attribution WHERE review_id = id)
            ORDER BY id + 0 LIMIT 1""",
        {"source": source.id, "author": author},
    ).fetchone()


def find_review_author(conn: Connection, source_created_at: dt.datetime, review_id: int) -> str | None:
    """The inverse of `find_first_review`. The creation time distinguishes the source from those of other stores."""
    row = conn.execute(
        """SELECT coalesce(a.key, r.author_name)
           FROM review r JOIN source s ON s.id = r.source_id LEFT JOIN author a ON a.id = r.author_id
           WHERE r.id = %s AND s.created_at = %s""",
        [review_id, source_created_at],
    ).fetchone()
    return row[0] if row else None


def delete_author_reviews(conn: Connection, source: Source, author: str, reviews: list[AuthoredReview]) -> None:
    """Call it inside `sources.open_revision`, so that no review by `author` is stored concurrently."""
    parameters = {"source": source.id, "author": author, "reviews": [review.id for review in reviews]}
    for table in ("review_version", "review_detail", "former_attribution", "sighting", "search_entry"):
        conn.execute(f"DELETE FROM {table} WHERE review_id = ANY (%(reviews)s::bigint[])", parameters)
    conn.execute("DELETE FROM review WHERE id = ANY (%(reviews)s::bigint[])", parameters)
    conn.execute(
        f"UPDATE former_attribution f SET author_id = NULL, author_name = NULL WHERE {_IS_FORMER_AUTHOR}", parameters
    )
    conn.execute("DELETE FROM import_fingerprint WHERE source_id = %(source)s", parameters)  # reports quote rows
    conn.execute(f"DELETE FROM author_detail WHERE author_id = {_AUTHOR_ID}", parameters)
    conn.execute(f"DELETE FROM author WHERE id = {_AUTHOR_ID}", parameters)
