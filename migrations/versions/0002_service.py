"""Schedules, jobs and their queue, and the search index."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

from migrations.queue_schema import install_queue_schema

revision = "0002"
down_revision = "0001"


def _numbered(table: str) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column(
            "created_at", sa.DateTime(timezone=True), server_default=sa.text("clock_timestamp()"), nullable=False
        ),
        sa.PrimaryKeyConstraint("id", name=op.f(f"{table}_pkey")),
    ]


def _refers(table: str, parent: str, on_delete: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [f"{parent}_id"], [f"{parent}.id"], name=op.f(f"{table}_{parent}_id_fkey"), ondelete=on_delete
    )


def upgrade() -> None:
    op.create_table(
        "schedule",
        *_numbered("schedule"),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("new_only", sa.Boolean(), nullable=False),
        sa.Column("delay", sa.Double(), nullable=False),
        sa.Column("versions", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("config", sa.Text(), nullable=True),
        sa.Column("keep", sa.BigInteger(), nullable=True),
        sa.Column("next_run", sa.DateTime(timezone=True), nullable=True),
        sa.Column("done_revision", sa.BigInteger(), nullable=True),
        _refers("schedule", "source", "CASCADE"),
    )
    op.create_table(
        "product",
        *_numbered("product"),
        sa.Column("schedule_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        _refers("product", "schedule", "CASCADE"),
    )
    op.create_table(
        "job",
        *_numbered("job"),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("arguments", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("context", postgresql.JSONB(), nullable=False),
        sa.Column("schedule_id", sa.BigInteger(), nullable=True),
        sa.Column("status", sa.Text(), server_default="queued", nullable=False),
        sa.Column("attempts", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        _refers("job", "schedule", "SET NULL"),
    )
    op.create_table(
        "search_entry",
        sa.Column("review_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("words", postgresql.TSVECTOR(), nullable=False),
        sa.PrimaryKeyConstraint("review_id", name=op.f("search_entry_pkey")),
    )
    op.create_index("search_entry_words_idx", "search_entry", ["words"], postgresql_using="gin")
    op.create_table(
        "search_progress",
        sa.Column("source_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("review_id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("source_id", name=op.f("search_progress_pkey")),
        _refers("search_progress", "source", "CASCADE"),
    )
    op.create_index("review_version_edit_idx", "review_version", ["revision"], postgresql_where=sa.text("version > 1"))
    op.create_index("review_detail_gone_idx", "review_detail", ["review_id"], postgresql_where=sa.text("gone"))
    op.add_column("dataset", sa.Column("temporary", sa.Boolean(), server_default="false", nullable=False))
    install_queue_schema("3.12")
