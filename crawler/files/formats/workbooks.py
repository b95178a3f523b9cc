"""Reads Excel and OpenDocument workbooks."""

import pickle
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from crawler.errors import CrawlerError
from crawler.files import headers
from crawler.files.column_mapping import ITEM_FIELDS, ColumnMapper
from crawler.files.report import Report
from crawler.files.tables import Table
from crawler.schema_inference.name_evidence import score_name
from crawler.schema_inference.standard_names import map_standard_names

_WORKER_PATH = Path(__file__).with_name("workbook_worker.py")
_BASE_MEMORY_BYTES = 256 * 2**20
_MEMORY_BYTES_PER_FILE_BYTE = 500
_MEMORY_ERRORS = ("memory allocation", "MemoryError", "Cell limit exceeded")  # Rust's, Python's and calamine's

type _Row = tuple[int, list[Any]]  # line number and cells


def read_tables(path: Path, name: str, mapper: ColumnMapper, report: Report) -> Iterator[Table]:
    """Yields each visible sheet with a known header, or else the longest."""
    unrecognised: list[tuple[int, Table]] = []
    has_known_header = False
    with closing(_read_batches(path, name, report)) as batches:
        for label, sheet_batches in groupby(batches, key=itemgetter(0)):
            rows = chain.from_iterable(map(itemgetter(1), sheet_batches))
            first_rows = list(islice(rows, headers.HEADER_SEARCH_ROWS))
            header, data_start, is_recognised = _find_header([cells for _, cells in first_rows], mapper)
            data_rows = chain(first_rows[data_start:], rows)
            if is_recognised:
                has_known_header = True
                yield Table(label, headers.apply_header(data_rows, header), is_spreadsheet=True)
            else:
                buffered = [] if has_known_header else list(data_rows)
                unrecognised.append(
                    (len(buffered), Table(label, headers.apply_header(buffered, header), is_spreadsheet=True))
                )
    unrecognised.sort(key=itemgetter(0))
    if unrecognised and not has_known_header:
        yield unrecognised.pop()[1]
    for _, table in unrecognised:
        report.add_note(f"{table.name}: skipped, since its header names neither a text nor an item")


def _find_header(first_rows: list[list[Any]], mapper: ColumnMapper) -> tuple[list[Any], int, bool]:
    """Returns the header, the index of the first data row, and whether the header is recognised."""
    index, known_name_count, is_header = headers.find_header(first_rows, mapper)
    if mapper.uses_column_numbers or not is_header:
        return headers.build_numbered_header(len(first_rows[0])), index + is_header, False
    names = [str(cell).strip() for cell in first_rows[index]]
    columns = map_standard_names(names, mapper.resolve_overrides(names))
    has_item = known_name_count >= 2 and not ITEM_FIELDS.isdisjoint(columns)
    has_text = "text" in columns or (known_name_count > 0 and any("text" in score_name(name) for name in names))
    return first_rows[index], index + 1, has_item or (has_text and index + 1 < len(first_rows))


def _read_batches(path: Path, name: str, report: Report) -> Generator[tuple[str, tuple[_Row, ...]]]:
    """Yields each batch of non-empty rows with its sheet's label."""
    memory_limit = _BASE_MEMORY_BYTES + _MEMORY_BYTES_PER_FILE_BYTE * path.stat().st_size
    command = [sys.executable, "-P", str(_WORKER_PATH), str(path), str(memory_limit)]
    label = name
    with TemporaryFile() as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as worker:
        assert worker.stdout
        while True:
            try:
                kind, payload = pickle.load(worker.stdout)
            except EOFError, pickle.UnpicklingError:
                break
            if kind == "rows":
                yield label, payload
            elif kind == "sheet":
                label = f"{name}, sheet {payload}"
            else:
                report.add_note(f"{name}, sheet {payload}: skipped, since it is hidden or a chart")
        if worker.wait():
            log.seek(0)
            output = log.read().decode(errors="replace").strip()
            if any(message in output for message in _MEMORY_ERRORS):
                raise CrawlerError(
                    f"{label} needs more than {memory_limit // 2**20:,} MB of memory, the limit for a file of its "
                    "size. Delete any cell far outside the table (Ctrl+End goes to it), or save the table as CSV"
                )
            cause = output.rpartition("\n")[2] or f"its reader exited with status {worker.returncode}"
            raise CrawlerError(f"{name} can't be read as a workbook: {cause}")
