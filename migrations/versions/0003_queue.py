"""Rebuilds the queue with procrastinate 3.12's schema.

Release 0.1.0 installed the schema of whichever procrastinate was present, so there is no one version to upgrade from.
"""

from migrations.queue_schema import drop_queue_schema, install_queue_schema

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    drop_queue_schema()
    install_queue_schema("3.12")
