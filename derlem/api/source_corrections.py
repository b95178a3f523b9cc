"""Corrects the name, the address or the language of a source."""

from __future__ import annotations

from typing import TYPE_CHECKING

from derlem.api.crawls import CrawlMethods
from derlem.api.datasets import DatasetMethods
from derlem.api.jobs import JobMethods
from derlem.api.runs import RunMethods
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from db.connection import Connection
    from db.sources import Source


class SourceCorrectionMethods(CrawlMethods, DatasetMethods, JobMethods, RunMethods):
    def correct_source(
        self, source: str, *, name: str | None = None, target: str | None = None, lang: str | None = None
    ) -> str:
        """Changes a source, keeps its schedules, and returns its name.

        `target` is untrusted, as for `ensure_public_source`. It and `lang` can change until the source holds
        reviews, and `name` until it is exported.
        """
        from db import source_corrections, sources

        with self.connect() as conn, conn.transaction():
            project = self.with_connection(conn)
            if any(job.subject == source for job in project.list_unfinished_jobs()):
                raise DerlemError(f"{source} has an unfinished job: wait for it, or cancel it")
            stored = source_corrections.lock_source(conn, source)
            name = name or source
            if name != source:
                project._check_renaming(conn, stored, name)
            if target and target != stored.site:
                project._replace_target(conn, stored, name, target, lang or stored.language)
            else:
                source_corrections.set_source_name(conn, stored, name)
                sources.ensure_source(conn, name, language=lang)  # it also validates the name
            source_corrections.move_jobs(conn, source, name)
        return name

    def _check_renaming(self, conn: Connection, source: Source, name: str) -> None:
        """Pseudonyms depend on the name, and an erasure finds exports, runs and tombstones by it."""
        from db import source_corrections, sources
        from training.runs import open_run

        if sources.find_source(conn, name):
            raise DerlemError(f"there is a source named {name} already: choose another name")
        exported_names = {name for record in self.list_datasets() for name in record.sources}
        for run in self.list_runs_by_name().values():
            exported_names.update(record["name"] for record in open_run(run.path).info.export.sources)
        if source.name in exported_names:
            raise DerlemError(f"{source.name} can't be renamed, since datasets or runs refer to it by that name")
        for checked_name in (source.name, name):
            if source_corrections.has_erasure_records(conn, checked_name):
                raise DerlemError(
                    f"{source.name} can't be renamed to {name}, since erasures depend on the name {checked_name}"
                )

    def _replace_target(self, conn: Connection, source: Source, name: str, target: str, lang: str) -> None:
        from db import source_corrections, sources
        from db.source_statistics import has_more_reviews

        if has_more_reviews(conn, source, 0):
            raise DerlemError(f"{source.name} holds reviews, so its address can't change: add a new source instead")
        source_corrections.set_source_name(conn, source, f" {source.name}")  # no source can have this name
        self.ensure_public_source(target, name, lang)
        source_corrections.replace_source(conn, source, sources.get_source(conn, name))
