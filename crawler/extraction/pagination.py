"""Identifies a page's position in a listing: a sequence of numbered pages of reviews or of items."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from crawler import urls
from crawler.extraction.page import Document, Extraction, Link

_PAGE_PARAMETER = re.compile(r"(?:reviews?[_-]?)?(?:page|paged|pg|sayfa|start|offset)", re.IGNORECASE)
_PAGE_SEGMENT = re.compile(r"/(?:page|sayfa|comment-page)[/-](\d{1,9})/?$")
_STEM_SUFFIX = re.compile(r"(?:/|\.html?)$")
_NEXT_LABEL = re.compile(r"\W*(?:next|sonraki|ileri|weiter|suivante?|siguiente|próxima)\b.{0,12}|[›»>→]", re.I)


class Position(NamedTuple):
    listing: str  # equal for all pages of one listing
    number: int  # 1 for the first page; orders the pages, but need not be consecutive


def get_position(link: Link) -> Position:
    if link.kind in ("reviews", "json"):
        return Position(f"{link.kind} {link.item}", link.number)
    if link.kind == "list":
        return Position(f"list {link.context.get('listing', link.url)}", link.number)
    if stored_position := link.context.get("position"):
        return Position(*stored_position)
    return _parse_position(link.url)


def number_links(link: Link, document: Document, extraction: Extraction) -> None:
    """Stores a position in each link to a later page of the listing that `document` belongs to."""
    current = get_position(link)
    first_url = link.context.get("first_url", document.url)
    stem = _STEM_SUFFIX.sub("", first_url.partition("?")[0])
    stem = _PAGE_SEGMENT.sub("", stem)
    candidate_links = [
        target for target in extraction.all_links if target.url.startswith(stem) and target.url != document.url
    ]
    listing = _parse_position(document.url).listing
    labels: dict[str | None, str] | None = None
    for target in candidate_links:
        position = _parse_position(target.url)
        number = position.number if position.listing == listing else 0
        # `/p/10` is not a page of `/p/1`, and a sort order or a filter starts another listing.
        is_variant = not target.url[len(stem) :][:1].isalnum() and (
            urls.build_item_key(target.url) != urls.build_item_key(document.url) or "cursor" in target.url.lower()
        )
        if not number and is_variant and (extraction.reviews or _has_same_path(target.url, document.url)):
            labels = _read_labels(document) if labels is None else labels
            label = labels.get(target.url, "")
            if label.isdecimal() and len(label) < 6 and extraction.reviews:
                number = int(label)
            elif target is extraction.next or _NEXT_LABEL.fullmatch(label):
                number = current.number + 1
        if number > current.number:
            target.context |= {"position": [current.listing, number], "first_url": first_url}


def _has_same_path(url: str, other_url: str) -> bool:
    return urls.get_path(url) == urls.get_path(other_url)


def _parse_position(url: str) -> Position:
    parts = urlsplit(url)
    segment = _PAGE_SEGMENT.search(parts.path)
    number = int(segment[1]) if segment else 1
    other_parameters = []
    for name, value in parse_qsl(parts.query):
        if _PAGE_PARAMETER.fullmatch(name) and value.isdecimal() and len(value) < 10:
            number = int(value)
        else:
            other_parameters.append((name, value))
    path_key = urls.build_item_key(parts._replace(query="").geturl())
    return Position(f"{path_key}?{urlencode(sorted(other_parameters))}", max(1, number))


def _read_labels(document: Document) -> dict[str | None, str]:
    """Maps each URL to its link's text, where that is a page number or a word for `next`."""
    anchors = ((node, node.text().strip()) for node in document.tree.css("a[href]"))
    return {
        urls.resolve_url(node.attributes["href"] or "", document.base_url): label
        for node, label in anchors
        if label.isdecimal() or _NEXT_LABEL.fullmatch(label)
    }
