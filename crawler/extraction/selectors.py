"""Applies a site definition's selectors to a node. An unset selector (None) matches nothing."""

import base64
from collections.abc import Iterator
from contextlib import suppress

import orjson
from selectolax.lexbor import LexborNode

from crawler import urls
from crawler.extraction.page import Document
from crawler.site_definitions import Selector, Site


def select_nodes(scope: LexborNode, selector: Selector | None) -> list[LexborNode]:
    if selector is None:
        return []
    return scope.css(selector.css) if selector.css else [scope]


def select_node(scope: LexborNode, selector: Selector | None) -> LexborNode | None:
    if selector is None:
        return None
    return scope.css_first(selector.css) if selector.css else scope


def read_value(node: LexborNode, selector: Selector) -> str | None:
    """Applies the selector's `attribute`, `json_key` and `pattern`, in that order, to a node that it matched."""
    text = node.attributes.get(selector.attribute) if selector.attribute else node.text()
    if text and selector.json_key:
        try:
            json_value = orjson.loads(text)[selector.json_key]
        except ValueError, LookupError, TypeError:
            return None
        text = None if json_value is None else str(json_value)
    text = " ".join(text.split()) if text else None
    if text and selector.pattern:
        match = selector.pattern.search(text)
        text = match[match.lastindex or 0] if match else None
    return text or None


def select_values(scope: LexborNode, selector: Selector | None) -> Iterator[str]:
    for node in select_nodes(scope, selector):
        if selector and (value := read_value(node, selector)):
            yield value


def select_value(scope: LexborNode, selector: Selector | None) -> str | None:
    """Returns the first non-empty value."""
    if selector is None or (node := select_node(scope, selector)) is None:
        return None
    return read_value(node, selector) or next(select_values(scope, selector), None)


def select_urls(scope: LexborNode, selector: Selector | None, site: Site, document: Document) -> Iterator[str]:
    for node in select_nodes(scope, selector):
        href = node.attributes.get((selector and selector.attribute) or "href")
        if not href and site.hidden_links == "acr":
            href = _decode_acr_link(node.attributes.get("class") or "")
        if href and (url := urls.resolve_url(href, document.base_url)):
            yield url


def _decode_acr_link(classes: str) -> str | None:
    """beyazperde's platform encodes links in a class name: `ACrL2ZACrpbG1zLz9wYWdlPTI=` is `/films/?page=2`."""
    if classes.lstrip().startswith("ACr"):
        encoded = classes.split()[0].partition("#")[0].replace("ACr", "")
        with suppress(ValueError):
            return base64.b64decode(encoded + "==").decode()
    return None
