"""The common representation of every file format: a named stream of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from crawler.files.report import BadRow

Row = dict[str, Any]
Rows = Iterator[tuple[int | None, Row | BadRow]]  # each row with the number of its first line

# The columns for the item of the JSON object or key that encloses a row. A row's own item column takes precedence.
ENCLOSING_COLUMNS = {"item": "(enclosing id)", "item_title": "(enclosing title)"}


@dataclass
class Table:
    name: str
    rows: Rows
    # True for CSV and Excel, whose cells are flat and often typed by hand, so ids are trimmed and normalized.
    is_spreadsheet: bool = False
    has_standard_names: bool = False  # the column names are derlem's own, so nothing is inferred
    default_item: str | None = None  # for rows with no item, which are bad if this is None
    default_rating_max: float | None = None  # used if neither the rows nor the user give a scale
