"""Installs and drops procrastinate's schema. The SQL is frozen in `sql/`, so only a migration can change it."""

from pathlib import Path

from alembic import op

_SQL_DIRECTORY = Path(__file__).parent / "sql"
_DROP_STATEMENTS_QUERY = """
SELECT 'DROP TABLE IF EXISTS ' || oid::regclass || ' CASCADE' FROM pg_class
WHERE relkind = 'r' AND starts_with(relname, 'procrastinate_') AND relnamespace = {schema}
UNION ALL
SELECT 'DROP FUNCTION IF EXISTS ' || oid::regprocedure || ' CASCADE' FROM pg_proc
WHERE starts_with(proname, 'procrastinate_') AND pronamespace = {schema}
UNION ALL
SELECT 'DROP TYPE IF EXISTS ' || oid::regtype || ' CASCADE' FROM pg_type
WHERE starts_with(typname, 'procrastinate_') AND typnamespace = {schema}
""".format(schema="(SELECT relnamespace FROM pg_class WHERE oid = 'procrastinate_jobs'::regclass)")


def install_queue_schema(procrastinate_version: str) -> None:
    script = (_SQL_DIRECTORY / f"procrastinate_{procrastinate_version}.sql").read_text(encoding="utf-8")
    op.get_bind().exec_driver_sql(script.replace("%", "%%"))


def drop_queue_schema() -> None:
    """Loses no job: the `job` table is their record, and a worker requeues each unfinished one that has no message."""
    connection = op.get_bind()
    for statement in connection.exec_driver_sql(_DROP_STATEMENTS_QUERY).scalars().all():
        connection.exec_driver_sql(statement.replace("%", "%%"))
