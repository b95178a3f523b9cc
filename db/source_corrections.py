"""Renames a source, and replaces one that holds no reviews."""

from db import sources
from db.connection import Connection
from db.sources import Source


def has_erasure_records(conn: Connection, source_name: str) -> bool:
    """Tombstones and the authors of removed sources are keyed by the source's name."""
    query = """SELECT EXISTS (SELECT FROM tombstone WHERE source = %(name)s)
                   OR EXISTS (SELECT FROM removed_authorship WHERE source = %(name)s)"""
    return bool(conn.execute(query, {"name": source_name}).fetchall()[0][0])


def lock_source(conn: Connection, name: str) -> Source:
    """Blocks the source's writers until the transaction ends."""
    conn.execute("SELECT FROM source WHERE name = %s FOR UPDATE", [name])
    return sources.get_source(conn, name)


def set_source_name(conn: Connection, source: Source, name: str) -> None:
    conn.execute("UPDATE source SET name = %s WHERE id = %s", [name, source.id])


def move_jobs(conn: Connection, old_name: str, new_name: str) -> None:
    """A repeated job then applies to the corrected source, and not to the mistyped name or address."""
    conn.execute(
        """UPDATE job SET subject = %(new)s,
               request = request - 'target' - 'lang' || jsonb_build_object('source', %(new)s::text)
           WHERE subject = %(old)s AND kind IN ('crawl', 'import', 'undo', 'topics')""",
        {"old": old_name, "new": new_name},
    )


def replace_source(conn: Connection, old: Source, new: Source) -> None:
    """Moves the schedules of `old` to `new`, and removes `old`."""
    conn.execute("UPDATE schedule SET source_id = %s, done_revision = NULL WHERE source_id = %s", [new.id, old.id])
    sources.remove_source(conn, old)
