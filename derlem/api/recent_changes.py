"""The latest changes of a source, in a time that is independent of its size."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from derlem.api.base import ProjectBase

if TYPE_CHECKING:
    from db.recent_changes import BulkRevision

MAX_COMPARED_REVIEWS = 500


class RecentChanges(NamedTuple):
    changes: list[dict[str, Any]]
    """The fields of `Change` and the review's `number`, newest first."""
    bulk_revision: BulkRevision | None
    """The revision before `changes`, if there is room to list it but it is too large."""


def find_recent_changes(project: ProjectBase, source: str, limit: int) -> RecentChanges:
    from db import changes, recent_changes, sources

    with project.connect() as conn:
        stored_source = sources.get_source(conn, source)
        since_revision = recent_changes.find_since_revision(conn, stored_source, MAX_COMPARED_REVIEWS)
        rows = list(changes.iter_changes(conn, stored_source, since_revision))[::-1][:limit]
        numbers = recent_changes.get_changed_review_numbers(conn, stored_source, since_revision)
        bulk_revision = recent_changes.find_revision(conn, stored_source, since_revision) if len(rows) < limit else None
    return RecentChanges([row | {"number": numbers.get(row["id"])} for row in rows], bulk_revision)
