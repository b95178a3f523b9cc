"""Parses HTML, and refuses nesting that would take quadratic time or be truncated."""

from typing import Any

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from crawler.errors import LayoutError

MAX_DEPTH = 2048  # libxml2's limit with `huge_tree`
# Lexbor's time grows with tag count times depth: 10,000 nested `div`s take 0.3 s, and 40,000 take 26 s.
_MAX_UNCHECKED_TAG_COUNT = 12_000


def parse_html(markup: str | bytes) -> LexborHTMLParser:
    """Parses text or UTF-8 as a browser does. A page with many tags has its depth checked first, in linear time."""
    encoded = markup.encode(errors="replace") if isinstance(markup, str) else markup
    tag_count = len(encoded) - len(encoded.replace(b"<", b""))  # `replace` uses memchr, and is faster than `count`
    if tag_count > _MAX_UNCHECKED_TAG_COUNT:
        parse_with_lxml(encoded)
    return LexborHTMLParser(encoded, options=LexborDocumentOptions.WO_EVENTS)


def parse_with_lxml(utf8_markup: bytes) -> Any:
    """Returns the root element. libxml2 drops everything after an element past `MAX_DEPTH`, so that is an error."""
    import lxml.etree
    import lxml.html

    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    root = lxml.etree.fromstring(utf8_markup, parser)
    if any(entry.type_name == "ERR_RESOURCE_LIMIT" for entry in parser.error_log):
        raise LayoutError(f"the page's elements are nested more than {MAX_DEPTH:,} deep")
    return root
