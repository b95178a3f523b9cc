"""The result of reading files: mappings, row counts, rejected rows and cells, and notes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_MAX_ENTRIES = 1000  # per list; further bad rows are only counted
_MAX_CELLS_PER_FIELD = 5


class BadRow(Exception):
    """A row or a cell that can't be stored. For a row, `kind` is its key in `Report.bad_by_kind`."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind


@dataclass(frozen=True)
class RejectedRow:
    file: str
    line: int | None
    reason: str

    def __str__(self) -> str:
        return f"{format_location(self.file, self.line)}: {self.reason}"


@dataclass(frozen=True)
class ColumnReport:
    column: str
    field: str | None  # None if the column is not stored, as a row number is not
    sample: str  # its first value
    confidence: float | None  # from 0 to 1; None for a column that has no field of its own


@dataclass(frozen=True)
class TableReport:
    """How a file or a sheet is read."""

    name: str
    columns: list[ColumnReport]
    item: str | None  # of all its reviews, if no column names the item
    ties: dict[str, list[str]]  # the equally likely columns of a field


@dataclass
class Report:
    reviews: int = 0
    items: int = 0  # rows that describe an item and have no review
    input_count: int = 0  # tables and saved pages whose reading has begun
    bad: int = 0
    bad_by_kind: Counter[str] = field(default_factory=Counter)
    bad_rows: list[RejectedRow] = field(default_factory=list)
    bad_cell_count: int = 0
    bad_cells_by_field: Counter[str] = field(default_factory=Counter)
    bad_cells: list[RejectedRow] = field(default_factory=list)  # the first few of each field; their rows are stored
    tables: list[TableReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    on_bad_row: Callable[[RejectedRow], None] | None = None  # called for every bad row, without a limit

    def reject_row(self, file: str, line: int | None, error: BadRow) -> None:
        rejected_row = RejectedRow(file, line, str(error))
        self.bad += 1
        self.bad_by_kind[error.kind] += 1
        if len(self.bad_rows) < _MAX_ENTRIES:
            self.bad_rows.append(rejected_row)
        if self.on_bad_row:
            self.on_bad_row(rejected_row)

    def reject_cell(self, file: str, line: int | None, field_name: str, error: BadRow) -> None:
        self.bad_cell_count += 1
        self.bad_cells_by_field[field_name] += 1
        if self.bad_cells_by_field[field_name] <= _MAX_CELLS_PER_FIELD:
            self.bad_cells.append(RejectedRow(file, line, str(error)))

    def add_table(self, table: TableReport) -> None:
        if len(self.tables) < _MAX_ENTRIES:
            self.tables.append(table)

    def add_note(self, text: str) -> None:
        if len(self.notes) < _MAX_ENTRIES and text not in self.notes:
            self.notes.append(text)


def format_location(file: str, line: int | None) -> str:
    return file if line is None else f"{file}, line {line}"


def format_value(value: Any) -> str:
    """Formats `value` for an error message, in at most 60 characters."""
    text = repr(value[:80]) if isinstance(value, str) else str(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def format_names(names: list[str]) -> str:
    return ", ".join(format_value(name) for name in names[:30]) + (", ..." if len(names) > 30 else "")
