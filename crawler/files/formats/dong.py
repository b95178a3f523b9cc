"""Reads the headerless files of Dong et al. (2017): user, item, rating and text, tab-separated and unquoted."""

import re
from collections.abc import Iterator

from crawler.files import decoding, headers
from crawler.files.cell_parsers import SPLITS_BY_NAME
from crawler.files.report import BadRow
from crawler.files.tables import Rows, Table

FILE_NAMES = {"train.txt", "dev.txt", "valid.txt", "validation.txt", "test.txt"}
_ASIN = re.compile(r"B[0-9A-Z]{9}|\d{9}[\dX]")
_RATING = re.compile(r"\d\d?(\.\d+)?")


def read_table(sample: list[str], lines: Iterator[str], name: str, stem: str) -> Table | None:
    """Returns None, without consuming `lines`, unless `stem` names a split and `sample` has this layout."""
    split = next((SPLITS_BY_NAME[word] for word in re.findall("[a-z]+", stem) if word in SPLITS_BY_NAME), None)
    sample_rows = [_split_line(line) for line in sample if line.strip()]
    rated_rows = [cells for cells in sample_rows if len(cells) == 4 and _RATING.fullmatch(cells[2])]
    if not split or not rated_rows or rated_rows[0] is not sample_rows[0]:
        return None

    def has_only_asins(column_index: int) -> bool:
        return all(_ASIN.fullmatch(cells[column_index]) for cells in rated_rows)

    id_columns = ["item_id", "user_id"] if has_only_asins(0) and not has_only_asins(1) else ["user_id", "item_id"]
    rows = _read_rows(lines, [*id_columns, "rating", "text"], split)
    return Table(name, rows, has_standard_names=True, default_rating_max=5)


def _read_rows(lines: Iterator[str], header: list[str], split: str) -> Rows:
    cells = ((number, decoding.find_encoding_error(line) or _split_line(line)) for number, line in enumerate(lines, 1))
    for number, row in headers.apply_header(cells, header):
        yield number, row if isinstance(row, BadRow) else row | {"split": split}


def _split_line(line: str) -> list[str]:
    return line.rstrip("\r\n").split("\t", 3)
