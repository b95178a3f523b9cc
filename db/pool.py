"""A bounded pool of connections for short requests."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, cast

import psycopg
from sqlalchemy import QueuePool, event
from sqlalchemy.exc import DisconnectionError

from db.connection import Connection, Database

_STATEMENT_TIMEOUT = "30s"


class ConnectionPool:
    """Wraps SQLAlchemy's pool, which connects in the calling thread.

    A request then fails at once, with the cause, while the server is down, and succeeds as soon as it is back.
    psycopg_pool reconnects in the background with backoff, and reports only a timeout.
    """

    def __init__(self, database: Database, size: int) -> None:
        self._database = database
        self._pool = QueuePool(self._connect, pool_size=size, max_overflow=0, use_lifo=True)
        event.listen(self._pool, "checkout", _check_connection)

    def _connect(self) -> Any:
        conn = self._database.connect()
        conn.execute(f"SET statement_timeout = '{_STATEMENT_TIMEOUT}'")
        return conn

    @contextmanager
    def borrow_connection(self) -> Iterator[Connection]:
        with closing(self._pool.connect()) as proxy:
            conn = cast(Connection, proxy.dbapi_connection)
            try:
                yield conn
            finally:
                if conn.closed:
                    proxy.invalidate()

    def close(self) -> None:
        self._pool.dispose()


def _check_connection(conn: Connection, *_: Any) -> None:
    """On `DisconnectionError` the pool replaces the connection."""
    try:
        conn.execute("")
    except psycopg.OperationalError as error:
        raise DisconnectionError from error
