"""The store's key for pseudonyms and tombstones."""

import secrets

from db.connection import Connection


def find_pseudonym_key(conn: Connection) -> bytes | None:
    row = conn.execute("SELECT value FROM secret WHERE name = 'pseudonyms'").fetchone()
    return bytes(row[0]) if row else None


def get_pseudonym_key(conn: Connection) -> bytes:
    """Creates the key on first use. Anyone who has it can link an export's pseudonyms to the source's ids."""
    if not (key := find_pseudonym_key(conn)):
        conn.execute("INSERT INTO secret VALUES ('pseudonyms', %s) ON CONFLICT DO NOTHING", [secrets.token_bytes(32)])
        key = find_pseudonym_key(conn)
    assert key
    return key
