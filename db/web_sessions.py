"""The dashboard's sessions. Only a digest of each cookie is stored, so reading the table signs nobody in."""

import datetime as dt

from db.connection import Connection


def insert_session(conn: Connection, digest: bytes, lifetime: dt.timedelta) -> None:
    conn.execute("DELETE FROM web_session WHERE expires_at <= now()")
    conn.execute("INSERT INTO web_session (digest, expires_at) VALUES (%s, now() + %s)", [digest, lifetime])


def is_session_valid(conn: Connection, digest: bytes) -> bool:
    return conn.execute("SELECT FROM web_session WHERE digest = %s AND expires_at > now()", [digest]).rowcount > 0


def delete_session(conn: Connection, digest: bytes) -> None:
    conn.execute("DELETE FROM web_session WHERE digest = %s", [digest])


def delete_all_sessions(conn: Connection) -> int:
    return conn.execute("DELETE FROM web_session").rowcount
