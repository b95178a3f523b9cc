"""Imports files into a source, and undoes an import."""

from __future__ import annotations

import datetime as dt
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.display import Result, Table
from derlem.api.requests import Operation, PathOrName, References
from derlem_core.events import Step

if TYPE_CHECKING:
    from crawler.files import Report


@dataclass(frozen=True)
class BadRow(Result):
    file: str
    line: int | None
    reason: str

    def __str__(self) -> str:
        location = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{location}: {self.reason}"


@dataclass(frozen=True)
class ColumnMapping(Result):
    column: str
    field: str | None
    """A key of `mapping`, `extra` for a column that has no field, or None for one that is not stored."""
    sample: str
    """The column's first value."""
    confidence: float | None
    """1 if given, above 0.9 for a standard name, and about 0.3 if only the values suggest the field."""


@dataclass(frozen=True)
class TableMapping(Result):
    """How one file or sheet is read."""

    name: str
    columns: Table[ColumnMapping]
    item: str | None
    """The item of all its reviews, if no column names one."""
    ties: dict[str, list[str]]
    """The equally likely columns of a field. The import needs `mapping` to choose one."""


@dataclass(frozen=True)
class ImportPreview(Result):
    """The result of reading the first 1,000 rows of each table."""

    tables: Table[TableMapping]
    reviews: Table[dict[str, Any]]
    """The first five of each table, with the fields that have a value."""
    fields: list[str]
    """The valid keys of `mapping`."""
    bad: int
    bad_by_kind: dict[str, int]
    bad_rows: Table[BadRow]
    bad_cells_by_field: dict[str, int]
    bad_cells: Table[BadRow]
    notes: list[str]
    error: str | None
    """The reason for which the import would fail."""


@dataclass(frozen=True)
class ImportResult(Result):
    source: str
    new: int
    edited: int
    unchanged: int
    repeated: int
    """Rows that repeat an id, or a review of an earlier file."""
    erased: int
    """Reviews that were skipped because their authors are erased."""
    other_changes: int
    items: int
    """Rows that describe an item and contain no review."""
    bad: int
    bad_by_kind: dict[str, int]
    bad_rows: Table[BadRow]
    """The first 1,000."""
    bad_cells_by_field: dict[str, int]
    """Cells that could not be read. Their reviews are stored, with the cell in `extra`."""
    bad_cells: Table[BadRow]
    """The first five of each field."""
    tables: Table[TableMapping]
    notes: list[str]
    gone: int = 0
    """Reviews that a snapshot lacks."""


@dataclass(frozen=True)
class UndoResult(Result):
    source: str
    undone_revision: int
    revision: int
    removed: int
    reverted: int
    other_changes: int


class ImportRequest(Operation[ImportResult]):
    paths: References = Field(min_length=1)
    source: str
    lang: str | None = None
    rating_max: float | None = None
    mapping: dict[str, str] = Field(default_factory=dict, description="The column of each field.")
    item: str | None = Field(
        default=None, description="The item of every review. The default is a column or the file's name."
    )
    date_order: str | None = None
    snapshot: bool = Field(default=False, description="Mark the source's reviews that the files lack as gone.")
    accept_changes: bool = Field(default=False, description="Store a snapshot that lacks suspiciously many reviews.")
    editorial: bool | None = None
    bad_rows: Path | None = Field(default=None, description="A new file that lists every bad row, as JSON Lines.")

    def execute(self, project: ProjectBase) -> ImportResult:
        from crawler.files import Report
        from crawler.files.storing import import_files
        from db import catalog

        report = Report()
        with _write_bad_rows(report, self.bad_rows), project.connect() as conn, project.report_progress() as on_event:
            catalog.record_work_directory(conn, project.settings.home, Path(tempfile.gettempdir()))
            on_event(Step("Reading", 0, 0))
            counts = import_files(
                conn,
                [Path(path).expanduser() for path in self.paths],
                self.source,
                language=self.lang,
                rating_max=self.rating_max,
                editorial=self.editorial,
                mapping=self.mapping,
                item=self.item,
                date_order=self.date_order,
                snapshot=self.snapshot,
                accept_changes=self.accept_changes,
                sites=project.settings.sites,
                report=report,
                on_progress=lambda _, finished: on_event(Step("Storing" if finished else "Reading", report.reviews, 0)),
            )
        return ImportResult(source=self.source, **asdict(counts), items=report.items, **_convert_report(report))

    def preview(self, project: ProjectBase) -> ImportPreview:
        from crawler.files.preview import preview_files
        from crawler.schema_inference.vocabulary import load_vocabulary
        from db import sources

        source = None
        if self.source:
            with project.connect() as conn:
                source = sources.find_source(conn, self.source)
        preview = preview_files(
            self.paths,
            language=self.lang or (source and source.language),
            rating_max=self.rating_max or (source and source.rating_max),
            mapping=self.mapping,
            item=self.item,
            date_order=self.date_order,
            sites=project.settings.sites,
        )
        reviews = [
            {name: value for name, value in asdict(review).items() if value is not None and name != "date_is_rough"}
            for review in preview.reviews
        ]
        fields = list(load_vocabulary().standard_names)
        return ImportPreview(
            reviews=Table(reviews), fields=fields, error=preview.error, **_convert_report(preview.report)
        )


def _convert_report(report: Report) -> dict[str, Any]:
    """Returns the fields that `ImportResult` and `ImportPreview` share."""
    return {
        "tables": Table(
            TableMapping(
                table.name, Table(ColumnMapping(**asdict(column)) for column in table.columns), table.item, table.ties
            )
            for table in report.tables
        ),
        "bad": report.bad,
        "bad_by_kind": dict(report.bad_by_kind.most_common()),
        "bad_rows": Table(BadRow(**asdict(row)) for row in report.bad_rows),
        "bad_cells_by_field": dict(report.bad_cells_by_field.most_common()),
        "bad_cells": Table(BadRow(**asdict(cell)) for cell in report.bad_cells),
        "notes": report.notes,
    }


@contextmanager
def _write_bad_rows(report: Report, path: Path | None) -> Iterator[None]:
    """The file is removed if no row is bad."""
    if path is None:
        yield
        return
    with path.open("x", encoding="utf-8") as file:
        report.on_bad_row = lambda row: print(json.dumps(asdict(row)), file=file)
        try:
            yield
        finally:
            if not report.bad:
                path.unlink()


class ImportMethods(ProjectBase):
    def import_files(self, paths: PathOrName | Iterable[PathOrName], source: str, **options: Any) -> ImportResult:
        """Stores the reviews of files in one transaction. `options` are fields of `ImportRequest`."""
        return self.execute(ImportRequest.parse(paths=paths, source=source, **options))

    def preview_import(
        self, paths: PathOrName | Iterable[PathOrName], source: str = "", **options: Any
    ) -> ImportPreview:
        """Shows what `import_files` would read, and stores nothing. `source` may give the language and scale."""
        return ImportRequest.parse(paths=paths, source=source, **options).preview(self)

    def undo_import(
        self, source: str, confirm: Callable[[int, dt.datetime], None] = lambda revision, created_at: None
    ) -> UndoResult:
        """Reverts the source's last import, as a new revision. `confirm` gets its revision and time, and may raise."""
        from db import sources
        from db.undo import undo_last_import

        with self.connect() as conn:
            result = undo_last_import(
                conn, sources.get_source(conn, source), lambda revision: confirm(revision.number, revision.created_at)
            )
        return UndoResult(source, **asdict(result))
