"""What has changed in a source since a time, an export or a revision."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derlem.api.base import ProjectBase
from derlem.api.dataset_lookup import find_export
from derlem.api.datasets import parse_time_or_export
from derlem.api.display import Result, Table
from derlem.api.requests import PathOrName
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from db.changes import ChangeKind
    from db.connection import Connection
    from db.sources import Source

Since = PathOrName | dt.date | int


@dataclass(frozen=True)
class Change(Result):
    """The fields from `item` to `reply` are the review's current ones."""

    change: ChangeKind
    id: str
    changed_at: dt.datetime
    item: str
    item_title: str | None
    author: str | None
    author_name: str | None
    rating: float | None
    rating_max: float | None
    label: str | None
    date: dt.date | None
    title: str | None
    text: str
    reply: str | None
    before: dict[str, Any] | None
    """The earlier values of the fields that an edit or a reply changed."""
    after: dict[str, Any] | None

    def to_dict(self) -> dict[str, Any]:
        """`asdict` deep-copies each date, which takes longer than the query."""
        return dict(vars(self))


@dataclass(frozen=True)
class ChangeSummary(Result):
    source: str
    since_revision: int
    revision: int
    counts: dict[str, int]
    changes: Table[Change]
    """The first few of each kind."""


class ChangeMethods(ProjectBase):
    def iter_changes(self, source: str, since: Since) -> Generator[Change]:
        """Streams the reviews that are new, edited, gone, back or answered, oldest change first.

        `since` is a time, a date (its start), an export, or a number from `get_source_revision`.
        """
        from db import changes, sources

        with self.connect() as conn:
            stored_source = sources.get_source(conn, source)
            since_revision = self._resolve_since(conn, stored_source, since)
            with closing(changes.iter_changes(conn, stored_source, since_revision)) as rows:
                yield from (Change(**row) for row in rows)

    def list_changes(self, source: str, since: Since) -> Table[Change]:
        """The changes of `iter_changes`, in memory."""
        return Table(self.iter_changes(source, since))

    def summarize_changes(self, source: str, since: Since, *, max_per_kind: int = 5) -> ChangeSummary:
        """Counts the changes of each kind, and lists up to `max_per_kind` of each."""
        from db import changes, sources

        counts: dict[str, int] = dict.fromkeys(changes.CHANGE_KINDS, 0)
        listed_changes: Table[Change] = Table()
        with self.connect() as conn:
            stored_source = sources.get_source(conn, source)
            since_revision = self._resolve_since(conn, stored_source, since)
            for row in changes.iter_changes(conn, stored_source, since_revision):
                counts[row["change"]] += 1
                if counts[row["change"]] <= max_per_kind:
                    listed_changes.append(Change(**row))
        return ChangeSummary(source, since_revision, stored_source.revision, counts, listed_changes)

    def _resolve_since(self, conn: Connection, source: Source, since: Since) -> int:
        if isinstance(since, int):
            if not 0 <= since <= source.revision:
                raise DerlemError(f"since={since} is no revision of {source.name}, which is at {source.revision}")
            return since
        from cleaning.pipeline.revisions import resolve_revisions
        from db.secrets import get_pseudonym_key

        time_or_export = self._parse_since(
            source, since.isoformat() if isinstance(since, dt.date) else os.fspath(since)
        )
        [(_, revision)] = resolve_revisions(conn, get_pseudonym_key(conn), [source.name], time_or_export)
        return revision

    def _parse_since(self, source: Source, text: str) -> dt.datetime | Path:
        """Unlike for `--as-of`, a date means the start of that day, and a version means an export of `source`."""
        with suppress(ValueError, OverflowError):
            return dt.datetime.fromisoformat(text).astimezone()
        with suppress(DerlemError):
            return find_export(self.settings.exports, text, source.name)
        return parse_time_or_export(self, text, "--since")
