"""Reads CSV and TSV, and detects the delimiter, the header row and the quoting."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from typing import Literal, NamedTuple

from crawler.errors import CrawlerError
from crawler.files import decoding, headers
from crawler.files.column_mapping import ColumnMapper
from crawler.files.formats import dated_lines, dong, plain_text, row_repair, text_blocks
from crawler.files.report import BadRow, Report
from crawler.files.tables import Table
from crawler.schema_inference.column_profile import ColumnProfile
from crawler.schema_inference.field_scores import score_text
from crawler.schema_inference.name_evidence import STANDARD_SCORE, score_name

_DELIMITERS = "\t;,|"
_TABLE_SUFFIXES = (".csv", ".tsv")
_MIN_REGULAR_SHARE = 0.6
_MAX_REPORTED_JOINS = 5
_SAMPLE_LINES = 1000
_MAX_SAMPLE_LINE_LENGTH = 100_000
_MAX_REREAD_LINES = 1_000_000  # in total, after unbalanced quotes
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    is_padded: bool = False  # a space follows each delimiter
    is_quoted: bool = True


class _TableStart(NamedTuple):
    dialect: _Dialect
    line_index: int  # of the header or, if there is none, of the first row
    cells: list[str]
    is_header: bool


def read_table(blocks: Iterator[bytes], name: str, path: Path, mapper: ColumnMapper, report: Report) -> Table:
    """`path` is the file's lowercase name without a compression suffix."""
    csv.field_size_limit(decoding.MAX_LINE_BYTES)  # past its limit, the reader would resume in the middle of a cell
    lines: Iterator[str] = map(decoding.decode_line, decoding.split_lines(blocks, name))
    sample = list(islice(lines, _SAMPLE_LINES))
    lines = chain(sample, lines)
    if not mapper.uses_column_numbers and (table := dong.read_table(sample, lines, name, path.stem)):
        return table
    first_lines = [line[:_MAX_SAMPLE_LINE_LENGTH] for line in sample]
    start = _find_named_header(first_lines, mapper)
    may_have_blocks = start is None and path.suffix not in _TABLE_SUFFIXES and not mapper.uses_column_numbers
    if may_have_blocks and (rows := text_blocks.read_rows(first_lines, lines)):
        return Table(name, rows, is_spreadsheet=True)
    start = start or _find_regular_rows(first_lines, mapper)
    if start is None:
        if rows := dated_lines.read_rows(first_lines, lines):
            return Table(name, rows, is_spreadsheet=True)
        if path.suffix not in _TABLE_SUFFIXES and not any(mapper.mapping.values()):
            if plain_text.may_have_paragraphs(first_lines):
                report.add_note(f"{name}: each line is one review. To keep lines together, put ----- between reviews")
            return Table(name, plain_text.read_rows(lines))
        start = _find_table_start(_parse_sample(first_lines, _Dialect("\t" if path.suffix == ".tsv" else ",")), mapper)
    data_index = start.line_index + start.is_header
    dialect = replace(start.dialect, is_quoted=True)
    header = start.cells
    if len(header) > 1 and all(cell.startswith(" ") for cell in header[1:] if cell) and any(header[1:]):
        dialect = replace(dialect, is_padded=True)
        header = _split_line(sample[start.line_index], dialect)
    if dialect.delimiter == "\t" and not _is_quoted_tsv(sample[data_index:], len(header)):
        dialect = replace(dialect, is_quoted=False)
    first_rows = [cells for _, cells in _parse_sample(first_lines[data_index:], dialect).rows if cells]
    if mapper.uses_column_numbers or not start.is_header:
        header = headers.build_numbered_header(len(header))
    elif _has_row_names(first_rows, header):
        header = ["", *header]
    cells = _read_cells(islice(lines, data_index, None), data_index + 1, dialect, name)
    whole_rows = [row for row in first_rows if len(row) == len(header)]
    text_index = _find_text_index(header, whole_rows)
    if not dialect.is_padded and dialect.delimiter != "\t":
        quotes_delimiters = any(dialect.delimiter in cell for row in first_rows for cell in row)
        cells = row_repair.join_split_cells(
            cells,
            len(header),
            dialect.delimiter,
            text_index=None if quotes_delimiters else text_index,
            sample=whole_rows,
        )
    # A writer that quotes a line break would have quoted all of them.
    if len(header) > 1 and not any("\n" in cell for row in first_rows for cell in row):
        cells = _join_broken_lines(cells, len(header), text_index, dialect, name, report)
    return Table(name, headers.apply_header(cells, header), is_spreadsheet=True)


class _Sample(NamedTuple):
    dialect: _Dialect
    rows: list[tuple[int, list[str]]]  # each with the index of its first line


def _parse_sample(lines: list[str], dialect: _Dialect) -> _Sample:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if dialect.is_quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=dialect.is_padded, quoting=quoting)
    rows = []
    line_index = 0
    with suppress(csv.Error):
        for cells in islice(reader, headers.HEADER_SEARCH_ROWS):
            rows.append((line_index, cells))
            line_index = reader.line_num
    return _Sample(dialect, rows)


def _find_named_header(first_lines: list[str], mapper: ColumnMapper) -> _TableStart | None:
    """Finds a line with two known column names. If several delimiters give one, the most regular rows decide."""
    candidates = []
    for dialect in map(_Dialect, _DELIMITERS):
        rows = [_split_line(line, dialect) for line in first_lines[: headers.HEADER_SEARCH_ROWS]]
        if not mapper.uses_column_numbers and (match := headers.find_named_header(rows, mapper)):
            header = rows[match.row_index]
            score = (match.known_name_count, sum(len(cells) == len(header) for cells in rows))
            candidates.append((score, _TableStart(dialect, match.row_index, header, is_header=True)))
    return max(candidates, key=itemgetter(0))[1] if candidates else None


def _find_regular_rows(first_lines: list[str], mapper: ColumnMapper) -> _TableStart | None:
    """Prose has many commas, but only a real delimiter gives most rows the same number of cells."""
    dialects = [*map(_Dialect, _DELIMITERS), _Dialect("\t", is_quoted=False)]
    samples = [_parse_sample(first_lines, dialect) for dialect in dialects]
    regularity, sample = max(((_measure_regularity(sample), sample) for sample in samples), key=itemgetter(0))
    return _find_table_start(sample, mapper) if regularity >= _MIN_REGULAR_SHARE else None


def _measure_regularity(sample: _Sample) -> float:
    """Returns the share of rows that have the most common number of cells, or 0 if the delimiter is punctuation."""
    rows = [cells for _, cells in sample.rows if cells]
    if not rows or (len(rows[0]) == 1 and score_name(rows[0][0]).get("text", 0) >= STANDARD_SCORE):
        return 0
    delimiter = sample.dialect.delimiter
    first_row = next((cells for cells in rows if len(cells) > 1), None)  # a title or a plain sentence may precede it
    is_padded = delimiter in ",;" and first_row is not None and all(cell.startswith(" ") for cell in first_row[1:])
    if is_padded:
        last_cells = ColumnProfile("", [cells[-1] for cells in rows[1:]], len(rows))
        first_cells = ColumnProfile("", [cells[0] for cells in rows[1:]], len(rows))
        if not any(max(entry.rating_share, entry.label_share) > 0.9 for entry in (first_cells, last_cells)):
            return 0
    return _find_common_width(rows, None if is_padded else delimiter)[1] / len(rows)


def _find_common_width(rows: list[list[str]], delimiter: str | None) -> tuple[int, int]:
    """Returns the most common number of cells above 1, and its frequency. `delimiter` may also occur in prose."""
    if delimiter:
        rows = [row_repair.join_prose(cells, delimiter) for cells in rows]
    return max(Counter(len(cells) for cells in rows if len(cells) > 1).items(), key=itemgetter(1), default=(1, 0))


def _find_table_start(sample: _Sample, mapper: ColumnMapper) -> _TableStart:
    rows = [cells for _, cells in sample.rows]
    if not rows:
        return _TableStart(sample.dialect, 0, [], is_header=True)
    delimiter = sample.dialect.delimiter
    if _measure_regularity(sample) < _MIN_REGULAR_SHARE:
        rows = [[delimiter.join(cells)] for cells in rows]
    match = headers.find_header(rows, mapper)
    cells = rows[match.row_index]
    if not match.is_header:  # the first row may have a surplus delimiter, as any other may
        width, frequency = _find_common_width(rows, delimiter)
        cells = headers.build_numbered_header(width) if frequency else cells
    return _TableStart(sample.dialect, sample.rows[match.row_index][0], cells, match.is_header)


def _has_row_names(rows: list[list[str]], header: list[str]) -> bool:
    """R's `write.table` starts each row with a number for which the header has no cell."""
    return len(rows) > 1 and all(len(cells) == len(header) + 1 and cells[0].isdecimal() and cells[-1] for cells in rows)


def _find_text_index(header: list[str], rows: list[list[str]]) -> int | None:
    scores = [
        score_text(ColumnProfile(column, [row[index] for row in rows], max(1, len(rows))))
        for index, column in enumerate(header)
    ]
    return scores.index(max(scores)) if any(scores) else None


def _join_broken_lines(
    cells: headers.NumberedCells,
    column_count: int,
    text_index: int | None,
    dialect: _Dialect,
    name: str,
    report: Report,
) -> headers.NumberedCells:
    joined_count = 0

    def report_join(line: int) -> None:
        nonlocal joined_count
        joined_count += 1
        if joined_count <= _MAX_REPORTED_JOINS:
            report.add_note(f"{name}, line {line}: the row has an unquoted line break, so its lines were joined")

    return row_repair.join_broken_lines(
        cells, column_count, dialect.delimiter, text_index=text_index, on_join=report_join
    )


def _split_line(line: str, dialect: _Dialect) -> list[str]:
    return next(csv.reader([line], delimiter=dialect.delimiter, skipinitialspace=dialect.is_padded), [])


def _is_quoted_tsv(sample: Sequence[str], column_count: int) -> bool:
    """Excel and pandas quote TSV cells as in CSV. Other writers don't, and in their files a quote is literal."""
    rows = [line.rstrip("\r\n").split("\t") for line in sample]
    if any(len(cells) != column_count and '"' in "".join(cells) for cells in rows):
        return True  # a cell contains a tab or a line break
    return all(_QUOTED_CELL.fullmatch(cell) for cells in rows for cell in cells if '"' in cell)


def _read_cells(lines: Iterator[str], line_number: int, dialect: _Dialect, name: str) -> headers.NumberedCells:
    lines_to_reread: deque[str] = deque()
    row_lines: list[str] = []

    def generate_lines() -> Iterator[str]:
        while line := lines_to_reread.popleft() if lines_to_reread else next(lines, ""):
            row_lines.append(line)
            yield line

    reread_count = 0
    while True:
        reader = csv.reader(
            generate_lines(),
            delimiter=dialect.delimiter,
            skipinitialspace=dialect.is_padded,
            quoting=csv.QUOTE_MINIMAL if dialect.is_quoted else csv.QUOTE_NONE,
            strict=True,
        )
        try:
            for cells in reader:
                yield line_number, decoding.find_encoding_error("".join(row_lines)) or cells
                line_number += len(row_lines)
                row_lines.clear()
            return
        except csv.Error as error:
            # An unbalanced quote makes the reader consume the following rows, so those are read again.
            first_line, *later_lines = row_lines
            reread_count += len(later_lines)
            if reread_count > _MAX_REREAD_LINES or "field limit" in str(error):
                raise CrawlerError(f"{name}, line {line_number}: a quoted cell is never closed") from None
            yield line_number, decoding.find_encoding_error(first_line) or _split_unquoted_line(first_line, dialect)
            line_number += 1
            lines_to_reread.extendleft(reversed(later_lines))
            row_lines.clear()


def _split_unquoted_line(line: str, dialect: _Dialect) -> list[str] | BadRow:
    """Splits a line such as `7,Dune,"Epic" is the word`, whose quotes can only be literal."""
    cells = line.rstrip("\r\n").split(dialect.delimiter)
    if any(cell.count('"') % 2 or _QUOTED_CELL.fullmatch(cell) for cell in cells):
        return BadRow("quotes", 'a quoted cell is not closed, or a quote inside it is not doubled ("")')
    return cells
