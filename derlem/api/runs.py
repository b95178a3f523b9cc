"""Finds, lists and removes training runs."""

from __future__ import annotations

import importlib.util
import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from derlem.api.base import ProjectBase
from derlem.api.dataset_lookup import find_export
from derlem.api.display import Table
from derlem.api.requests import PathOrName
from derlem.api.run import Run
from derlem_core.errors import DerlemError, NotFoundError
from training import runs

if TYPE_CHECKING:
    from training.recommendation.text.opinions import Summary


def is_run(project: ProjectBase, reference: PathOrName) -> bool:
    directories = (Path(reference).expanduser(), project.settings.runs / reference)
    return any((directory / runs.INFO).is_file() for directory in directories)


def record_run(project: ProjectBase, path: Path) -> None:
    """Adds a run to the catalog, where an erasure finds it. A host that only trains has no store, and skips this."""
    if importlib.util.find_spec("psycopg") is None or not project.settings.has_store():
        return
    from db import catalog

    with project.connect() as conn:
        catalog.record_run(conn, project.settings.home, path, dataset=runs.open_run(path).info.export.name)


def get_headline_labels() -> dict[str, dict[str, str]]:
    """For each kind of run, the label of each main score."""
    from training.reporting import summaries

    return summaries.SUMMARY_METRICS


def get_ranking_metric(kind: str) -> str:
    """The score by which runs of this kind are ranked."""
    from training.reporting import summaries

    return summaries.RANKING_METRIC.get(kind, "")


class RunMethods(ProjectBase):
    def open_run(self, reference: PathOrName | None = None) -> Run:
        """A run by its directory or its name. By default, the newest finished one. Needs no database."""
        return Run(self, runs.find_run(self.settings.runs, None if reference is None else os.fspath(reference)))

    def list_runs(self) -> Table[Run]:
        """The runs in the home directory, oldest first. Needs no database."""
        with self.report_progress() as on_event:
            return Table(Run(self, run) for run in runs.list_runs(self.settings.runs, on_event))

    def list_runs_by_name(self) -> dict[str, Run]:
        """The runs in the home directory and in the catalog, newest first. A duplicate name gets a suffix."""
        from db import catalog

        runs_by_name = {run.name: run for run in runs.list_runs(self.settings.runs)}
        home_paths = {run.path for run in runs_by_name.values()}
        with self.connect() as conn:
            catalog_paths = [entry.path for entry in catalog.list_runs(conn, self.settings.home)]
        for path in (path for path in catalog_paths if path not in home_paths):
            with suppress(DerlemError):  # it was moved or deleted
                run = runs.open_run(path)
                name = f"{run.name}~{zlib.crc32(bytes(path)):08x}" if run.name in runs_by_name else run.name
                runs_by_name[name] = run
        names = sorted(runs_by_name, key=lambda name: runs_by_name[name].info.created, reverse=True)
        return {name: Run(self, runs_by_name[name]) for name in names}

    def get_run(self, name: str) -> Run:
        """A run of `list_runs_by_name`. It never reads `name` as a path, so `name` may be untrusted."""
        if not (run := self.list_runs_by_name().get(name)):
            raise NotFoundError(f"there is no run {name!r}")
        return run

    def summarize_items(
        self, reference: PathOrName, item: str | None = None, *, source: str | None = None
    ) -> Table[Summary]:
        """The pros and cons of one item or of every item. `reference` is a recommender's run, or an export."""
        from training.exports import open_export
        from training.recommendation.text.opinions import Opinions

        if is_run(self, reference):
            return self.open_run(reference).summarize_items(item)
        export = open_export(find_export(self.settings.exports, reference, source))
        return Table(Opinions.from_export(export).list_summaries(item, export.manifest.language))


def is_finished_run(path: Path) -> bool:
    return (path / runs.METRICS).exists()


def delete_run(project: ProjectBase, path: Path) -> None:
    """Deletes a directory that a job has trained into, whatever it contains, and its catalog entry."""
    from db import catalog

    shutil.rmtree(path, ignore_errors=True)
    with project.connect() as conn:
        catalog.delete_run(conn, project.settings.home, path)
