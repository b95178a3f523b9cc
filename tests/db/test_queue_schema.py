import psycopg
import pytest
from procrastinate.schema import SchemaManager

from db import migration
from db.errors import StoreError

DEFINITIONS_QUERY = """
SELECT pg_get_functiondef(oid) FROM pg_proc WHERE starts_with(proname, 'procrastinate_')
UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE starts_with(tgname, 'procrastinate_')
UNION ALL SELECT indexdef FROM pg_indexes WHERE starts_with(tablename, 'procrastinate_')
UNION ALL SELECT typname::text FROM pg_type WHERE starts_with(typname, 'procrastinate_')
UNION ALL SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default)
    FROM information_schema.columns WHERE starts_with(table_name, 'procrastinate_')
ORDER BY 1
"""


def install_only_procrastinate(conn):
    conn.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    psycopg.ClientCursor(conn).execute(SchemaManager.get_schema())


def test_migrations_build_the_schema_that_the_installed_procrastinate_expects(conn):
    migrated_definitions = conn.execute(DEFINITIONS_QUERY).fetchall()
    install_only_procrastinate(conn)
    assert migrated_definitions == conn.execute(DEFINITIONS_QUERY).fetchall() != []


def test_another_applications_queue_is_not_dropped(database, conn):
    install_only_procrastinate(conn)
    conn.execute("INSERT INTO procrastinate_jobs (queue_name, task_name) VALUES ('other', 'other')")
    with pytest.raises(StoreError, match="nothing was changed"):
        migration.upgrade_schema(database.conninfo)
    assert conn.execute("SELECT task_name FROM procrastinate_jobs").fetchall() == [("other",)]
