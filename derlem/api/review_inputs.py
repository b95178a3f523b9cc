"""Streams the reviews of a source, an export or a file as rows of one type."""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from derlem.api.base import ProjectBase
from derlem.api.dataset import Dataset
from derlem.api.dataset_lookup import find_export
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError, NotFoundError
from derlem_core.events import Listener, Note
from derlem_core.manifest import MANIFEST_FILENAME
from training.polarity import get_polarity


@dataclass(frozen=True, slots=True, kw_only=True)
class InputReview:
    id: str
    item: str | None = None
    item_title: str | None = None
    rating: float | None = None
    rating_max: float | None = None
    date: dt.date | None = None
    title: str | None = None
    text: str = ""
    extra: dict[str, Any] | None = None

    @property
    def polarity(self) -> int:
        return get_polarity(self.rating, self.rating_max) if self.rating_max else 0


@dataclass(frozen=True)
class ReviewInput:
    name: str
    key: str
    """Stays the same when reviews are added."""
    language: str | None
    iter_reviews: Callable[[], Generator[InputReview]]
    """Each call starts at the first review."""


def open_input(
    project: ProjectBase,
    reference: str | None,
    source: str | None,
    on_event: Listener,
    **file_options: Any,
) -> ReviewInput:
    """`reference` is an export or a file. `file_options` are passed to `crawler.files.read`."""
    if reference is None and source is not None and _is_file_or_export(project, source):
        reference = source
        source = None
    if reference is None:
        return _open_source(project, source)
    path = Path(reference).expanduser()
    if path.exists() and not (path / MANIFEST_FILENAME).is_file():
        if source:
            raise DerlemError(f"give the file {reference} or --source {source}, not both")
        return _open_file(path, on_event, **file_options)
    try:
        return _open_export(Dataset.open(find_export(project.settings.exports, reference, source)))
    except NotFoundError as error:
        raise NotFoundError(f"no file {reference!r}, and {error}") from None


def _is_file_or_export(project: ProjectBase, name: str) -> bool:
    directories = (Path(name).expanduser(), project.settings.exports / name)
    return directories[0].is_file() or any((directory / MANIFEST_FILENAME).is_file() for directory in directories)


def _open_source(project: ProjectBase, name: str | None) -> ReviewInput:
    from db import review_queries, sources

    if name is None:
        raise DerlemError("give --source NAME, an export or a file")
    with project.connect() as conn:
        source = sources.get_source(conn, name)

    def iter_reviews() -> Generator[InputReview]:
        with project.connect() as conn, closing(review_queries.iter_reviews(conn, source)) as rows:
            yield from map(_build_review, rows)

    return ReviewInput(name, f"source:{name}", source.language, iter_reviews)


def _open_export(dataset: Dataset) -> ReviewInput:
    from cleaning.output.parquet import list_data_files, read_parquet

    dataset.check_has_text()

    def iter_reviews() -> Generator[InputReview]:
        for _, path in list_data_files(dataset.path):
            for row in read_parquet(path).iter_rows(named=True):
                # `text` is lowercased and tokenized by most recipes, which the encoder reads less well.
                yield _build_review(row | {"id": row["review_id"], "text": row["original_text"] or row["text"]})

    return ReviewInput(dataset.name, f"export:{dataset.name}", dataset.manifest.language, iter_reviews)


def _build_review(row: Mapping[str, Any]) -> InputReview:
    values = {name: row[name] for name in InputReview.__slots__ if row.get(name) is not None}
    if isinstance(values.get("extra"), str):
        values["extra"] = json.loads(values["extra"])
    return InputReview(**values)


def _open_file(
    path: Path, on_event: Listener, *, language: str | None, mapping: Mapping[str, str], **read_options: Any
) -> ReviewInput:
    """A review without an id gets its row's number, from 1. Rejected rows are reported once."""
    from crawler.files import Report, read
    from db.records import Item

    if path.exists() and not (path.is_file() or path.is_dir()):
        raise DerlemError(f"{path} can be read only once, and topics need two passes: save it to a file first")
    with closing(iter_file_rows(path, mapping)) as rows:
        first_row = next((row for _, row in rows if isinstance(row, dict)), {})
    if "id" in first_row and not {"id", "review_id"} & mapping.keys() and "review_id" not in first_row:
        mapping = {"id": "id", **mapping}  # an import drops ids that only number the rows
    has_reported = False

    def iter_reviews() -> Generator[InputReview]:
        nonlocal has_reported
        report = Report()
        item_titles: dict[str, str | None] = {}
        for record in read([path], language=language, mapping=mapping, report=report, **read_options):
            if isinstance(record, Item):
                item_titles[record.id] = record.title or item_titles.get(record.id)
                continue
            values = {name: getattr(record, name, None) for name in InputReview.__slots__}
            values["extra"] = _remove_added_columns(record.extra or {}) or None
            row_id = record.id or str(report.reviews + report.bad)
            yield _build_review(values | {"id": row_id, "item_title": item_titles.get(record.item)})
        if report.bad and not has_reported:
            on_event(Note(f"Skipped {format_count(report.bad, 'bad row')}. The first: {report.bad_rows[0]}"))
        has_reported = True

    return ReviewInput(path.name, f"file:{path.resolve()}", language, iter_reviews)


def iter_file_rows(path: Path, mapping: Mapping[str, str]) -> Generator[tuple[str, dict[str, Any] | Exception]]:
    """Each row's location, and its cells as the file has them or the reason why it is unreadable."""
    from crawler.files.column_mapping import ColumnMapper
    from crawler.files.discovery import InputFinder
    from crawler.files.report import Report, format_location
    from crawler.files.tables import Table

    for table in InputFinder(None, ColumnMapper(mapping), Report()).find_inputs(path, str(path)):
        if isinstance(table, Table):
            yield from ((format_location(table.name, line), row) for line, row in table.rows)


def _remove_added_columns(extra: dict[str, Any]) -> dict[str, Any]:
    """A file that was annotated before has them, and the reader flattens `topics` to `topics.NAME`."""
    return {key: value for key, value in extra.items() if key.partition(".")[0] not in ("topics", "predicted_rating")}
