"""Streams a workbook's rows to stdout under a memory limit: `python workbook_worker.py PATH MEMORY_BYTES`.

calamine allocates a sheet's whole bounding rectangle, in every format, before it reports the sheet's size, and aborts
its process if the allocation fails. So it runs in a process of its own, which imports nothing of derlem.

The output is a sequence of pickled `(kind, payload)` messages: `("sheet", name)`, `("rows", [(line, cells), ...])`
and `("hidden", name)`. On failure, the exit status is nonzero and the cause is on stderr.
"""

import pickle
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

_BATCH_ROWS = 500


def generate_messages(path: Path) -> Iterator[tuple[str, Any]]:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for metadata in book.sheets_metadata:
            if metadata.typ != SheetTypeEnum.WorkSheet or metadata.visible != SheetVisibleEnum.Visible:
                yield "hidden", metadata.name
                continue
            yield "sheet", metadata.name
            for batch in batched(_read_rows(book, metadata.name), _BATCH_ROWS, strict=False):
                yield "rows", batch


def _read_rows(book: CalamineWorkbook, sheet_name: str) -> Iterator[tuple[int, list[Any]]]:
    """Yields the rows that have a value, with their line numbers. An error value such as `#N/A` is an empty cell."""
    try:
        sheet = book.get_sheet_by_name(sheet_name, load_merged_cells=True)
        merged_ranges = sorted(sheet.merged_cell_ranges, reverse=True)
    except MergedCellsNotSupported:  # OpenDocument
        sheet = book.get_sheet_by_name(sheet_name, load_merged_cells=False)
        merged_ranges = []
    if sheet.start is None:
        return
    padding = [""] * sheet.start[1]  # calamine omits the empty columns on the left, but not the empty rows on top
    merged_cells: dict[int, tuple[int, Any]] = {}  # by column index: the range's last row index, and its value
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for row_index, raw_cells in enumerate(rows):
        cells = padding + ["" if type(cell) is CellError else cell for cell in raw_cells]
        has_own_value = cells.count("") < len(cells)
        while merged_ranges and merged_ranges[-1][0][0] <= row_index:
            (_, column_index), (last_row_index, _) = merged_ranges.pop()
            if column_index < len(cells):
                merged_cells[column_index] = (last_row_index, cells[column_index])
        if has_own_value:  # otherwise it is the lower part of a tall row
            for column_index, (last_row_index, value) in merged_cells.items():
                if row_index <= last_row_index:
                    cells[column_index] = value
            yield row_index + 1, cells


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # the inherited limit is lower, or the platform refuses the limit
        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]), int(sys.argv[2])))
    try:
        for message in generate_messages(Path(sys.argv[1])):
            pickle.dump(message, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except CalamineError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
