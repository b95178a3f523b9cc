"""Corrections of a review's item and author and of a source's settings, and what an erasure must find."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("revision", sa.Column("language", sa.Text(), nullable=True))
    op.add_column("revision", sa.Column("rating_max", sa.Double(), nullable=True))
    op.create_table(
        "former_attribution",
        sa.Column("review_id", sa.BigInteger(), nullable=False),
        sa.Column("item_id", sa.BigInteger(), nullable=False),
        sa.Column("author_id", sa.BigInteger(), nullable=True),
        sa.Column("author_name", sa.Text(), nullable=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("superseded", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("review_id", "revision", name=op.f("former_attribution_pkey")),
    )
    op.create_table(
        "removed_authorship",
        sa.Column("source", sa.Text(collation="C"), nullable=False),
        sa.Column("author_digest", sa.LargeBinary(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("review_keys", postgresql.ARRAY(sa.Text()), nullable=False),
        sa.Column("review_twins", postgresql.ARRAY(sa.BigInteger()), nullable=False),
        sa.PrimaryKeyConstraint("source", "author_digest", "source_id", name=op.f("removed_authorship_pkey")),
    )
    op.create_table(
        "work_directory",
        sa.Column("path", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("path", name=op.f("work_directory_pkey")),
    )
