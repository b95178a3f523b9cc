"""Full-text search by word prefix, ignoring case and Turkish diacritics."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

from db import review_queries
from db.connection import Connection
from db.sanitization import sanitize_value
from turkish.casing import lower_dotted
from turkish.letters import fold_letters

_MAX_QUERY_WORDS = 12
_WORD = re.compile(r"[^\W_]{1,40}")
_MAX_INDEXED_LENGTH = 60_000  # characters of a review; a tsvector holds a megabyte
_RECENT_ENTRY_COUNT = 10_000  # entries that are scanned before the GIN index is used

_SELECT_TEXTS = """
SELECT r.id, v.rating, left(concat(v.title, ' ', v.text), %(size)s)
FROM review r, LATERAL (SELECT * FROM review_version WHERE review_id = r.id AND superseded IS NULL OFFSET 0) v
WHERE r.source_id = %(source)s AND {condition} ORDER BY r.id LIMIT {limit}
"""
_SELECT_NEW = _SELECT_TEXTS.format(condition="r.id > %(after)s", limit="%(limit)s")
_SELECT_EDITED = _SELECT_TEXTS.format(
    condition="""r.id <= %(after)s AND r.id = ANY (ARRAY(
        SELECT review_id FROM review_version WHERE version > 1 AND revision > %(revision)s))""",
    limit="ALL",
)
_SELECT_STALE_SOURCES = """
SELECT s.id FROM source s LEFT JOIN search_progress p ON p.source_id = s.id WHERE s.revision > coalesce(p.revision, 0)
"""
_MATCHES_TERMS = "EXISTS (SELECT FROM search_entry WHERE review_id = id AND words @@ %(terms)s::tsquery OFFSET 0)"
_FILTER_CLAUSES = {
    "item": """item_id = ANY (ARRAY(
        SELECT id FROM item WHERE key = %(item)s UNION SELECT item_id FROM item_detail WHERE title = %(item)s))""",
    "author": """author_id = ANY (ARRAY(
        SELECT author.id FROM source JOIN author ON source_id = source.id AND key = %(author)s))""",
    "edited": "id = ANY (ARRAY(SELECT review_id FROM review_version WHERE version > 1))",
}


def tokenize_text(text: str) -> list[str]:
    """The stored index holds these tokens, so changing them requires rebuilding it."""
    lowered = lower_dotted(unicodedata.normalize("NFC", text)).replace("\u0307", "")
    return _WORD.findall(fold_letters(lowered))


def is_index_current(conn: Connection) -> bool:
    return not conn.execute(_SELECT_STALE_SOURCES).fetchone()


def update_index(conn: Connection, limit: int = 5000) -> int:
    """Indexes up to `limit` new reviews of each unlocked source, then its edited ones. Returns the review count."""
    indexed_count = 0
    for (source_id,) in conn.execute(_SELECT_STALE_SOURCES).fetchall():
        with conn.transaction():
            # Writers take the same lock, so no id is skipped and no erased review gets an entry.
            lock_query = "SELECT revision FROM source WHERE id = %s FOR NO KEY UPDATE SKIP LOCKED"
            if row := conn.execute(lock_query, [source_id]).fetchone():
                indexed_count += _index_source(conn, source_id, row[0], limit)
    return indexed_count


def _index_source(conn: Connection, source_id: int, current_revision: int, limit: int) -> int:
    progress = conn.execute(
        "SELECT review_id, revision FROM search_progress WHERE source_id = %s", [source_id]
    ).fetchone()
    last_review_id, revision = progress or (0, 0)
    parameters = {
        "source": source_id,
        "after": last_review_id,
        "revision": revision,
        "limit": limit,
        "size": _MAX_INDEXED_LENGTH,
    }
    rows = conn.execute(_SELECT_NEW, parameters).fetchall()
    if rows:
        last_review_id = rows[-1][0]
    if len(rows) < limit:
        edited = conn.execute(_SELECT_EDITED, parameters).fetchall()
        revision = current_revision
        conn.execute("DELETE FROM search_entry WHERE review_id = ANY (%s::bigint[])", [[row[0] for row in edited]])
        rows += edited
    with conn.cursor().copy("COPY search_entry (review_id, words) FROM STDIN") as copy:
        # The source and the rating are indexed as words too, so that the index alone answers a filtered search.
        lines = (
            f"{review_id}\t={source_id} @{rating} {' '.join(set(tokenize_text(text)))}\n"
            for review_id, rating, text in rows
        )
        copy.write("".join(lines))
    conn.execute(
        """INSERT INTO search_progress VALUES (%s, %s, %s)
           ON CONFLICT (source_id) DO UPDATE SET review_id = excluded.review_id, revision = excluded.revision""",
        [source_id, last_review_id, revision],
    )
    return len(rows)


@dataclass(frozen=True)
class Query:
    text: str = ""
    source_id: int | None = None
    rating: float | None = None
    item: str | None = None
    author: str | None = None
    edited: bool = False


def search_reviews(conn: Connection, query: Query, before: int | None, limit: int) -> list[dict[str, Any]]:
    """Returns up to `limit` matches whose `number` is below `before`, newest first."""
    words = tokenize_text(query.text)[:_MAX_QUERY_WORDS]
    if query.text.strip() and not words:
        return []
    terms = [f"'{word}':*" if len(word) > 2 else f"'{word}'" for word in words]
    if query.rating is not None:
        terms.append(f"'@{float(query.rating)}'")
    if terms and query.source_id:
        terms.append(f"'={query.source_id}'")
    filters = [clause for name, clause in _FILTER_CLAUSES.items() if getattr(query, name)]
    parameters = vars(sanitize_value(query)) | {"terms": " & ".join(terms), "before": before or 2**62, "limit": limit}
    numbers = _search_index(conn, parameters) if terms and not filters else _scan_reviews(conn, filters, parameters)
    return review_queries.get_reviews_by_number(conn, numbers)[::-1]


def _scan_reviews(conn: Connection, filters: list[str], parameters: dict[str, Any]) -> list[int]:
    """Selects reviews by `filters`, then checks each one's index entry if there are search terms."""
    conditions = ["id < %(before)s", *filters]
    if parameters["source_id"]:
        conditions.append("source_id = %(source_id)s")
    # `id + 0` keeps the planner from scanning the whole primary key backwards for a few matches.
    sort_key = "id + 0" if filters else "id"
    rows = conn.execute(
        f"""SELECT id FROM (SELECT id FROM review WHERE {" AND ".join(conditions)} ORDER BY {sort_key} DESC) r
            WHERE {_MATCHES_TERMS if parameters["terms"] else "true"} LIMIT %(limit)s""",
        parameters,
    )
    return [number for (number,) in rows]


def _search_index(conn: Connection, parameters: dict[str, Any]) -> list[int]:
    """Scans the newest entries first. A common word matches there quickly, where the index would list a million."""
    recent_query = f"""SELECT review_id FROM (
        SELECT * FROM search_entry WHERE review_id < %(before)s ORDER BY review_id DESC LIMIT {_RECENT_ENTRY_COUNT}
    ) e WHERE words @@ %(terms)s::tsquery LIMIT %(limit)s"""
    rows = conn.execute(recent_query, parameters).fetchall()
    if len(rows) < parameters["limit"]:
        with conn.transaction():
            conn.execute("SET LOCAL enable_seqscan = off; SET LOCAL work_mem = '64MB'")
            rows = conn.execute(
                """SELECT review_id FROM search_entry WHERE words @@ %(terms)s::tsquery AND review_id + 0 < %(before)s
                   ORDER BY review_id + 0 DESC LIMIT %(limit)s""",
                parameters,
            ).fetchall()
    return [number for (number,) in rows]
