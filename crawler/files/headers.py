"""Finds the header row of a CSV file or a sheet, if it has one, and converts the rows below it to dictionaries."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from crawler.files.column_mapping import ColumnMapper
from crawler.files.report import BadRow
from crawler.files.tables import Rows
from crawler.schema_inference.column_profile import ColumnProfile
from crawler.schema_inference.name_evidence import score_name
from crawler.schema_inference.vocabulary import find_roles
from derlem_core.counts import format_count

HEADER_SEARCH_ROWS = 100

NumberedCells = Iterable[tuple[int, Sequence[Any] | BadRow]]

_MAX_TITLE_ROWS = 10
_MAX_NAME_WORD_COUNT = 4
_SENTENCE_END = re.compile(r"\w[.!…]+$")


class HeaderMatch(NamedTuple):
    row_index: int  # of the header or, if there is none, of the first row of data
    known_name_count: int
    is_header: bool = True


def find_named_header(first_rows: Sequence[Sequence[Any]], mapper: ColumnMapper) -> HeaderMatch | None:
    """Finds the first row with at least two standard or mapped column names."""
    known_name_counts = [mapper.count_known_names(_convert_to_names(cells)) for cells in first_rows]
    for index, count in enumerate(known_name_counts):
        if count >= 2:
            best_count = max(known_name_counts[index : index + 3])  # the first match may be a row of group names
            return HeaderMatch(known_name_counts.index(best_count, index), best_count)
    return None


def find_header(first_rows: Sequence[Sequence[Any]], mapper: ColumnMapper) -> HeaderMatch:
    """Finds the table's first row below any title rows. It may be a header or data."""
    if match := find_named_header(first_rows, mapper):
        return match
    descriptive_counts = [_count_descriptive_names(cells) for cells in first_rows[:_MAX_TITLE_ROWS]]
    if max(descriptive_counts, default=0) >= 2:
        index = descriptive_counts.index(max(descriptive_counts))
        if _is_header(first_rows[index:]):
            return HeaderMatch(index, mapper.count_known_names(_convert_to_names(first_rows[index])))
    cell_counts = [sum(cell != "" for cell in cells) for cells in first_rows]
    is_single_column = 2 * sum(count > 1 for count in cell_counts) < sum(count == 1 for count in cell_counts)
    for index, cells in enumerate(first_rows):
        known_name_count = mapper.count_known_names(_convert_to_names(cells))
        is_title_row = cell_counts[index] == 1 and not is_single_column and (len(cells) == 1 or not known_name_count)
        if cell_counts[index] and not is_title_row:
            is_header = known_name_count > 0 or (not mapper.uses_column_numbers and _is_header(first_rows[index:]))
            return HeaderMatch(index, known_name_count, is_header)
    return HeaderMatch(0, 0)


def build_numbered_header(column_count: int) -> list[str]:
    return [str(number) for number in range(1, column_count + 1)]


def apply_header(rows: NumberedCells, header: Sequence[Any]) -> Rows:
    """Skips blank rows, and the repeated headers of concatenated files."""
    header_names = _convert_to_names(header)
    column_count = max((number for number, name in enumerate(header_names, 1) if name), default=0)
    names = _number_duplicates([name or f"column {number}" for number, name in enumerate(header_names, 1)])
    width = len(names)
    for line, cells in rows:
        if isinstance(cells, BadRow):
            yield line, cells
        elif not any(map(str.strip, map(str, cells))) or cells == header:
            continue
        elif len(cells) != width and (len(cells) < column_count or any(cells[width:])):
            columns = format_count(column_count, "column")
            yield line, BadRow("cells", f"the row has {format_count(len(cells), 'cell')}, and the table has {columns}")
        else:
            yield line, dict(zip(names, cells, strict=False))


def _count_descriptive_names(cells: Sequence[Any]) -> int:
    """Counts the cells whose words all describe a field, as those of `Review Date` do. `user7` is a value."""
    return sum(
        bool(score_name(name).keys() - {"text_part"}) and "unknown" not in find_roles(name)
        for name in _convert_to_names(cells)
        if not name[-1:].isdecimal()
    )


def _is_header(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether the first of `rows` holds names: none of its cells is a value such as a number, a label or a sentence."""
    names = _convert_to_names(rows[0])
    filled_names = [name for name in names if name]
    if filled_names in ([str(number) for number in range(len(filled_names))], ["x"]):  # pandas' and R's defaults
        return True
    profiles = [ColumnProfile("", [name], 1) for name in filled_names]
    if any(profile.rating_share or profile.number_share or profile.date_share for profile in profiles):
        return False
    if _count_descriptive_names(filled_names):
        return True
    if {"pro", "con"} <= {name.lower().removesuffix("s") for name in filled_names}:
        return True
    other_rows = [_convert_to_names(cells) for cells in rows[1:] if cells != rows[0]]
    if any(name and name == cell for cells in other_rows for name, cell in zip(names, cells, strict=False)):
        return False
    return not any(_is_value(profile) for profile in profiles)


def _is_value(profile: ColumnProfile) -> bool:
    [text] = profile.strings or [""]
    if text.endswith("?"):  # a survey's question
        return False
    is_sentence = profile.mean_word_count > _MAX_NAME_WORD_COUNT or bool(_SENTENCE_END.search(text))
    return is_sentence or any(
        (profile.label_share, profile.opinion_share, profile.url_share, profile.relative_date_share)
    )


def _convert_to_names(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip() for cell in cells]


def _number_duplicates(names: list[str]) -> list[str]:
    """Renames the second `text` to `text #2`."""
    counts = Counter[str]()
    unique_names = []
    for name in names:
        counts[name] += 1
        unique_names.append(f"{name} #{counts[name]}" if counts[name] > 1 else name)
    return unique_names
