"""A crawl's pages are partitioned by host, since a plan may have targets on several."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("page", sa.Column("host_index", sa.BigInteger(), server_default="0", nullable=False))
    op.drop_constraint("page_crawl_id_url_key", "page")
    op.create_unique_constraint("page_crawl_id_host_index_url_key", "page", ["crawl_id", "host_index", "url"])
    op.drop_index("page_pending_idx", "page")
    op.create_index(
        "page_pending_idx",
        "page",
        ["crawl_id", "host_index", "priority", "id"],
        postgresql_where=sa.text("state = 'pending'"),
    )
