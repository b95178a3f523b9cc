"""Creates, lists, compares, verifies and removes exports."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.dataset import Dataset
from derlem.api.dataset_lookup import find_export
from derlem.api.display import Result, Table
from derlem.api.requests import JobRequest, JobResult, Operation, Overrides, PathOrName, Reference, References
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError, NotFoundError
from derlem_core.events import Note, Step
from derlem_core.manifest import MANIFEST_FILENAME, Manifest, read_manifest

if TYPE_CHECKING:
    import polars as pl

    from cleaning.recipe import Recipe
    from derlem.api.jobs import Job

_MAX_CACHED_COMPARISONS = 32


@dataclass(frozen=True)
class DatasetRecord(Result):
    """An export in the catalog. Its directory may have been moved or deleted since."""

    name: str
    recipe: str
    sources: list[str]
    reviews: int
    created_at: dt.datetime
    temporary: bool
    """Whether only schedules have exported it, so that their retention may delete it."""
    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def present(self) -> bool:
        return (self.path / MANIFEST_FILENAME).is_file()


@dataclass(frozen=True)
class Verification(Result):
    path: Path
    problems: list[str]

    @property
    def ok(self) -> bool:
        return not self.problems


@dataclass(frozen=True)
class RebuildResult(Result):
    dataset: Dataset
    published_name: str
    missing: int
    changed: int
    unverified: int
    """Reviews that are included without a matching hash, since a newer step version cleans them differently."""
    skipped_steps: list[str]
    """The custom steps that changed the published texts. A rebuild never runs them."""
    unmatched: pl.DataFrame
    """The `review_id`, `status`, `item` and `url` of each missing or changed review."""

    def to_dict(self) -> dict[str, Any]:
        return self.dataset.to_dict() | {"unmatched": self.unmatched.to_dicts()}


class ExportRequest(JobRequest[Dataset]):
    job_kind: ClassVar[str] = "export"
    argument_field: ClassVar[str] = "version"
    option_names: ClassVar[Mapping[str, str]] = {"sources": "source", "overrides": "set", "formats": "format"}

    version: Reference = Field(description="A shipped version such as v2.2, or a recipe file.")
    sources: References = Field(default=[], description="May be empty if the store has one source.")
    out: Path | None = None
    force: bool = False
    as_of: Reference | None = Field(default=None, description="A time, or an earlier export.")
    overrides: Overrides = Field(default=[])
    formats: References = Field(default=[])
    links_only: bool = False
    workers: int | None = Field(default=None, ge=1, le=256)
    cluster: str | None = None
    temporary: bool = False

    def execute(self, project: ProjectBase) -> Dataset:
        return self._export(project, self.approve_recipe(project))

    def approve_recipe(self, project: ProjectBase) -> Recipe:
        """Lets jobs run the recipe's custom steps as they are now. Only for a file that the local user names."""
        from cleaning import recipe
        from cleaning.steps.approval import approve_functions

        loaded_recipe = recipe.load(self.version, self.overrides)
        approve_functions(project.settings.home, loaded_recipe.custom_functions)
        return loaded_recipe

    def _load_approved_recipe(self, project: ProjectBase) -> Recipe:
        from cleaning import recipe
        from cleaning.steps.approval import check_approved

        loaded_recipe = recipe.load(self.version, self.overrides)
        check_approved(project.settings.home, loaded_recipe.custom_functions)
        return loaded_recipe

    def _export(self, project: ProjectBase, loaded_recipe: Recipe) -> Dataset:
        from cleaning.export import export

        as_of = self._resolve_as_of(project)
        earlier_manifest = read_manifest(as_of) if isinstance(as_of, Path) else None
        with project.connect() as conn, _report_cleaning(project) as on_progress:
            exported = export(
                conn,
                loaded_recipe,
                self.sources,
                exports_dir=project.settings.exports,
                out=self.out,
                as_of=as_of,
                formats=self.formats,
                links_only=self.links_only,
                threads=self.workers,
                cluster=self.cluster,
                progress=on_progress,
                temporary=self.temporary,
                force=self.force,
            )
        dataset = Dataset.open(exported.path)
        if earlier_manifest and (explanation := _explain_difference(earlier_manifest, dataset.manifest)):
            with project.report_progress() as on_event:
                on_event(Note(explanation))
        return dataset

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        from cleaning.export import Exporter
        from cleaning.pipeline.revisions import resolve_revisions
        from db.secrets import get_pseudonym_key
        from db.sources import list_source_names

        self._load_approved_recipe(project)
        as_of = self._resolve_as_of(project)
        with project.connect() as conn:
            Exporter(conn, project.settings.exports, self.out, self.formats, self.links_only).check_options()
            if not self.sources and not list_source_names(conn):
                return "", self  # a crawl that is queued earlier may fill the store
            revisions = resolve_revisions(conn, get_pseudonym_key(conn), self.sources, as_of)
        return " + ".join(source.name for source, _ in revisions), self

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        dataset = self._export(project, self._load_approved_recipe(project))
        return JobResult(summary=f"{dataset.name}: {format_count(dataset.reviews, 'review')}.", name=dataset.path.name)

    def list_required_names(self, project: ProjectBase, job: Job) -> set[str]:
        return {Path(reference).name for reference in (self.as_of, self.out) if reference}

    def _resolve_as_of(self, project: ProjectBase) -> dt.datetime | Path | None:
        return parse_time_or_export(project, self.as_of, "--as-of") if self.as_of else None


def parse_time_or_export(project: ProjectBase, text: str, option_name: str) -> dt.datetime | Path:
    """A time without a zone is local, and a date means the end of that day."""
    with suppress(ValueError, OverflowError):
        return dt.datetime.combine(dt.date.fromisoformat(text), dt.time.max).astimezone()
    with suppress(ValueError, OverflowError):
        return dt.datetime.fromisoformat(text).astimezone()
    try:
        return find_export(project.settings.exports, text)
    except DerlemError as error:
        raise DerlemError(f"{option_name} takes a time such as 2026-05-01T12:00, or an export: {error}") from None


def _explain_difference(earlier: Manifest, current: Manifest) -> str | None:
    """Why exporting the same version as of `earlier` did not reproduce it."""
    if earlier.name == current.name or earlier.recipe.get("name") != current.recipe["name"]:
        return None
    if earlier.recipe == current.recipe:
        return f"This is not {earlier.name} again: its options differ, or reviews were erased since."
    return f"This is not {earlier.name} again: its recipe had other settings or step versions."


@contextmanager
def _report_cleaning(project: ProjectBase) -> Iterator[Callable[[int, int], None] | None]:
    """Yields None if no bar is shown, so that the export skips counting the reviews."""
    if not project.reports_steps:
        yield None
        return
    with project.report_progress() as on_event:
        on_event(Step("Cleaning", 0, 0))
        yield lambda done, total: on_event(Step("Cleaning" if done < total else "Writing", done, total))


class RebuildRequest(Operation[RebuildResult]):
    links: Reference = Field(description="An export that was made with `links_only`.")
    sources: References = Field(default=[])
    out: Path | None = None
    force: bool = False
    formats: References = Field(default=[])

    def execute(self, project: ProjectBase) -> RebuildResult:
        from cleaning.export import Exporter
        from cleaning.rebuild import rebuild_export

        exports_directory = project.settings.exports
        links_directory = find_export(exports_directory, self.links)
        with project.connect() as conn, _report_cleaning(project) as on_progress:
            exporter = Exporter(conn, exports_directory, self.out, self.formats, progress=on_progress, force=self.force)
            rebuilt = rebuild_export(exporter, links_directory, self.sources)
        dataset = Dataset.open(rebuilt.export.path)
        origin = dataset.manifest.rebuilt_from
        assert origin
        return RebuildResult(
            dataset=dataset,
            published_name=origin.name,
            missing=origin.missing,
            changed=origin.changed,
            unverified=origin.unverified,
            skipped_steps=origin.skipped_steps,
            unmatched=rebuilt.unmatched,
        )


class DatasetMethods(ProjectBase):
    def export_dataset(self, version: PathOrName, source: str | Sequence[str] = (), **options: Any) -> Dataset:
        """Cleans one or more sources into a dataset version. `options` are fields of `ExportRequest`."""
        return self.execute(ExportRequest.parse(version=version, **{"sources": source} | options))

    def rebuild_dataset(self, links: PathOrName, source: str | Sequence[str] = (), **options: Any) -> RebuildResult:
        """Rebuilds a dataset that was published as URLs and hashes. `options` are fields of `RebuildRequest`."""
        return self.execute(RebuildRequest.parse(links=links, **{"sources": source} | options))

    def open_dataset(self, reference: PathOrName, source: str | None = None) -> Dataset:
        """`reference` is a directory, a name, or a version for its newest export (of `source`). Needs no database."""
        return Dataset.open(find_export(self.settings.exports, reference, source))

    def get_dataset(self, name: str) -> Dataset:
        """The export with this name in the catalog. It never reads `name` as a path, so `name` may be untrusted."""
        for record in self.list_datasets():
            if record.name == name and record.present:
                return Dataset.open(record.path)
        raise NotFoundError(f"there is no export {name!r}")

    def list_datasets(self) -> Table[DatasetRecord]:
        """The exports in the catalog, oldest first."""
        from db import catalog

        with self.connect() as conn:
            return Table(DatasetRecord(**vars(entry)) for entry in catalog.list_datasets(conn, self.settings.home))

    def list_versions(self) -> list[str]:
        """The names of the shipped recipes."""
        from cleaning import recipe

        return recipe.list_versions()

    def compare_datasets(self, old: PathOrName, new: PathOrName, *, with_texts: bool = False) -> pl.DataFrame:
        """One row for each review that was added, dropped or changed, with the cause and optionally its texts."""
        from cleaning.diff import compare_exports

        paths = [find_export(self.settings.exports, reference) for reference in (old, new)]
        return compare_exports(*paths, with_texts=with_texts)

    def summarize_differences(self, old: PathOrName, new: PathOrName) -> Table[dict[str, Any]]:
        """The number of reviews that were added, dropped and changed, by cause."""
        from cleaning.diff import summarize_differences

        paths = [find_export(self.settings.exports, reference) for reference in (old, new)]
        cache_key = tuple((path, (path / MANIFEST_FILENAME).stat().st_mtime_ns) for path in paths)
        cache = self.get_cache("comparisons", _MAX_CACHED_COMPARISONS)
        return Table(cache.get_or_compute(cache_key, lambda: summarize_differences(self.compare_datasets(*paths))))

    def verify_datasets(self, *references: PathOrName) -> Table[Verification]:
        """Checks files against the checksums in their manifests. By default, for every export in the catalog."""
        paths = [find_export(self.settings.exports, reference) for reference in references]
        return Table(map(_verify_export, paths or [record.path for record in self.list_datasets()]))

    def remove_dataset(self, reference: PathOrName, *, keep_added_files: bool = False) -> Path:
        """Deletes an export, given its name or directory, and its catalog entry. Returns its directory.

        If files were added to it or edited, it raises, or with `keep_added_files` leaves those in the directory.
        """
        from cleaning.output.directory import remove_export
        from db import catalog

        path = self._find_export_to_remove(os.fspath(reference))
        with self.connect() as conn:
            if (path / MANIFEST_FILENAME).exists():
                remove_export(path, keep_added_files=keep_added_files)
            catalog.delete_dataset(conn, self.settings.home, path)
        return path

    def _find_export_to_remove(self, text: str) -> Path:
        directory = Path(text).expanduser().resolve()
        records = self.list_datasets()
        if any(record.path == directory for record in records):
            return directory
        paths = [record.path for record in records if record.name == text]
        if len(paths) > 1:
            raise DerlemError(f"{text} is in several directories; give one of {', '.join(map(str, paths))}")
        if paths:
            return paths[0]
        path = find_export(self.settings.exports, text)
        # A version resolves to whichever export is newest, which is too ambiguous for a deletion.
        if path != directory and path.name != text:
            raise DerlemError(f"{text} is a version; give the export's own name, such as {path.name}")
        return path


def _verify_export(path: Path) -> Verification:
    from cleaning.output.directory import verify_export

    try:
        return Verification(path, verify_export(path))
    except DerlemError as error:
        return Verification(path, [str(error)])
