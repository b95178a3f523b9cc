"""Parses JSON responses, and looks up values in them by path."""

import json
import re
from collections.abc import Sequence
from typing import Any

import orjson

from crawler.errors import LayoutError
from crawler.extraction.page import Document

# JSON may follow a JSONP callback, or a prefix that keeps it from running as a script.
_PREFIX = re.compile(
    r"\ufeff?\s*+(?:\)\]\}',?|for ?\(;;\);|while ?\(1\);|(?:/\*\*/)?\s*+(?P<callback>[\w$.]{1,200}+)\()?\s*+"
    r"""(?=\{\s*+["}]|\[\s*+[\["{\]])"""
)
_MAX_PREFIX_BYTES = 1024


def is_json(document: Document) -> bool:
    """Decides by the body, since many APIs send JSON as `text/html` or `text/plain`."""
    return bool(_PREFIX.match(document.body[:_MAX_PREFIX_BYTES].decode(errors="replace")))


def parse_json(document: Document) -> Any:
    text = document.body.decode(errors="replace")
    if "charset=" in document.headers.get("content-type", "").lower():
        text = document.text
    if prefix := _PREFIX.match(text):
        text = text[prefix.end() :]
        if prefix["callback"]:
            text = text.rstrip("; \t\r\n").removesuffix(")")
    try:
        return _parse_text(text)
    except ValueError as error:
        raise LayoutError(f"the response is not valid JSON: {error}") from None


def _parse_text(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # The standard parser accepts raw line breaks, and the lone surrogate of a text that was cut inside an emoji.
        return json.loads(text, strict=False)


def split_path(path: str) -> list[str]:
    """A path is keys and list indexes, joined by dots. The empty path is the root."""
    return path.split(".") if path else []


def get_value(root: Any, steps: Sequence[str | int]) -> Any:
    """Returns None if the path doesn't exist."""
    value = root
    for step in steps:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and str(step).isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value
