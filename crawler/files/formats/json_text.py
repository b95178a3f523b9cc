"""Reads JSON Lines, and JSON documents of any size."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

import orjson

from crawler.errors import CrawlerError
from crawler.files import decoding
from crawler.files.formats import json_layouts
from crawler.files.report import BadRow, format_value
from crawler.files.tables import Row, Rows
from crawler.schema_inference import find_review_lists
from crawler.schema_inference.review_lists import describe_item
from crawler.schema_inference.vocabulary import find_roles
from db.records import MAX_TEXT_LENGTH

MAX_ROW_BYTES = 5_000_000  # a review at the store's limit fits even if every character is a pair of \u escapes

_JSON_START = re.compile(r"""\s*(\[\s*[\[{\]]|\{\s*["'}])""")
_OBJECT_LINE = re.compile(r"^\{.*\},?[ \t\r]*$", re.MULTILINE)
_WRAPPER_KEYS = ("reviews", "data", "rows", "records", "results", "items", "yorumlar")
_WRAPPER_START = re.compile(rf'"({"|".join(_WRAPPER_KEYS)})"\s*:\s*\[\s*\{{')
_OBJECT_ARRAY_START = re.compile(r"\[\s*\{")
_MAX_INDENT_LENGTH = 1000
_MAX_PENDING_ROWS = 10_000
_SEPARATORS = re.compile(r"[\s,:]*")
_LENIENT_DECODER = json.JSONDecoder(strict=False)


def is_json(head: str) -> bool:
    return bool(_JSON_START.match(head))


def read_rows(head: str, blocks: Iterator[bytes], name: str, suffix: str) -> Rows:
    """`head` is the decoded first block. It determines the format, since a `.json` file is often JSON Lines."""
    rows = _read_json_lines(blocks, name) if _is_json_lines(head, suffix) else _DocumentReader(blocks, name).read_rows()
    return json_layouts.expand_nested_lists(rows)


def _is_json_lines(head: str, suffix: str) -> bool:
    if head.lstrip().startswith("[") or re.match(r"\s*\{[ \t]*[\r\n]", head):
        return False
    if suffix in (".jsonl", ".ndjson") or head.lstrip().startswith("{'"):
        return True
    line = _OBJECT_LINE.search(head)
    return line is not None and head.strip() != line[0].strip() and not _WRAPPER_START.search(head, 0, line.end())


def _read_json_lines(blocks: Iterator[bytes], name: str) -> Rows:
    for number, line in enumerate(decoding.split_lines(blocks, name, truncate_after=MAX_ROW_BYTES), 1):
        if len(line) > MAX_ROW_BYTES:
            yield number, _build_size_error()
            continue
        try:
            yield number, _validate_row(orjson.loads(line))
        except orjson.JSONDecodeError as error:
            if text := decoding.decode_line(line).strip("\ufeff \t\r\n,"):
                yield number, decoding.find_encoding_error(text) or _parse_lenient_line(text, error)


def _parse_lenient_line(line: str, error: json.JSONDecodeError) -> Row | BadRow:
    """Accepts NaN and lone surrogates, which Python's `json` writes, and Amazon's 2014 Python literals."""
    try:
        if not line.startswith("{'"):
            return _validate_row(_LENIENT_DECODER.decode(line))
        with warnings.catch_warnings(action="ignore"):
            return _validate_row(ast.literal_eval(line))
    except MemoryError, RecursionError, SyntaxError, TypeError, ValueError:
        return BadRow("syntax", f"not JSON at column {error.colno}: {error.msg}")


def _validate_row(value: Any) -> Row | BadRow:
    return value if type(value) is dict else BadRow("syntax", f"{format_value(value)} is not a JSON object")


def _build_size_error() -> BadRow:
    return BadRow(
        "size",
        f"the row is over {MAX_ROW_BYTES / 1e6:g} MB, and for a text the limit is {MAX_TEXT_LENGTH:,} characters",
    )


def _add_enclosing_item(rows: list[tuple[int | None, Row | BadRow]], item_id: str | None, title: str | None) -> Rows:
    for line, row in rows:
        yield line, row if isinstance(row, BadRow) else json_layouts.add_enclosing_item(row, item_id, title)


class _DocumentReader:
    """Decodes a document's rows one at a time. Streaming parsers such as yajl reject the NaN that Python writes."""

    def __init__(self, blocks: Iterator[bytes], name: str) -> None:
        self._text_blocks = decoding.decode_blocks(blocks)
        self._name = name
        self._buffer = ""
        self._offset = 0
        self._line_number = 1
        self._last_value_text = ""

    def read_rows(self) -> Rows:
        while character := self._peek_character():
            if character == "[":
                yield from self._read_array()
            elif character == "{":
                yield from self._read_object()
            else:
                yield self._line_number, _validate_row(self._read_value())

    def _read_object(self) -> Rows:
        """Streams the arrays under a wrapper key such as `reviews`. The other members are held in memory."""
        line = self._line_number
        members: dict[str, Any] = {}
        pending_rows: list[tuple[int | None, Row | BadRow]] = []  # held, since the item's title may follow them
        encoding_error = None
        has_wrapper = False
        item: tuple[str | None, str | None] | None = None
        for _ in self._iter_members("}"):
            key = str(self._read_value())
            self._peek_character()
            if not self._is_at_wrapped_array(key, members):
                members[key] = self._read_value()
                encoding_error = encoding_error or decoding.find_encoding_error(self._last_value_text)
                continue
            has_wrapper = True
            for numbered_row in self._read_array():
                pending_rows.append(numbered_row)
                if len(pending_rows) >= _MAX_PENDING_ROWS:
                    item = item or describe_item(members)
                    yield from _add_enclosing_item(pending_rows, *item)
                    pending_rows.clear()
        if pending_rows:
            yield from _add_enclosing_item(pending_rows, *(item or describe_item(members)))
        if encoding_error:
            yield line, encoding_error
        elif not has_wrapper:
            yield from ((line, row) for row in json_layouts.convert_object(members))
        else:
            for review_list in find_review_lists(members):
                yield from ((line, row) for row in json_layouts.convert_review_list(review_list))

    def _is_at_wrapped_array(self, key: str, members: dict[str, Any]) -> bool:
        is_wrapper_key = key in _WRAPPER_KEYS or (find_roles(key) == {"review"} and not json_layouts.has_text(members))
        if not is_wrapper_key or self._peek_character() != "[":
            return False
        if len(self._buffer) - self._offset < _MAX_INDENT_LENGTH:
            self._fill_buffer()
        return bool(_OBJECT_ARRAY_START.match(self._buffer, self._offset))

    def _read_array(self) -> Rows:
        for _ in self._iter_members("]"):
            line = self._line_number
            value = self._read_value()
            error = decoding.find_encoding_error(self._last_value_text)
            if len(self._last_value_text) > MAX_ROW_BYTES and type(value) is dict and json_layouts.has_text(value):
                error = _build_size_error()
            if error or type(value) is dict:
                yield line, error or value
            else:
                yield from ((line, row) for row in json_layouts.convert_element(value))

    def _iter_members(self, closing_bracket: str) -> Iterator[None]:
        self._offset += 1
        while (character := self._peek_character()) != closing_bracket:
            if not character:
                raise CrawlerError(f"{self._name} ends before its closing {closing_bracket}: it is truncated")
            yield
        self._offset += 1

    def _read_value(self) -> Any:
        """Reads the value at the offset, which `_peek_character` has moved past any separators."""
        while True:
            try:
                value, end = _LENIENT_DECODER.raw_decode(self._buffer, self._offset)
            except (RecursionError, ValueError) as error:
                # The value may continue past the end of the buffer.
                if len(self._buffer) - self._offset < decoding.MAX_LINE_BYTES and self._fill_buffer():
                    continue
                reason = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply, or too long"
                raise CrawlerError(f"{self._name}, line {self._line_number}: invalid JSON: {reason}") from None
            if end == len(self._buffer) and self._fill_buffer():  # a number may continue too
                continue
            self._last_value_text = self._advance_to(end)
            return value

    def _peek_character(self) -> str:
        """Skips separators, and returns the next character or, at the end, an empty string."""
        while True:
            separators = _SEPARATORS.match(self._buffer, self._offset)
            self._advance_to(separators.end() if separators else self._offset)
            if self._offset < len(self._buffer) or not self._fill_buffer():
                return self._buffer[self._offset : self._offset + 1]

    def _advance_to(self, end: int) -> str:
        consumed_text = self._buffer[self._offset : end]
        self._offset = end
        self._line_number += consumed_text.count("\n")
        return consumed_text

    def _fill_buffer(self) -> bool:
        """Doubles the unread part of the buffer, so that a long value is parsed only O(log n) times."""
        parts = [self._buffer[self._offset :]]
        added_length = 0
        for block in self._text_blocks:
            parts.append(block)
            added_length += len(block)
            if added_length > len(parts[0]):
                break
        if added_length:
            self._buffer = "".join(parts)
            self._offset = 0
        return added_length > 0
