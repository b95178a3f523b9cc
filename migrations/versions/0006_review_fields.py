"""A review's label, reply, verification and time of day; the change log; import fingerprints; schedules' digests."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

from migrations.change_log import FILL_CHANGE_LOG

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("review_detail", sa.Column("time", sa.Time(), nullable=True))
    op.add_column("review_detail", sa.Column("verified", sa.Boolean(), nullable=True))
    op.add_column("review_detail", sa.Column("label", sa.Text(), nullable=True))
    op.add_column("review_detail", sa.Column("reply", sa.Text(), nullable=True))
    op.add_column("revision", sa.Column("predates_inference", sa.Boolean(), server_default="true", nullable=False))
    op.add_column("schedule", sa.Column("digest_revision", sa.BigInteger(), nullable=True))
    op.create_table(
        "change_log",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("review_ids", postgresql.ARRAY(sa.BigInteger()), nullable=False),
        sa.ForeignKeyConstraint(
            ["source_id"], ["source.id"], name=op.f("change_log_source_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("change_log_pkey")),
    )
    op.create_index(op.f("change_log_source_id_revision_idx"), "change_log", ["source_id", "revision"])
    # Compressing these arrays, and texts that fit a page, slows an import and saves little space.
    op.execute("ALTER TABLE change_log ALTER review_ids SET STORAGE EXTERNAL")
    op.execute("ALTER TABLE review_version SET (toast_tuple_target = 8160)")
    op.execute(FILL_CHANGE_LOG)
    op.create_table(
        "import_fingerprint",
        sa.Column("source_id", sa.BigInteger(), nullable=False),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["source_id"], ["source.id"], name=op.f("import_fingerprint_source_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("source_id", "fingerprint", name=op.f("import_fingerprint_pkey")),
    )
