"""Erases an author from the store, the page archive, and every export and run that can be found."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from cleaning import id_maps, pseudonyms
from cleaning.erasure import erase_from_export, find_exported_reviews
from crawler.state import archive, result_writer
from db import catalog, erasure, removed_authorship, sources
from db.connection import Connection
from db.secrets import get_pseudonym_key
from db.tombstones import Tombstones, add_tombstone, compute_author_digest
from derlem.api import erasure_log
from derlem.api.authorship import AuthoredReviews
from derlem.api.display import Result
from derlem.api.leftovers import remove_leftovers
from derlem.api.publications import list_publications
from derlem.settings import Settings
from derlem_core.errors import DerlemError
from derlem_core.manifest import MANIFEST_FILENAME, read_manifest
from training import runs
from training.erasure import contains_user, erase_from_run


@dataclass
class ErasureResult(Result):
    reviews: int = 0
    pages: int = 0
    exports: list[Path] = field(default_factory=list)
    runs: list[Path] = field(default_factory=list)
    trained_on: list[Path] = field(default_factory=list)
    maybe_trained_on: list[Path] = field(default_factory=list)  # runs whose export no longer exists
    missing: list[Path] = field(default_factory=list)  # in the catalog, but moved or deleted
    unverified: list[Path] = field(default_factory=list)  # exports of a source whose authors the store lacks
    leftovers: list[Path] = field(default_factory=list)  # temporary files of killed commands, now deleted
    published: list[str] = field(default_factory=list)  # URLs of published copies that hold erased reviews
    maybe_published: list[str] = field(default_factory=list)  # URLs of published copies whose export is gone


@dataclass(frozen=True)
class Subject:
    """The author whom an erasure removes."""

    source_name: str
    author: str | None  # None if only the erasure log identifies them, and the source has nothing of theirs
    digest: bytes  # their tombstone
    user: str  # their pseudonym

    @classmethod
    def from_author(cls, key: bytes, source_name: str, author: str) -> Self:
        digest = compute_author_digest(key, author)
        return cls(source_name, author, digest, pseudonyms.compute_user_id(key, source_name, author))


def erase_author(
    conn: Connection,
    settings: Settings,
    source_name: str,
    author: str,
    confirm: Callable[[int], None] = lambda review_count: None,
) -> ErasureResult:
    """`confirm` gets the number of reviews, and may raise. Exports of removed sources of that name are included."""

    def confirm_known_author(review_count: int, unverified_paths: list[Path]) -> None:
        source = sources.find_source(conn, source_name)
        is_former_author = source is not None and erasure.is_former_author(conn, source, author)
        if not (review_count or is_former_author or Tombstones(conn, source_name).has_author(author)):
            remove_leftovers(conn, settings)  # a killed import or restore may contain an author whom the store lacks
            raise DerlemError(_describe_unknown_author(conn, source_name, author, unverified_paths))
        confirm(review_count)

    subject = Subject.from_author(get_pseudonym_key(conn), source_name, author)
    return erase_subject(conn, settings, subject, confirm_known_author)


def erase_subject(
    conn: Connection,
    settings: Settings,
    subject: Subject,
    confirm: Callable[[int, list[Path]], None] = lambda review_count, unverified_paths: None,
) -> ErasureResult:
    """The erasure is logged first, and the store is changed last, since it identifies the author's reviews.

    So a failed erasure can be repeated.
    """
    source_name = subject.source_name
    author = subject.author
    source = sources.find_source(conn, source_name)
    authored = AuthoredReviews(get_pseudonym_key(conn), source_name, subject.user)
    for source_id, review_keys in removed_authorship.find_reviews(conn, source_name, subject.digest).items():
        authored.add_source(source_id, review_keys)
    if source:
        reviews = erasure.find_author_reviews(conn, source, author) if author else []
        authored.add_source(source.id, [(review.key, review.twin) for review in reviews])
    eraser = _FileEraser(conn, settings, source_name, authored)
    result = eraser.result
    confirm(authored.count, result.unverified)
    _log_erasure(conn, settings, subject, source)

    if source and author:
        with sources.open_revision(conn, source, "erase") as revision:
            reviews = erasure.find_author_reviews(conn, source, author)
            revision.has_changes = bool(reviews) or erasure.is_former_author(conn, source, author)
            authored.add_source(source.id, [(review.key, review.twin) for review in reviews])
            eraser.erase_files()
            erasure.delete_author_reviews(conn, source, author, reviews)
            result_writer.erase_pending_reviews(conn, source, author)
            result.pages = archive.erase_author_pages(conn, source, author)
            add_tombstone(conn, source_name, subject.digest)
    else:
        add_tombstone(conn, source_name, subject.digest)
    # An export that finishes before the commit doesn't detect the erasure, but it is in the catalog by now.
    eraser.erase_files()
    removed_authorship.delete_author(conn, source_name, subject.digest)
    eraser.add_derived_runs()
    eraser.erase_id_maps()
    eraser.add_published_copies()
    shutil.rmtree(settings.cache, ignore_errors=True)  # its models were fitted to reviews
    result.leftovers += remove_leftovers(conn, settings)
    result.reviews = authored.count
    return result


def _log_erasure(conn: Connection, settings: Settings, subject: Subject, source: sources.Source | None) -> None:
    key_id = erasure_log.compute_key_id(get_pseudonym_key(conn))
    entry = erasure_log.ErasureEntry(
        source=subject.source_name, digest=subject.digest.hex(), key_id=key_id, user=subject.user or None
    )
    if source and subject.author and (reference := erasure.find_first_review(conn, source, subject.author)):
        entry.source_created_at, entry.review_number = reference
    erasure_log.append_entries(erasure_log.get_log_path(settings), [entry])
    erasure_log.log_stored_erasures(conn, erasure_log.get_log_path(settings))


def _describe_unknown_author(conn: Connection, source_name: str, author: str, unverified_paths: list[Path]) -> str:
    author_ids = erasure.find_author_ids(conn, sources.get_source(conn, source_name), author)
    remedy = "`derlem reviews` shows the ids"
    if author_ids:
        remedy = f"that is the name of {', '.join(author_ids)}; give the id"
    warnings = "".join(f". Check {path} yourself: its authors are unknown" for path in unverified_paths)
    return f"{source_name} has no author {author!r}: {remedy}{warnings}"


@contextmanager
def _require_readable() -> Iterator[None]:
    try:
        yield
    except DerlemError as error:
        raise DerlemError(f"{error}. Repair or delete it, then erase again") from error


class _FileEraser:
    """Rewrites the exports and runs of the source, each at most once."""

    def __init__(self, conn: Connection, settings: Settings, source_name: str, authored: AuthoredReviews) -> None:
        self._conn = conn
        self._settings = settings
        self._source_name = source_name
        self._authored = authored
        self._processed_paths: set[Path] = set()
        self._splits_by_export: dict[str, set[str]] = {}  # those that have a review of the author
        self._review_ids_by_export: dict[str, set[str]] = {}
        self._paths_by_export: dict[str, Path] = {}
        self.result = ErasureResult()
        for path in self._list_exports():
            if not authored.add_export(path):
                self.result.unverified.append(path)

    def erase_files(self) -> None:
        review_ids_by_path = {path: self._authored.find_in_export(path) for path in self._list_exports()}
        for path, review_ids in review_ids_by_path.items():
            export_name = read_manifest(path).name
            self._paths_by_export[export_name] = path
            self._review_ids_by_export.setdefault(export_name, set()).update(review_ids)
            splits = (split for split, ids in find_exported_reviews(path, review_ids).items() if ids)
            self._splits_by_export.setdefault(export_name, set()).update(splits)
        for run in self._list_runs():
            if any(source["name"] == self._source_name for source in run.info.export.sources):
                self._erase_run(run)
        for path, review_ids in review_ids_by_path.items():
            if erase_from_export(path, review_ids):
                self.result.exports.append(path)
        self._processed_paths.update(review_ids_by_path)

    def add_derived_runs(self) -> None:
        """A run that started from another's weights is affected by that run's training reviews too."""
        self._processed_paths.clear()
        for run in sorted(self._list_runs(), key=lambda run: run.info.created):
            for paths in (self.result.trained_on, self.result.maybe_trained_on):
                if run.info.started_from in paths and run.path not in (*self.result.trained_on, *paths):
                    paths.append(run.path)

    def erase_id_maps(self) -> None:
        review_ids = set().union(*self._review_ids_by_export.values())
        id_maps.erase_from_stored_maps(self._settings.home, review_ids, self._authored.user)

    def add_published_copies(self) -> None:
        """A copy that an earlier erasure has outdated is named again, until it is replaced."""
        urls_by_status = {"outdated": self.result.published, "unknown": self.result.maybe_published}
        for publication in list_publications(self._settings):
            if self._source_name in publication.sources and publication.status in urls_by_status:
                urls_by_status[publication.status].append(f"{publication.url}/tree/{publication.export_name}")

    def _erase_run(self, run: runs.Run) -> None:
        export_name = run.info.export.name
        review_ids = self._authored.find_in_run(run) | self._review_ids_by_export.get(export_name, set())
        review_ids, users = id_maps.find_run_ids(
            self._settings.home, export_name, self._paths_by_export.get(export_name), review_ids, self._authored.user
        )
        has_user = any(contains_user(run, user) for user in users)
        # Rating models and recommenders are fitted to the validation split too.
        fitted_splits = {"train"} if run.info.kind == "generator" else {"train", "validation"}
        if has_user or fitted_splits & self._splits_by_export.get(export_name, set()):
            self.result.trained_on.append(run.path)
        elif export_name not in self._splits_by_export:
            self.result.maybe_trained_on.append(run.path)
        if sum(erase_from_run(run, review_ids, user) for user in users):
            self.result.runs.append(run.path)
        self._processed_paths.add(run.path)

    def _list_exports(self) -> list[Path]:
        datasets = catalog.list_datasets(self._conn, self._settings.home)
        catalog_paths = [dataset.path for dataset in datasets if self._source_name in dataset.sources]
        paths = self._list_unprocessed(catalog_paths, self._settings.exports, MANIFEST_FILENAME)
        with _require_readable():
            return [
                path
                for path in paths
                if any(source.name == self._source_name for source in read_manifest(path).sources)
            ]

    def _list_runs(self) -> list[runs.Run]:
        catalog_paths = [run.path for run in catalog.list_runs(self._conn, self._settings.home)]
        with _require_readable():
            return list(map(runs.open_run, self._list_unprocessed(catalog_paths, self._settings.runs, runs.INFO)))

    def _list_unprocessed(self, catalog_paths: list[Path], parent_directory: Path, filename: str) -> list[Path]:
        """The directories that contain `filename`. A killed run is in `parent_directory`, but not in the catalog."""
        home_paths = [file.parent for file in parent_directory.glob(f"[!.]*/{filename}")]
        paths = dict.fromkeys(path.resolve() for path in (*catalog_paths, *home_paths))
        missing_paths = [path for path in paths if not (path / filename).is_file()]
        self.result.missing += [path for path in missing_paths if path not in self.result.missing]
        return [path for path in paths if path not in self._processed_paths and path not in missing_paths]
