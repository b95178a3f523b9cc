"""Exports a dataset version from the store."""

import datetime as dt
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import polars as pl

from cleaning import pseudonyms
from cleaning.audit.leakage import LEAKAGE_COLUMNS, audit_leakage
from cleaning.audit.results import Audit, write_audit
from cleaning.audit.selection import audit_selection
from cleaning.errors import CleaningError
from cleaning.output import derived_files, directory, writer
from cleaning.output.formats import FORMATS
from cleaning.pipeline import executors, provenance, revisions, selection
from cleaning.pipeline.executors import WorkerPool
from cleaning.pipeline.reader import Corpus, CorpusReader, ProgressCallback
from cleaning.pipeline.spill import SpillFile
from cleaning.recipe import Recipe, ResolvedRecipe, compute_fingerprint
from cleaning.steps import exclusion, extras
from cleaning.steps.custom import CustomFunction
from db import catalog, snapshot
from db.connection import Connection
from db.secrets import get_pseudonym_key
from db.sources import Source
from derlem_core.export_directory import ExportDirectory
from derlem_core.manifest import EXPORT_FORMAT, MANIFEST_FILENAME, Manifest, SourceRecord, read_manifest

_ERASED_DURING_EXPORT = "an author was erased while the export ran, so it was discarded; export again"
# Counting near-duplicates would nearly double a large export's time, so only a small one stores them.
_MAX_NEAR_DUPLICATE_TOKENS = 250_000
_AUDITED_COLUMNS = (*LEAKAGE_COLUMNS, "step", "rating", "rating_max", "date")
# A crawl that changes nothing in the export must not change its name.
_UNHASHED_SOURCE_KEYS = ("revision", "url", "collected_from", "collected_until")


def export(
    conn: Connection,
    recipe: Recipe,
    source_names: Sequence[str],
    *,
    exports_dir: Path,
    out: Path | None = None,
    as_of: dt.datetime | Path | None = None,
    formats: Sequence[str] = (),
    links_only: bool = False,
    threads: int | None = None,
    cluster: str | None = None,
    progress: ProgressCallback | None = None,
    temporary: bool = False,
    force: bool = False,
) -> ExportDirectory:
    """Writes the export to `out`, or under its name in `exports_dir`, and records it in the catalog.

    `as_of` is a time, or an earlier export's directory.
    `progress` receives the number of reviews cleaned so far, and their total.
    `temporary` lets a schedule delete the export, unless the same export is also made without it.
    `force` allows replacing a different export in `out`.
    """

    def select_reviews(corpus: Corpus, manifest: Manifest) -> pl.DataFrame:
        extras.check_extras_exist(recipe.keep, corpus.extra_names)
        if "exclude" in recipe.steps:
            exclusion.check_files_match(conn, recipe.exclude, manifest.source_names, corpus.index["review_id"])
        return selection.select_reviews(corpus, manifest)

    exporter = Exporter(conn, exports_dir, out, formats, links_only, threads, cluster, progress, temporary, force)
    return exporter.run_export(source_names, as_of, recipe.resolve, select_reviews, recipe.custom_functions)


@dataclass(frozen=True)
class Exporter:
    """The destination and options of an export. The arguments of `run_export` determine its content."""

    conn: Connection
    exports_dir: Path
    out: Path | None = None
    formats: Sequence[str] = ()
    links_only: bool = False
    threads: int | None = None
    cluster: str | None = None
    progress: ProgressCallback | None = None
    temporary: bool = False
    force: bool = False

    def run_export(
        self,
        source_names: Sequence[str],
        as_of: dt.datetime | Path | None,
        resolve_recipe: Callable[[str], ResolvedRecipe],
        select_reviews: Callable[[Corpus, Manifest], pl.DataFrame],
        custom_functions: Sequence[CustomFunction] = (),
    ) -> ExportDirectory:
        """`resolve_recipe` takes a language. `select_reviews` returns the index with `split`, `step` and `reason`."""
        self.check_options()
        pseudonym_key = get_pseudonym_key(self.conn)
        self._parent_directory.mkdir(parents=True, exist_ok=True)
        catalog.record_work_directory(self.conn, self._home, self._parent_directory)
        with (
            tempfile.TemporaryFile(dir=self._parent_directory) as spill_file,
            executors.open_thread_pool(self.threads) as thread_pool,
        ):
            with self._open_cleaning_pool(thread_pool) as cleaning_pool, snapshot.open_snapshot(self.conn):
                source_revisions = revisions.resolve_revisions(self.conn, pseudonym_key, source_names, as_of)
                language = revisions.get_language(source_revisions)
                recipe = resolve_recipe(language)
                self._check_same_recipe(recipe)
                reader = CorpusReader(self.conn, pseudonym_key, source_revisions, recipe, language, custom_functions)
                corpus = reader.read_corpus(cleaning_pool, SpillFile(spill_file), self.progress)
            sources = [source for source, _ in source_revisions]
            if corpus is None:
                names = ", ".join(source.name for source in sources)
                time_qualifier = " at that time" if as_of else ""
                raise CleaningError(f"the export would be empty: {names} had no reviews{time_qualifier}")
            manifest = self._build_manifest(reader, corpus)
            corpus.index = select_reviews(corpus, manifest)
            manifest.counts = selection.count_by_step(corpus.index, recipe)
            manifest.splits = selection.count_by_split(corpus.index)
            result, is_new = self._write_export(corpus, manifest, thread_pool, sources)
        self._record_export(result, sources, is_new=is_new)
        return result

    def check_options(self) -> None:
        """Raises for options that are invalid regardless of the store's content."""
        for name in self.formats:
            if name not in FORMATS:
                raise CleaningError(f"there is no format {name!r}; the formats are {', '.join(FORMATS)}")
        if self.formats and self.links_only:
            raise CleaningError("--format can't be combined with --links-only: such an export has no text")
        if self._output_directory:
            directory.check_replaceable(self._output_directory)

    @property
    def _home(self) -> Path:
        return self.exports_dir.parent

    @property
    def _output_directory(self) -> Path | None:
        return self.out.expanduser().resolve() if self.out else None

    @property
    def _parent_directory(self) -> Path:
        return self._output_directory.parent if self._output_directory else self.exports_dir

    def _check_same_recipe(self, recipe: ResolvedRecipe) -> None:
        """Fails before any cleaning if `out` holds the export of another recipe."""
        if self._output_directory and not self.force:
            directory.check_same_export(self._output_directory, lambda existing: existing.recipe == recipe)

    def _open_cleaning_pool(self, thread_pool: WorkerPool) -> AbstractContextManager[WorkerPool]:
        return executors.connect_cluster(self.cluster) if self.cluster else nullcontext(thread_pool)

    def _build_manifest(self, reader: CorpusReader, corpus: Corpus) -> Manifest:
        """The name, splits, counts and files are filled in as the export proceeds."""
        source_records = [
            SourceRecord(
                name=source.name,
                origin=pseudonyms.compute_source_fingerprint(reader.pseudonym_key, source.id),
                revision=revision,
                synthetic=source.synthetic,
                **provenance.describe_provenance(self.conn, source, revision, corpus.items),
                **selection.summarize_source(corpus.index, source),
            )
            for source, revision in reader.source_revisions
        ]
        return Manifest(
            format=EXPORT_FORMAT,
            name="",
            language=reader.language,
            rating_max=_resolve_rating_max(reader.recipe, source_records),
            synthetic=any(record.synthetic for record in source_records),
            links_only=self.links_only,
            formats=sorted(set(self.formats)),
            sources=source_records,
            erasures=[],
            recipe=reader.recipe,
            derlem_version=metadata.version("derlem"),
        )

    def _write_export(
        self, corpus: Corpus, manifest: Manifest, pool: WorkerPool, sources: Sequence[Source]
    ) -> tuple[ExportDirectory, bool]:
        """Returns the export, and whether this call wrote it. An identical, undamaged one at the target is kept."""
        with directory.create_staging_directory(self._parent_directory) as staging_directory:
            writer.write_tables(staging_directory, corpus, manifest, pool)
            manifest.files = directory.compute_checksums(staging_directory, known_checksums={})
            manifest.name = _compute_name(manifest)
            target = self._output_directory or self.exports_dir / manifest.name
            is_new = not _has_intact_export(target, manifest)
            if is_new:
                corpus.index = corpus.index.select(_AUDITED_COLUMNS)  # frees memory for the audit
                write_audit(staging_directory, _build_audit(staging_directory, corpus.index, manifest))
                corpus.index = corpus.index.clear()  # frees memory for the report
                derived_files.write_derived_files(staging_directory, manifest, pool)
            # Checked before the commit, so that a discarded export replaces nothing.
            if self._has_concurrent_erasure(sources):
                raise CleaningError(_ERASED_DURING_EXPORT)
            if is_new:
                directory.commit_directory(staging_directory, target, force=self.force)
            else:
                (target / MANIFEST_FILENAME).touch()  # its mtime makes it the version's newest export
                manifest = read_manifest(target)
        return ExportDirectory(target, manifest), is_new

    def _has_concurrent_erasure(self, sources: Sequence[Source]) -> bool:
        return any(snapshot.is_erased_since(self.conn, source, source.revision) for source in sources)

    def _record_export(self, result: ExportDirectory, sources: Sequence[Source], *, is_new: bool) -> None:
        catalog.record_dataset(
            self.conn,
            self._home,
            result.path,
            name=result.name,
            recipe=result.manifest.recipe["name"],
            sources=[source.name for source in sources],
            reviews=result.reviews,
            temporary=self.temporary,
        )
        # From here on an erasure finds this export. One that ran since the last check found only an earlier export.
        if self._has_concurrent_erasure(sources):
            if is_new:
                directory.remove_export(result.path, keep_added_files=True)
                catalog.delete_dataset(self.conn, self._home, result.path)
            raise CleaningError(_ERASED_DURING_EXPORT)


def _resolve_rating_max(recipe: ResolvedRecipe, sources: Sequence[SourceRecord]) -> float | None:
    """The recipe's scale, or else the widest of the sources'. None if no source has one."""
    source_maxima = [source.rating_max for source in sources if source.rating_max]
    return recipe["rating_max"] or max(source_maxima, default=None)


def _build_audit(export_directory: Path, index: pl.DataFrame, manifest: Manifest) -> Audit:
    selection_audit = audit_selection(index, manifest.rating_max)
    if not manifest.links_only and selection_audit.kept.tokens <= _MAX_NEAR_DUPLICATE_TOKENS:
        from cleaning.audit.auditor import audit_data_files  # numpy takes 0.1 s to import

        return Audit(selection_audit, audit_data_files(export_directory, manifest))
    # 64 bits of the digest suffice for a count, and halve the hash tables.
    rows = index.select(LEAKAGE_COLUMNS).with_columns(pl.col("text_digest").cast(pl.UInt64, wrap_numerical=True))
    return Audit(selection_audit, audit_leakage(rows.filter(index["step"].is_null())))


def _compute_name(manifest: Manifest) -> str:
    content = manifest.to_dict()
    content |= {"name": None, "derlem_version": None}
    for source in content["sources"]:
        source |= dict.fromkeys(_UNHASHED_SOURCE_KEYS)
    suffix = "-links" if manifest.links_only else ""
    return f"{manifest.recipe['name']}{suffix}-{compute_fingerprint(content)[:6]}"


def _has_intact_export(target: Path, manifest: Manifest) -> bool:
    """Whether `target` already holds the export of `manifest`, undamaged."""
    if not (target / MANIFEST_FILENAME).exists():
        return False
    existing = read_manifest(target)
    if existing.name != manifest.name:
        return False
    has_same_tables = manifest.files.items() <= existing.files.items()
    if not existing.erasures and not has_same_tables:
        raise CleaningError(f"{target} is another export of the same name; write this one elsewhere with --out")
    return not directory.verify_export(target)
