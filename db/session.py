"""Configures a Postgres session, and verifies that a connection keeps one session for its lifetime."""

from typing import Any

import psycopg

from db.errors import UnsupportedServerError

# These override the defaults of the server, the database, the role and PGOPTIONS.
_SETTINGS = {
    # An export is one long statement, and a writer waits for its source's lock. Advisory locks are held by idle
    # sessions, and an import is idle in its transaction while it unpacks an archive.
    "statement_timeout": "0",
    "transaction_timeout": "0",
    "lock_timeout": "0",
    "idle_session_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    # psycopg parses only these formats, and floats must round-trip.
    "timezone": "UTC",
    "datestyle": "ISO, MDY",
    "intervalstyle": "postgres",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
    "array_nulls": "on",
    # A writer that has waited for a lock must see what its holder committed.
    "default_transaction_isolation": "read committed",
    "jit": "off",
    "temp_buffers": "32MB",  # holds a staged chunk of an import
    # Releases the advisory locks of a machine that has lost power after one minute, instead of two hours.
    "tcp_keepalives_idle": "30",
    "tcp_keepalives_interval": "10",
    "tcp_keepalives_count": "3",
}
_SETTING_ROWS = ", ".join(f"('{name}', '{value}')" for name, value in _SETTINGS.items())
# The SET runs first, since it needs no planning. The filter skips settings that an older server lacks.
_CONFIGURE = f"""
SET statement_timeout = 0;
SELECT set_config(name, value, false) FROM (VALUES {_SETTING_ROWS}) setting (name, value)
WHERE current_setting(name, true) IS NOT NULL
"""
# A prepared statement would keep the plan that suited its tables while they were still empty.
CONNECT_OPTIONS: dict[str, Any] = {"prepare_threshold": None, "client_encoding": "utf8"}
_BACKEND_SAMPLE_COUNT = 4


def open_session(conninfo: str, *, autocommit: bool = True) -> psycopg.Connection[Any]:
    conn = psycopg.connect(conninfo, autocommit=True, **CONNECT_OPTIONS)
    try:
        conn.execute(_CONFIGURE)
    except BaseException:
        conn.close()
        raise
    conn.autocommit = autocommit
    return conn


async def configure_async_session(conn: psycopg.AsyncConnection[Any]) -> None:
    await conn.execute(_CONFIGURE)
    await conn.commit()


def refuse_transaction_pooler(conninfo: str) -> None:
    """Raises unless two connections each keep their own backend process across transactions.

    A pooler that reuses the most recently idle backend gives both the same one, and a round-robin pooler gives
    each several. Nothing is set here, since a setting would leak to the pooler's other clients.
    """
    with (
        psycopg.connect(conninfo, autocommit=True, **CONNECT_OPTIONS) as first,
        psycopg.connect(conninfo, autocommit=True, **CONNECT_OPTIONS) as second,
    ):
        first_pids = _sample_backend_pids(first)
        second_pids = _sample_backend_pids(second)
    if len(first_pids) > 1 or len(second_pids) > 1 or first_pids == second_pids:
        raise UnsupportedServerError(
            "DERLEM_DATABASE_URL points to a pooler in transaction or statement mode, which breaks derlem's "
            "advisory locks and temporary tables: connect to Postgres directly, or use pool_mode = session"
        )


def _sample_backend_pids(conn: psycopg.Connection[Any]) -> set[int]:
    return {pid for _ in range(_BACKEND_SAMPLE_COUNT) for (pid,) in conn.execute("SELECT pg_backend_pid()")}
