"""Reads text with one review on each line."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from crawler.files import decoding
from crawler.files.tables import Rows
from crawler.schema_inference.name_evidence import STANDARD_SCORE, score_name

_FASTTEXT_LINE = re.compile(r"__label__(\S+)\s+(.*)")


def may_have_paragraphs(sample: Sequence[str]) -> bool:
    """Whether blank lines separate only some of the lines, as they do if a review can have several."""
    is_filled = [bool(line.strip()) for line in "".join(sample).strip().splitlines()]
    return not all(is_filled) and (True, True) in pairwise(is_filled)


def read_rows(lines: Iterator[str]) -> Rows:
    for number, line in enumerate(lines, 1):
        text = line.rstrip("\r\n")
        is_header = number == 1 and "(" not in text and score_name(text).get("text", 0) >= STANDARD_SCORE
        if is_header or not text.strip():
            continue
        match = _FASTTEXT_LINE.fullmatch(text)
        row = {"label": match[1], "text": match[2]} if match else {"text": text}
        yield number, decoding.find_encoding_error(text) or row
