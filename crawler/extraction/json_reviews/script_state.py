"""Finds the data that a page embeds for its scripts: JSON blocks, assigned literals, and frameworks' payloads."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import chompjs

from crawler.extraction.page import Document

_HINTS = ("review", "comment", "rating", "yorum", "bewertung", "avis")
_DATA_ATTRIBUTES = ("data-page", "data-props", "data-react-props", "data-state", "data-initial-state", "data-reviews")
_DATA_SELECTOR = ", ".join(f"[{name}]" for name in _DATA_ATTRIBUTES)
_LITERAL_START = re.compile(r'\{\s*+"|\[\s*+\{\s*+"')
# A list of objects with bare or single-quoted keys, or a JSON value that only JavaScript allows.
_JAVASCRIPT_SYNTAX = re.compile(r"""\[\s*+\{\s*+(?:'|[\w$]++\s*+:)|":\s*+(?:undefined|void 0|![01])""")
_ASSIGNED_LITERAL = re.compile(r"[\w$\]]\s*+=\s*+(?=[{\[])")
_STRING = r"""(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')"""
_PARSED_STRING = re.compile(rf"JSON\.parse\(\s*+({_STRING})", re.DOTALL)
_FLIGHT_CHUNK = re.compile(rf"__next_f\.push\(\[1,\s*+({_STRING})", re.DOTALL)
_FLIGHT_TEXT_ROW = re.compile(rb"([0-9a-f]{1,8}):T([0-9a-f]{1,8}),")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|(.))|(\")", re.DOTALL)
_MAX_FAILED_PARSES = 50  # for each script, since each takes time in proportion to the script's length
_MAX_ASSIGNMENTS = 20
_MAX_EXPANSION = 20  # references can make a payload's expansion exponential in its length
_DECODER = json.JSONDecoder(strict=False)


def iter_embedded_values(document: Document) -> Iterator[Any]:
    """Skips whatever mentions no review, rating or comment."""
    flight_chunks = []
    for script in document.tree.css('script:not([src]):not([type*="ld+json" i]):not([data-derlem-url])'):
        text = script.text()
        if "__next_f.push" in text:
            flight_chunks += [_decode_string(match[1]) for match in _FLIGHT_CHUNK.finditer(text)]
        elif not _has_hint(text):
            continue
        elif script.attributes.get("id") == "__NUXT_DATA__":
            with suppress(ValueError, RecursionError):
                yield _expand_nuxt_payload(_DECODER.decode(text))
        else:
            yield from _parse_script(text)
    if _has_hint(flight := "".join(flight_chunks)):
        yield from _parse_flight(flight)
    for node in document.tree.css(_DATA_SELECTOR):
        for name in _DATA_ATTRIBUTES:
            text = node.attributes.get(name) or ""
            if _has_hint(text):
                yield from _scan_json(text)


def _has_hint(text: str) -> bool:
    lower_text = text.lower()
    return any(hint in lower_text for hint in _HINTS)


def _parse_script(text: str) -> Iterator[Any]:
    for match in _PARSED_STRING.finditer(text):
        yield from _scan_json(_decode_string(match[1]))
    yield from _scan_json(text)
    if _JAVASCRIPT_SYNTAX.search(text):
        starts = [match.end() for match in _ASSIGNED_LITERAL.finditer(text)]
        # Long literals are those with a long gap before the next assignment.
        spans = sorted(zip(starts, [*starts[1:], len(text)], strict=False), key=lambda span: span[0] - span[1])
        for start, _ in spans[:_MAX_ASSIGNMENTS]:
            with suppress(ValueError, RecursionError):
                yield chompjs.parse_js_object(text[start:], loader=_decode_javascript)


def _decode_javascript(text: str, **_: Any) -> Any:
    """chompjs turns each bare word into a string."""
    return _DECODER.decode(text.replace(':"undefined"', ":null").replace(':"void 0"', ":null"))


def _scan_json(text: str) -> Iterator[Any]:
    """Yields each outermost JSON object or list of objects in `text`."""
    index = 0
    failure_count = 0
    while failure_count < _MAX_FAILED_PARSES and (start := _LITERAL_START.search(text, index)):
        try:
            value, index = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            failure_count += 1
            index = max(start.end(), getattr(error, "pos", 0))
        else:
            yield value


def _decode_string(literal: str) -> str:
    """Decodes a JavaScript string literal. Returns an empty string if it is malformed."""

    def convert_escape(match: re.Match[str]) -> str:
        if match[1]:
            return f"\\u00{match[1]}"
        if match[3]:
            return '\\"'
        return match[0] if match[2] in '"\\/bfnrtu' else match[2]

    with suppress(ValueError):
        return str(_DECODER.decode(literal))
    with suppress(ValueError):
        return str(_DECODER.decode(f'"{_ESCAPE.sub(convert_escape, literal[1:-1])}"'))
    return ""


def _parse_flight(flight: str) -> Iterator[Any]:
    """Parses the React Server Components payload of Next.js, where a long text is a row that `$id` refers to."""
    data = flight.encode(errors="replace")
    texts: dict[str, str | None] = {"$undefined": None}
    parts = []
    index = 0
    while row := _FLIGHT_TEXT_ROW.search(data, index):
        parts.append(data[index : row.start()])
        index = row.end() + int(row[2], 16)
        texts[f"${row[1].decode()}"] = data[row.end() : index].decode(errors="replace")

    def resolve_references(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: resolve_references(member) for key, member in value.items()}
        if isinstance(value, list):
            return [resolve_references(member) for member in value]
        if isinstance(value, str) and value.startswith("$"):
            return texts.get(value, value[1:] if value.startswith("$$") else value.removeprefix("$D"))
        return value

    for value in _scan_json(b"".join([*parts, data[index:]]).decode(errors="replace")):
        with suppress(RecursionError):
            yield resolve_references(value)


def _expand_nuxt_payload(payload: Any) -> Any:
    """Expands devalue's format: a flat list, in which the members of each object and list are indexes."""
    if not isinstance(payload, list):
        return payload
    remaining_count = _MAX_EXPANSION * len(payload)
    open_indexes: set[int] = set()

    def expand(index: Any) -> Any:
        nonlocal remaining_count
        remaining_count -= 1
        if type(index) is not int or not 0 <= index < len(payload) or index in open_indexes or remaining_count < 0:
            return None
        value = payload[index]
        open_indexes.add(index)
        if isinstance(value, dict):
            value = {key: expand(member) for key, member in value.items()}
        elif isinstance(value, list) and len(value) > 1 and isinstance(value[0], str):  # such as ["Reactive", 3]
            value = value[1] if value[0] == "Date" else expand(value[1])
        elif isinstance(value, list):
            value = [expand(member) for member in value]
        open_indexes.remove(index)
        return value

    return expand(0)
