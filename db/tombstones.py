"""Keyed hashes of erased authors, which prevent crawls and imports from storing them again."""

import hmac

from db.connection import Connection
from db.records import Review
from db.sanitization import encode_text
from db.secrets import get_pseudonym_key


def compute_author_digest(key: bytes, author: str) -> bytes:
    return hmac.digest(key, b"tombstone\0" + encode_text(author), "sha256")


def add_tombstone(conn: Connection, source_name: str, digest: bytes) -> None:
    conn.execute("INSERT INTO tombstone VALUES (%s, %s) ON CONFLICT DO NOTHING", [source_name, digest])


def list_tombstones(conn: Connection) -> list[tuple[str, bytes]]:
    """The source name and digest of every erased author."""
    return conn.execute("SELECT source, digest FROM tombstone ORDER BY 1, 2").fetchall()


class Tombstones:
    """The tombstones that a source had when this object was created."""

    def __init__(self, conn: Connection, source: str) -> None:
        self._conn = conn
        rows = conn.execute("SELECT digest FROM tombstone WHERE source = %s", [source])
        self._digests = {bytes(digest) for (digest,) in rows}
        self._key = get_pseudonym_key(conn) if self._digests else None

    def compute_digest(self, author: str) -> bytes:
        self._key = self._key or get_pseudonym_key(self._conn)
        return compute_author_digest(self._key, author)

    def __bool__(self) -> bool:
        return bool(self._digests)

    def has_author(self, author: str) -> bool:
        return bool(self._digests) and self.compute_digest(author) in self._digests

    def has_review_author(self, review: Review) -> bool:
        return bool(self._digests and review.author_key) and self.has_author(review.author_key or "")
