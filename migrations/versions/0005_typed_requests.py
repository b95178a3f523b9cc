"""Jobs and schedules store typed requests instead of command-line words, and every crawl plan has all its fields."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

from migrations.typed_requests import convert_legacy_rows

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("job", sa.Column("request", postgresql.JSONB(), nullable=True))
    op.add_column("schedule", sa.Column("crawl_request", postgresql.JSONB(), nullable=True))
    conn = op.get_bind().connection.driver_connection
    assert conn is not None
    convert_legacy_rows(conn)
