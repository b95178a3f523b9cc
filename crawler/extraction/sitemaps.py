"""Parses the URLs of a sitemap or a feed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import lxml.etree
from w3lib.encoding import html_to_unicode

from crawler import urls
from crawler.extraction.page import Document
from crawler.middlewares.compression import GZIP_MAGIC, decompress_body

_PREDEFINED_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_AMPERSAND = re.compile(
    rf"(?P<cdata><!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#\d+;|#x[\da-fA-F]+;)(?:(?P<name>{'|'.join(_PREDEFINED_ENTITIES)});)?",
    re.DOTALL,
)


class Sitemap(NamedTuple):
    sitemap_urls: list[str]
    page_urls: list[str]


def parse_sitemap(document: Document) -> Sitemap:
    """Parses an XML or text sitemap, RSS or Atom. Any other content gives empty lists."""
    body = decompress_body(document.body) if document.body.startswith(GZIP_MAGIC) else document.body
    _, text = html_to_unicode(None, body)
    text = text.replace("\0", "").lstrip()  # XML forbids NUL, and libxml2 stops at one

    def resolve_urls(links: Iterable[str | None]) -> list[str]:
        return [url for link in links if link and (url := urls.resolve_url(link, document.url))]

    if not text.startswith("<"):
        lines = map(str.strip, text.splitlines())
        return Sitemap([], resolve_urls(line for line in lines if line.startswith(("http://", "https://"))))
    parser = lxml.etree.XMLParser(recover=True, resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        root = lxml.etree.fromstring(_AMPERSAND.sub(_to_character_reference, text).encode(), parser)
    except lxml.etree.XMLSyntaxError:
        root = None
    if root is None:
        return Sitemap([], [])
    sitemap_links = [node.text for node in root.iterfind("{*}sitemap/{*}loc")]
    page_links = [node.text for path in ("{*}url/{*}loc", "channel/item/link") for node in root.iterfind(path)]
    atom_links = root.iterfind("{*}entry/{*}link")
    page_links += [node.get("href") for node in atom_links if node.get("rel") in (None, "alternate")]
    return Sitemap(resolve_urls(sitemap_links), resolve_urls(page_links))


def _to_character_reference(match: re.Match[str]) -> str:
    """After any error, libxml2 drops every entity reference, and a bare `&` with the name that follows it."""
    return match["cdata"] or f"&#{ord(_PREDEFINED_ENTITIES[match['name'] or 'amp'])};"
