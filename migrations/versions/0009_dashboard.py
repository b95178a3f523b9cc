"""The dashboard's sessions, and a job's progress and result."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("job", sa.Column("progress", postgresql.JSONB(), nullable=True))
    op.add_column("job", sa.Column("result_name", sa.Text(), nullable=True))
    op.add_column("job", sa.Column("partial", sa.Boolean(), server_default="false", nullable=False))
    op.create_table(
        "web_session",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("web_session_pkey")),
    )
