"""Repairs the rows of a CSV or TSV file whose writer did not quote the line breaks and delimiters in its texts."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from crawler.files.headers import NumberedCells
from crawler.files.report import BadRow

_MAX_JOINED_LINES = 200
_DIGITS = re.compile(r"\d+")


def join_split_cells(
    rows: NumberedCells, column_count: int, delimiter: str, *, text_index: int | None, sample: Sequence[Sequence[str]]
) -> NumberedCells:
    """Repairs a row with too many cells, if the surplus delimiters are followed by a space as they are in prose.

    Other surplus delimiters belong to the column at `text_index`, if the remaining cells then look like those of
    `sample`, whose rows have `column_count` cells.
    """
    shapes = [
        set() if index == text_index else set(map(_get_shape, column))
        for index, column in enumerate(zip(*sample, strict=True))
    ]
    for line, cells in rows:
        if not isinstance(cells, BadRow) and len(cells) > column_count:
            joined_cells = [delimiter.join(cells)] if column_count == 1 else join_prose(cells, delimiter)
            if len(joined_cells) == column_count and any(cells[column_count:]):
                cells = joined_cells
            elif text_index is not None and shapes and any(cells[column_count:]):
                cells = _join_text_cells(cells, text_index, shapes, delimiter)
        yield line, cells


def _join_text_cells(cells: Sequence[str], text_index: int, shapes: list[set[str]], delimiter: str) -> Sequence[str]:
    """Returns `cells` unless the repair is unambiguous. Digits at an end of the text may be a part of `4,5`."""
    text_end = text_index + len(cells) - len(shapes) + 1
    parts = cells[text_index:text_end]
    joined_cells = [*cells[:text_index], delimiter.join(parts), *cells[text_end:]]
    has_known_shapes = all(
        index == text_index or _get_shape(cell) in shapes[index] for index, cell in enumerate(joined_cells)
    )
    may_split_number = (text_index > 0 and parts[0].isdecimal()) or (text_end < len(cells) and parts[-1].isdecimal())
    return joined_cells if has_known_shapes and not may_split_number else cells


def _get_shape(cell: str) -> str:
    return _DIGITS.sub("0", cell)


def join_broken_lines(
    rows: NumberedCells, column_count: int, delimiter: str, *, text_index: int | None, on_join: Callable[[int], None]
) -> NumberedCells:
    """Joins consecutive lines whose cells add up to one row. `on_join` gets the number of that row's first line.

    `text_index` is the index of the column of texts. If it is the last, a line with a single cell also continues
    the complete row before it.
    """
    pending = _PendingRow(column_count, delimiter, text_index == 0, text_index == column_count - 1, on_join)
    lines = pending.lines
    for line, cells in rows:
        if isinstance(cells, BadRow):
            yield from pending.flush_lines()
            yield line, cells
        elif len(lines) == 1 and len(cells) == column_count == len(lines[0][1]):  # the usual case
            yield lines[0]
            lines[0] = (line, cells)
        elif not pending.continues_with(cells):
            yield from pending.flush_lines()
            lines.extend([(line, cells)] if "".join(cells).strip() else [])
        else:
            lines.append((line, cells))
    # A last line that follows a blank one is more likely a footer than a paragraph.
    follows_blank_line = len(lines) > 2 and _is_blank(lines[-2][1]) and not _is_blank(lines[-1][1])
    has_footer = follows_blank_line and len(lines[0][1]) == column_count
    footer = [lines.pop()] if has_footer else []
    yield from pending.flush_lines()
    yield from footer


@dataclass
class _PendingRow:
    column_count: int
    delimiter: str
    starts_with_text: bool
    ends_with_text: bool
    on_join: Callable[[int], None]
    lines: list[tuple[int, Sequence[str]]] = field(default_factory=list)

    def continues_with(self, cells: Sequence[str]) -> bool:
        if not 0 < len(self.lines) < _MAX_JOINED_LINES:
            return False
        missing_count = self.column_count - len(self._join_lines())
        added_count = max(0, len(join_prose(cells, self.delimiter)) - 1)
        if missing_count > 0:
            is_whole_row = added_count == self.column_count - 1
            return added_count <= missing_count and (self.starts_with_text or not is_whole_row)
        repeats_first_cell = cells[:1] == self.lines[0][1][:1]
        return missing_count == added_count == 0 and self.ends_with_text and not repeats_first_cell

    def flush_lines(self) -> Iterator[tuple[int, Sequence[str]]]:
        while self.lines and _is_blank(self.lines[-1][1]):
            self.lines.pop()
        if len(self.lines) > 1 and len(cells := self._join_lines()) == self.column_count:
            self.on_join(self.lines[0][0])
            yield self.lines[0][0], cells
        else:
            yield from self.lines
        self.lines.clear()

    def _join_lines(self) -> list[str]:
        first_cells = self.lines[0][1]
        is_complete = self.ends_with_text and len(first_cells) == self.column_count
        joined_cells = list(first_cells) if is_complete else join_prose(first_cells, self.delimiter)
        for _, cells in self.lines[1:]:
            first_cell, *other_cells = join_prose(cells, self.delimiter) or [""]
            joined_cells[-1] += "\n" + first_cell
            joined_cells += other_cells
        return joined_cells


def _is_blank(cells: Sequence[str]) -> bool:
    return len(cells) <= 1 and not "".join(cells).strip()


def join_prose(cells: Sequence[str], delimiter: str) -> list[str]:
    """Joins each cell that starts with a space to the cell before it."""
    joined_cells = list(cells[:1])
    for cell in cells[1:]:
        if cell.startswith(" ") and delimiter != "\t":
            joined_cells[-1] += delimiter + cell
        else:
            joined_cells.append(cell)
    return joined_cells
