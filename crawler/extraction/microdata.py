"""Extracts a page's microdata and RDFa items with extruct, in time linear in the page's size."""

from collections.abc import Iterator
from typing import Any

from extruct.w3cmicrodata import MicrodataExtractor

from crawler.errors import LayoutError
from crawler.extraction.html_parser import parse_with_lxml
from crawler.extraction.page import Document

MAX_ITEM_DEPTH = 150  # extruct recurses once per level, and reads an element's text once per enclosing property
_MAX_COPIES = 64  # `itemprop="a b"` lists an element twice, and nesting multiplies that
_TEXT_PROPERTIES = {"author", "name", "headline", "reviewBody", "description", "datePublished", "dateCreated"}
_TEXT_PROPERTIES |= {"ratingValue", "bestRating", "reviewCount", "upvoteCount", "genre", "category", "brand"}


class _LinearExtractor(MicrodataExtractor):  # type: ignore[misc]
    @staticmethod
    def _xp_prop(item: Any) -> Iterator[Any]:
        """Yields the item's own property elements. extruct's XPath set difference is quadratic in their number."""
        stack = list(item.iterchildren("*", reversed=True))
        while stack:
            element = stack.pop()
            if "itemprop" in element.attrib:
                yield element
            if "itemscope" not in element.attrib:
                stack.extend(element.iterchildren("*", reversed=True))


def extract_items(document: Document) -> list[dict[str, Any]]:
    """RDFa is read as microdata: the two nest alike, and an RDF graph would lose the reviews' order."""
    # Through the HTML5 parser first, so that broken markup nests as it does in a browser.
    root = parse_with_lxml((document.tree.html or "").encode(errors="replace"))
    for element in root.xpath("//*[@typeof and not(@itemscope)]"):
        element.attrib.update({"itemscope": "", "itemtype": element.get("typeof")})
        if subject := element.get("resource") or element.get("about"):
            element.set("itemid", subject)
    for element in root.xpath("//*[(@property or (@rel and @typeof)) and not(@itemprop)][ancestor-or-self::*/@typeof]"):
        element.set("itemprop", element.get("property") or element.get("rel"))
    # The specified value of these elements is their URL or `datetime`, but sites mean their `content` or their text.
    for element in root.xpath("//a[@itemprop] | //img[@content] | //link[@content] | //time[not(@datetime)]"):
        names = element.get("itemprop", "").split()
        has_text_property = any(name.rpartition(":")[2] in _TEXT_PROPERTIES for name in names)
        if element.tag != "a" or element.get("content") or has_text_property:
            element.tag = "span"
    for element in root.xpath("//abbr[@itemprop and @title]"):
        element.set("content", element.get("title"))
    _check_nesting(root)
    try:
        items: list[dict[str, Any]] = _LinearExtractor().extract_items(root, document.base_url)
    except ValueError:  # an `href` that is not a URL
        return []
    return items


def _check_nesting(root: Any) -> None:
    stack = [(root, 0, 1)]
    while stack:
        element, depth, copy_count = stack.pop()
        if "itemscope" in element.attrib or "itemprop" in element.attrib:
            depth += 1
            copy_count *= len(element.get("itemprop", "").split()) or 1
        if depth > MAX_ITEM_DEPTH:
            raise LayoutError(f"the page's microdata is nested more than {MAX_ITEM_DEPTH} deep")
        if copy_count > _MAX_COPIES:
            raise LayoutError(f"the page's nested `itemprop` lists repeat an element more than {_MAX_COPIES} times")
        stack.extend((child, depth, copy_count) for child in element.iterchildren("*"))
