"""Stores the results of imports under their fingerprints, for as long as their source stays at the same revision."""

from db.connection import Connection
from db.sources import Source


def find_result(conn: Connection, source: Source, fingerprint: bytes) -> bytes | None:
    row = conn.execute(
        "SELECT result FROM import_fingerprint WHERE source_id = %s AND fingerprint = %s AND revision = %s",
        [source.id, fingerprint, source.revision],
    ).fetchone()
    return row[0] if row else None


def record_result(conn: Connection, source: Source, fingerprint: bytes, result: bytes) -> None:
    """Call it in the import's transaction, with `source` as the import left it. It deletes outdated results."""
    conn.execute(
        "DELETE FROM import_fingerprint WHERE source_id = %s AND (revision < %s OR fingerprint = %s)",
        [source.id, source.revision, fingerprint],
    )
    conn.execute(
        "INSERT INTO import_fingerprint (source_id, fingerprint, revision, result) VALUES (%s, %s, %s, %s)",
        [source.id, fingerprint, source.revision, result],
    )
