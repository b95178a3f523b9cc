"""Run by Alembic on the connection that `db.migration.upgrade_schema` hands it."""

from alembic import context

from db.migration import VERSION_TABLE
from db.models import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    version_table=VERSION_TABLE,
)
context.run_migrations()
