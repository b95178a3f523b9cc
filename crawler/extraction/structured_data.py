"""Extracts a page's JSON-LD, microdata and RDFa, all as JSON-LD dictionaries."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crawler.extraction.page import Document

Node = dict[str, Any]

_PREFIX = re.compile(r"<!--|(?://|/\*)?\s*+<!\[CDATA\[(?:\s*+\*/)?")
# Matched against the reversed text, since a search for a suffix would be tried at every offset.
_REVERSED_SUFFIX = re.compile(r"(?:>--|(?:/\*\s*+)?>\]\]\s*+(?://|\*/)?)?(?:\s*+;)?")
_ESCAPED_START = re.compile(r"[\s\[]*+\{\s*+&(?:quot|#34|#x22);")


def extract_json_ld(document: Document) -> list[Node]:
    """Parses each script separately, so that a malformed one does not affect the others."""
    roots = []
    for script in document.tree.css('script[type*="ld+json" i]'):
        with suppress(ValueError, IndexError):
            values = to_list(_parse_lenient_json(script.text()))
            roots += [_remove_namespaces(_expand_aliases(value)) for value in values if isinstance(value, dict)]
    return roots


def extract_microdata(document: Document) -> list[Node]:
    """Returns the page's microdata and RDFa items."""
    if not document.tree.css_first("[itemscope], [typeof]"):
        return []
    from crawler.extraction import microdata  # extruct is slow to import

    return [_remove_namespaces(_convert_to_json_ld(item)) for item in microdata.extract_items(document)]


def to_list(value: Any) -> list[Any]:
    """A JSON-LD property may be absent, a single value or a list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def get_types(node: Node) -> set[str]:
    return {_get_local_name(term) for term in to_list(node.get("@type")) if isinstance(term, str)}


def walk_nodes(root: Any) -> Iterator[tuple[Node, Node | None, str]]:
    """Yields `(node, parent, property name)` in document order."""
    stack: list[tuple[Any, Node | None, str]] = [(root, None, "")]
    while stack:
        value, parent, key = stack.pop()
        if isinstance(value, list):
            stack.extend((child, parent, key) for child in reversed(value))
        elif isinstance(value, dict):
            yield value, parent, key
            stack.extend((child, value, name) for name, child in reversed(value.items()))


def _parse_lenient_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)  # review texts contain unescaped line breaks
    except ValueError:
        import jstyleson  # accepts comments and trailing commas

        text = _strip_wrapper(text.strip())
        return jstyleson.loads(html.unescape(text) if _ESCAPED_START.match(text) else text, strict=False)


def _strip_wrapper(text: str) -> str:
    """Removes an HTML comment's or a CDATA section's delimiters, and a trailing semicolon."""
    prefix = _PREFIX.match(text)
    suffix = _REVERSED_SUFFIX.match(text[::-1])
    start = prefix.end() if prefix else 0
    end = len(text) - (suffix.end() if suffix else 0)
    return text[start:end]


def _get_local_name(term: str) -> str:
    """Returns `Review` for `https://schema.org/Review` and for `schema:Review`."""
    return re.split(r"[/:#]", term.rstrip("/"))[-1]


def _expand_aliases(value: Any) -> Any:
    """schema.org's context defines `type` and `id` as aliases of `@type` and `@id`."""
    for node, _, _ in walk_nodes(value):
        is_aliased = "@type" not in node and isinstance(node.get("type"), str | list)
        # Beside `@type`, or as a number, `id` is a database's key, which nodes of different types may share.
        if (is_aliased or len(node) == 1) and str(node.get("id")).startswith(("http", "/", "#", "_:")):
            node.setdefault("@id", node.pop("id"))
        if is_aliased:
            node["@type"] = node.pop("type")
    return value


def _remove_namespaces(value: Any) -> Any:
    if isinstance(value, list):
        return [_remove_namespaces(element) for element in value]
    if not isinstance(value, dict):
        return value
    if "@value" in value:
        return value["@value"]
    return {_get_local_name(key): _remove_namespaces(child) for key, child in value.items() if key != "@context"}


def _convert_to_json_ld(value: Any) -> Any:
    """Converts extruct's `{"type": ..., "properties": {...}}` to a JSON-LD node."""
    if isinstance(value, list):
        return [_convert_to_json_ld(element) for element in value]
    if not isinstance(value, dict):
        return value
    node = {name: _convert_to_json_ld(child) for name, child in value.get("properties", {}).items()}
    if "value" in value:
        node["name"] = value["value"]
    return node | {f"@{key}": value[key] for key in ("type", "id") if key in value}
