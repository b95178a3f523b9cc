"""Applies the migrations. Alembic takes half a second to load, so it is imported only when one is pending."""

from pathlib import Path
from typing import Any

import psycopg

from db.errors import StoreError
from db.session import open_session

MIGRATIONS_DIRECTORY = Path(__file__).resolve().parent.parent / "migrations"
VERSION_TABLE = "derlem_schema"


def is_schema_current(conn: psycopg.Connection[Any]) -> bool:
    # Migrations are numbered in order: versions/0001_store.py is revision 0001.
    known_revisions = sorted(path.name[:4] for path in MIGRATIONS_DIRECTORY.glob("versions/[0-9]*.py"))
    [(version_table, encoding)] = conn.execute(
        "SELECT to_regclass(%s), current_setting('server_encoding')", [VERSION_TABLE]
    )
    if encoding != "UTF8":
        raise StoreError(f"the database's encoding is {encoding}: create it with ENCODING 'UTF8'")
    row = conn.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchone() if version_table else None
    if row is None:
        return False
    revision: str = row[0]
    if revision not in known_revisions:
        raise StoreError(f"a newer derlem wrote this database (schema {revision}): upgrade derlem")
    return revision == known_revisions[-1]


def upgrade_schema(conninfo: str, revision: str = "head") -> None:
    import sqlalchemy
    from alembic import command
    from alembic.config import Config

    engine = sqlalchemy.create_engine(
        "postgresql+psycopg://",
        creator=lambda: open_session(conninfo, autocommit=False),
        poolclass=sqlalchemy.NullPool,
        isolation_level="READ COMMITTED",
    )
    try:
        with engine.begin() as connection:
            # Serializes concurrent commands. The later ones find no pending migration.
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('derlem schema'), 0)")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
            command.upgrade(config, revision)
    except sqlalchemy.exc.DBAPIError as error:
        raise StoreError(f"the schema could not be set up, and nothing was changed: {error.orig}") from error
