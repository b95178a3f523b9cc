"""Dumps and loads the store's tables in COPY's text format, which every version of Postgres reads."""

from collections.abc import Callable
from typing import IO

from psycopg import sql

from db.connection import Connection
from db.errors import StoreError
from db.models import Base

Columns = dict[str, list[str]]
# The search index is rebuilt, import fingerprints are a cache, and work directories belong to one machine.
_EXCLUDED_TABLES = ("search_entry", "search_progress", "import_fingerprint", "work_directory", "web_session")
_READ_BYTES = 1 << 20
_TABLES = [table for table in Base.metadata.sorted_tables if table.name not in _EXCLUDED_TABLES]


def _build_copy_statement(name: str, columns: list[str], direction: str) -> sql.Composed:
    column_list = sql.SQL(", ").join(map(sql.Identifier, columns))
    return sql.SQL(f"COPY {{}} ({{}}) {direction}").format(sql.Identifier(name), column_list)


def dump_tables(conn: Connection, create_file: Callable[[str], IO[bytes]]) -> Columns:
    """Dumps one snapshot, without blocking writers. Returns each table's column names."""
    columns = {table.name: list(table.columns.keys()) for table in _TABLES}
    with conn.transaction():
        conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        for name, column_names in columns.items():
            with (
                create_file(name) as file,
                conn.cursor().copy(_build_copy_statement(name, column_names, "TO STDOUT")) as copy,
            ):
                for row in copy:
                    file.write(row)
    return columns


def load_tables(conn: Connection, columns: Columns, open_file: Callable[[str], IO[bytes]]) -> None:
    """Loads a dump into an empty store. The caller must hold a transaction."""
    conn.execute("LOCK TABLE source, secret")
    for name in ("source", "tombstone", "dataset", "run"):
        if conn.execute(f"SELECT FROM {name} LIMIT 1").fetchone() is not None:
            raise StoreError("this store isn't empty: restore into a new DERLEM_HOME or an empty database")
    conn.execute("DELETE FROM secret; DELETE FROM host; DELETE FROM job")
    for table in _TABLES:
        if table.name not in columns:
            continue
        statement = _build_copy_statement(table.name, columns[table.name], "FROM STDIN")
        with open_file(table.name) as file, conn.cursor().copy(statement) as copy:
            while block := file.read(_READ_BYTES):
                copy.write(block)
        if "id" in table.columns:
            conn.execute(f"SELECT setval(pg_get_serial_sequence(%s, 'id'), max(id)) FROM {table.name}", [table.name])
        conn.execute(f"ANALYZE {table.name}")
    conn.execute(
        """UPDATE job SET status = 'cancelled', finished_at = now(), outcome = 'It was unfinished at the backup.'
           WHERE finished_at IS NULL"""
    )
