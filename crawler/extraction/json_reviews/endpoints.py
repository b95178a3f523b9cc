"""Builds the URL of an API from its definition, and from the parameters that a product's page has."""

import re
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from w3lib.url import add_or_replace_parameters

from crawler import urls
from crawler.extraction.page import Document
from crawler.extraction.selectors import select_value
from crawler.site_definitions import PLACEHOLDER, JsonApi, Selector


def find_parameters(api: JsonApi, document: Document) -> dict[str, str] | None:
    """Returns None if the page doesn't use `api`, which its marker and its first parameter decide."""
    if api.marker and api.marker.encode() not in document.body:
        return None
    values = {}
    for index, (name, selectors) in enumerate(api.parameters.items()):
        if value := next(filter(None, (_read_parameter(selector, document) for selector in selectors)), None):
            values[name] = value
        elif index == 0:
            return None
    return values


def find_script_parameters(api: JsonApi, script_text: str) -> dict[str, str]:
    """Only the patterns without `css` apply to a script."""
    return {
        name: value
        for name, selectors in api.parameters.items()
        for selector in reversed(selectors)
        if not selector.css and (value := _search_source(selector, script_text))
    }


def _read_parameter(selector: Selector, document: Document) -> str | None:
    if selector.css and (root := document.tree.root):
        return select_value(root, selector)
    return _search_source(selector, document.text)


def _search_source(selector: Selector, source: str) -> str | None:
    match = selector.pattern.search(source) if selector.pattern else None
    return match[match.lastindex or 0] if match else None


def list_missing_parameters(api: JsonApi, values: Mapping[str, str]) -> list[str]:
    return sorted(api.placeholders - {"host", *values, *api.defaults})


def build_api_url(api: JsonApi, values: Mapping[str, str], page_url: str) -> str | None:
    """A value is escaped, unless it starts the URL as an API's root does."""
    host = urlsplit(page_url).hostname or ""
    known = (
        {"host": host} | {name: value.replace("{host}", host) for name, value in api.defaults.items()} | dict(values)
    )

    def expand_in_path(match: re.Match[str]) -> str:
        return known[match[1]] if match.start() == 0 else quote(known[match[1]], safe="")

    url = urls.resolve_url(PLACEHOLDER.sub(expand_in_path, api.url), api.base_url or page_url)
    query = {name: PLACEHOLDER.sub(lambda match: known[match[1]], value) for name, value in api.query.items()}
    return url and urls.resolve_url(add_or_replace_parameters(url, query) if query else url, "")
