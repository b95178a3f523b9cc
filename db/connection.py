"""Opens the database, embedded or on a server, and migrates its schema."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from db import embedded, migration, session
from db.diagnosis import describe_full_disk
from db.errors import StoreError

Connection = psycopg.Connection[Any]

# libpq takes omitted parameters from the PG* variables, which are meant for another server.
_EMBEDDED_CONNINFO = make_conninfo(
    port=embedded.PORT,
    user=embedded.USER,
    dbname="postgres",
    hostaddr="",
    options="",
    require_auth="",
    channel_binding="disable",
)


@dataclass(frozen=True)
class Database:
    conninfo: str = field(repr=False)  # may hold a password
    server_directory: Path | None = None  # only for the embedded server

    def connect(self) -> Connection:
        """Opens a connection in autocommit mode. Group writes with `conn.transaction()`."""
        return session.open_session(self.conninfo)


@contextmanager
def open_database(home: Path, url: str | None = None) -> Iterator[Database]:
    """Uses the server at `url`, or else the embedded one in `home`, which runs while the context is open."""
    server_directory = None if url else home / "postgres"
    with ExitStack() as stack:
        try:
            if url:
                database = Database(parse_database_url(url))
                session.refuse_transaction_pooler(database.conninfo)
            else:
                database = _start_embedded_server(stack, home / "postgres")
            with database.connect() as conn:
                if not migration.is_schema_current(conn):
                    migration.upgrade_schema(database.conninfo)
            yield database
        except (psycopg.OperationalError, psycopg.errors.InsufficientPrivilege) as error:
            raise StoreError(describe_full_disk(error, server_directory) or f"Postgres: {error}") from error


def _start_embedded_server(stack: ExitStack, directory: Path) -> Database:
    try:
        socket_directory = stack.enter_context(embedded.EmbeddedServer(directory).keep_running())
    except StoreError as error:
        raise StoreError(describe_full_disk(error, directory) or str(error)) from error
    return Database(make_conninfo(_EMBEDDED_CONNINFO, host=socket_directory), directory)


def parse_database_url(url: str) -> str:
    # SQLAlchemy's spelling, postgresql+psycopg://, is as common as libpq's.
    url = re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", url)
    try:
        return make_conninfo("", **{"connect_timeout": 10} | conninfo_to_dict(url))
    except psycopg.ProgrammingError:
        # libpq's message would quote the URL, including its password.
        raise StoreError("DERLEM_DATABASE_URL must have the form postgresql://USER:PASSWORD@HOST/DATABASE") from None
