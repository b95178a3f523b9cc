"""Records which reviews each author of a removed source wrote, under a keyed hash of the author.

Exports outlive their source, and don't identify every author: name-only authors and rejected rows have no pseudonym.
"""

from db.connection import Connection
from db.tombstones import Tombstones

_REVIEWS_BY_AUTHOR = """
SELECT coalesce(a.key, r.author_name), array_agg(r.key), array_agg(r.twin)
FROM review r LEFT JOIN author a ON a.id = r.author_id
WHERE r.source_id = %s AND coalesce(a.key, r.author_name) IS NOT NULL GROUP BY 1
"""


def record_source(conn: Connection, source_id: int, source_name: str) -> None:
    """Does nothing if no export or run on record could hold the source's reviews."""
    if not conn.execute("SELECT FROM dataset WHERE %s = ANY (sources) UNION SELECT FROM run", [source_name]).rowcount:
        return
    tombstones = Tombstones(conn, source_name)
    with conn.cursor("authors") as authors:
        authors.execute(_REVIEWS_BY_AUTHOR, [source_id])
        while batch := authors.fetchmany(10_000):
            rows = [(source_name, tombstones.compute_digest(author), source_id, *reviews) for author, *reviews in batch]
            with conn.cursor().copy("COPY removed_authorship FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)


def find_reviews(conn: Connection, source_name: str, author_digest: bytes) -> dict[int, list[tuple[str, int]]]:
    """The key and twin of the author's reviews, for the id of every recorded source of that name."""
    source_ids = conn.execute("SELECT DISTINCT source_id FROM removed_authorship WHERE source = %s", [source_name])
    rows = conn.execute(
        "SELECT source_id, review_keys, review_twins FROM removed_authorship WHERE source = %s AND author_digest = %s",
        [source_name, author_digest],
    )
    reviews = {source_id: list(zip(keys, twins, strict=True)) for source_id, keys, twins in rows}
    return {source_id: reviews.get(source_id, []) for (source_id,) in source_ids}


def delete_author(conn: Connection, source_name: str, author_digest: bytes) -> None:
    conn.execute(
        "DELETE FROM removed_authorship WHERE source = %s AND author_digest = %s",
        [source_name, author_digest],
    )
