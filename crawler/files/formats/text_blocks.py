"""Reads text in which a review has several lines: `Rating: 5` and `Review: ...`, or paragraphs between rules."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from crawler.files import decoding
from crawler.files.report import BadRow
from crawler.files.tables import Row, Rows
from crawler.schema_inference.name_evidence import score_name
from crawler.schema_inference.vocabulary import find_roles

_RULE = re.compile(r"\s*([-=*_#~])(?: ?\1){2,}\s*")
_NAMED_LINE = re.compile(r"\s*(?P<name>[^\W\d_][\w /]{0,30}?) ?#?\d{0,9} ?:(?:\s+(?P<value>.*))?")
_NUMBERED_HEADING = re.compile(r"[-=#\s]*(?P<name>[^\W\d_]{3,20}) ?#?\d{1,9}[-=:\s]*")
_MIN_RULE_SHARE = 0.02  # of the lines; a rule inside a single review is rarer
_MIN_NAMED_LINE_SHARE = 0.25
_MAX_HEADING_LENGTH = 200


def read_rows(sample: Sequence[str], lines: Iterator[str]) -> Rows | None:
    """Returns None, without consuming `lines`, unless `sample` has this layout."""
    sample = [line.rstrip() for line in sample if line.strip()]
    names = _find_field_names(sample)
    boundary_count = sum(map(_is_boundary, sample))
    if names or boundary_count >= max(2, _MIN_RULE_SHARE * len(sample)):
        return _read_blocks(lines, names)
    return None


def _find_field_names(sample: Sequence[str]) -> list[str]:
    """Returns the names that most reviews have, if one of them names the text. A text may have `Pros:` of its own."""
    matches = [match for line in sample if not _is_boundary(line) and (match := _NAMED_LINE.fullmatch(line))]
    counts = Counter(match["name"] for match in matches)
    text_count = max((count for name, count in counts.items() if _is_text_name(name)), default=0)
    names = [name for name, count in counts.items() if count > max(1, text_count / 2)]
    named_line_count = sum(counts[name] for name in names)
    return names if text_count > 1 and named_line_count >= _MIN_NAMED_LINE_SHARE * len(sample) else []


def _is_text_name(name: str) -> bool:
    return not score_name(name).keys().isdisjoint(("text", "description"))


def _is_boundary(line: str) -> bool:
    """Whether `line` is a rule, or a heading such as `Review #7:`."""
    if len(line) > _MAX_HEADING_LENGTH:
        return False
    heading = _NUMBERED_HEADING.fullmatch(line)
    return find_roles(heading["name"]) == {"review"} if heading else bool(_RULE.fullmatch(line))


def _read_blocks(lines: Iterator[str], names: Collection[str]) -> Rows:
    """A block ends at a boundary, or where a name repeats. Lines with no name continue the previous value."""
    block: dict[str, list[str]] = {}
    current_lines: list[str] | None = None
    first_number = 0
    for number, terminated_line in enumerate(lines, 1):
        line = terminated_line.rstrip("\r\n")
        match = _NAMED_LINE.fullmatch(line.rstrip())
        name = match["name"] if match and match["name"] in names else None
        is_boundary = _is_boundary(line)
        if block and (is_boundary or name in block):
            yield first_number, _build_row(block, names)
            block = {}
            current_lines = None
        if is_boundary or not (block or line.strip()):
            continue
        if not block:
            first_number = number
        if match and name:
            current_lines = block[name] = [match["value"] or ""]
        elif current_lines is not None:
            current_lines.append(line)
        elif names:
            yield number, BadRow("syntax", f"the line starts with none of {', '.join(f'{name}:' for name in names)}")
        else:
            current_lines = block["text"] = [line]
    if block:
        yield first_number, _build_row(block, names)


def _build_row(block: dict[str, list[str]], names: Collection[str]) -> Row | BadRow:
    row = dict.fromkeys(names, "") | {name: "\n".join(lines).strip() for name, lines in block.items()}
    return decoding.find_encoding_error("".join(row.values())) or row
