"""Reads text whose lines have a date before the review, with spaces between the columns: `ece 2024-02-01 Harika`."""

import re
from collections.abc import Iterator, Sequence

from crawler.files import decoding
from crawler.files.tables import Rows

_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
_LINE = re.compile(
    rf"\s*+(?P<prefix>(?:\S++\s++){{0,3}}?)(?P<date>(?:{_DATE})(?:[ T]\d\d?:\d\d(?::\d\d)?Z?)?)"
    r"(?::|\s++[-–—:](?=\s))?\s++(?P<text>\S.*)"
)
_MIN_DATED_SHARE = 0.8
_MIN_DATED_LINE_COUNT = 3


def read_rows(sample: Sequence[str], lines: Iterator[str]) -> Rows | None:
    """Returns None, without consuming `lines`, unless `sample` has this layout.

    The columns are numbered, since the words before the date may name the author or the item.
    """
    matches = [_LINE.match(line) for line in sample if line.strip()]
    prefixes = [match["prefix"] for match in matches if match]
    if len(prefixes) < max(_MIN_DATED_LINE_COUNT, _MIN_DATED_SHARE * len(matches)):
        return None
    return _split_lines(lines, ["prefix", "date", "text"] if any(prefixes) else ["date", "text"])


def _split_lines(lines: Iterator[str], group_names: list[str]) -> Rows:
    """A line that does not fit the layout is a whole text."""
    column_names = [str(number) for number in range(1, len(group_names) + 1)]
    for number, terminated_line in enumerate(lines, 1):
        line = terminated_line.rstrip("\r\n")
        if not line.strip():
            continue
        match = _LINE.fullmatch(line)
        if match and ("prefix" in group_names or not match["prefix"]):
            cells = [match[name].strip() for name in group_names]
        else:
            cells = [line if name == "text" else "" for name in group_names]
        yield number, decoding.find_encoding_error(line) or dict(zip(column_names, cells, strict=True))
