"""A light copy of a page's elements, annotated in one pass with what each one's names and text suggest."""

import re
from collections.abc import Iterator
from functools import lru_cache

from selectolax.lexbor import LexborNode

from crawler.extraction.inference.date_phrases import find_date_phrase
from crawler.extraction.inference.rating_labels import parse_rating_label
from crawler.extraction.inference.vocabulary import PHRASES, Hint, get_name_hints, normalize_phrase

SHORT_TEXT_LENGTH = 100  # the longest date line, byline or label
HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
NAMING_ATTRIBUTES = ("itemprop", "data-hook", "data-testid", "data-test-id", "data-test", "data-qa", "data-automation")
LABEL_ATTRIBUTES = ("aria-label", "title", "alt")

_SKIPPED_TAGS = frozenset(
    ("-comment", "script", "style", "template", "select", "textarea", "iframe", "nav", "link", "source")
)
_CONTROL_TAGS = frozenset(("button", "label", "fieldset"))
_ICON_TAGS = frozenset(("svg", "i", "img"))
_PRICE = re.compile(r"[$€£₺¥₹] ?\d|\d ?(?:[$€£₺₽]|(?:TL|USD|EUR|zł|kr)\b)")
_PROFILE_URL = re.compile(r"/(?:users?|profiles?|profil|members?|people|uye|kullanici|biri)/|/@")
_MAX_CONTROL_LENGTH = 160


class Role:
    """What an element's own content appears to be, as bits of an `int`."""

    DATE = 1 << 0
    RATING = 1 << 1  # a part of a rating widget
    RATING_LABEL = 1 << 2  # its whole text states a rating
    AUTHOR = 1 << 3
    PRICE = 1 << 4
    CONTROL = 1 << 5  # a button's or link's caption, or text for screen readers
    READ_MORE = 1 << 6
    VERIFIED = 1 << 7
    TITLE_LINK = 1 << 8  # a link in a heading, or a heading in a link

    NOT_PROSE = DATE | RATING_LABEL | CONTROL | READ_MORE | VERIFIED


class Element:
    __slots__ = (
        "attributes",
        "children",
        "classes",
        "end",
        "hints",
        "in_heading",
        "index",
        "link",
        "node",
        "own_text",
        "parent",
        "roles",
        "short_text",
        "tag",
        "text_length",
    )

    def __init__(self, node: LexborNode, tag: str, parent: Element | None, index: int) -> None:
        self.node = node
        self.tag = tag
        self.parent = parent
        self.index = index  # in document order
        self.end = index + 1  # the index after its last descendant
        self.attributes = attributes = node.attributes
        self.classes, self.hints = _parse_classes(attributes.get("class") or "")
        if len(attributes) > bool(self.classes):
            self.hints |= _get_attribute_hints(attributes)
        self.children: list[Element] = []
        self.link: Element | None = self if tag == "a" else parent and parent.link
        self.in_heading: bool = tag in HEADINGS or bool(parent and parent.in_heading)
        self.roles = 0
        self.own_text = ""  # of its own text nodes
        self.short_text = ""  # of its whole subtree, if that has at most `SHORT_TEXT_LENGTH` characters
        self.text_length = 0  # of its whole subtree

    def contains(self, other: Element) -> bool:
        return self.index <= other.index < self.end

    def iter_ancestors(self, limit: int) -> Iterator[Element]:
        ancestor = self.parent
        while ancestor and limit:
            yield ancestor
            ancestor = ancestor.parent
            limit -= 1

    @property
    def prose_length(self) -> int:
        """The length of its own text, if that could be a part of a review."""
        return 0 if self.roles & Role.NOT_PROSE or self.link else len(self.own_text)


class ElementTree:
    """The elements under `roots`, in document order."""

    def __init__(self, roots: list[LexborNode]) -> None:
        self.elements: list[Element] = []
        self.by_node_id: dict[int, Element] = {}
        for root in roots:
            if root.mem_id not in self.by_node_id:
                self._add_subtree(root)
        for element in self.elements:
            if element.parent and element.parent.roles & Role.CONTROL:
                element.roles |= Role.CONTROL

    def get_subtree(self, element: Element) -> list[Element]:
        return self.elements[element.index : element.end]

    def _add_subtree(self, root: LexborNode) -> None:
        elements = self.elements
        stack: list[tuple[Element, Iterator[LexborNode], list[str], list[str]]] = []

        def open_element(node: LexborNode, tag: str, parent: Element | None) -> None:
            element = Element(node, tag, parent, len(elements))
            elements.append(element)
            self.by_node_id[node.mem_id] = element
            if parent:
                parent.children.append(element)
            stack.append((element, iter(()) if tag == "svg" else node.iter(include_text=True), [], []))

        open_element(root, root.tag or "", None)
        while stack:
            element, child_nodes, own_parts, all_parts = stack[-1]
            for node in child_nodes:
                tag = node.tag or ""
                if tag == "-text":
                    if text := " ".join((node.text_content or "").split()):
                        own_parts.append(text)
                        all_parts.append(text)
                        element.text_length += len(text)
                elif tag not in _SKIPPED_TAGS and (tag != "noscript" or len(node.text()) > _MAX_CONTROL_LENGTH):
                    open_element(node, tag, element)
                    break
            else:
                stack.pop()
                element.end = len(elements)
                if all_parts:
                    element.own_text = " ".join(own_parts)
                    if element.text_length <= SHORT_TEXT_LENGTH:
                        element.short_text = " ".join(all_parts)
                if element.text_length and element.parent:
                    element.parent.text_length += element.text_length
                    stack[-1][3].append(element.short_text)
                element.roles = _assign_roles(element)


def get_node_hints(node: LexborNode) -> int:
    """Returns the hints of a node that may be outside the `ElementTree`."""
    attributes = node.attributes
    return _parse_classes(attributes.get("class") or "")[1] | _get_attribute_hints(attributes)


@lru_cache(maxsize=10_000)
def _parse_classes(attribute: str) -> tuple[tuple[str, ...], int]:
    classes = tuple(dict.fromkeys(attribute.split()))
    hints = 0
    for name in classes:
        if not name.startswith(("has-", "no-", "with-", "tag-", "category-")):
            hints |= get_name_hints(name)
    return classes, hints


def _get_attribute_hints(attributes: dict[str, str | None]) -> int:
    hints = 0
    for name, value in attributes.items():
        if name == "id" or name in NAMING_ATTRIBUTES:
            hints |= get_name_hints((value or "")[:80].rstrip("0123456789"))
        elif name.startswith("data-") and (not value or value == "true"):  # a marker, such as `data-review-body`
            hints |= get_name_hints(name)
    return hints


def _assign_roles(element: Element) -> int:
    """Needs the roles of the element's children."""
    hints = element.hints
    tag = element.tag
    roles = 0
    if tag in _CONTROL_TAGS or hints & Hint.SCREEN_READER:
        roles = Role.CONTROL
    if element.text_length > _MAX_CONTROL_LENGTH:
        return roles if tag == "button" else 0
    text = element.short_text
    if element.own_text and text:
        roles |= _classify_text(element.own_text)
        if element.children and parse_rating_label(text):
            roles |= Role.RATING | Role.RATING_LABEL
        if roles & (Role.CONTROL | Role.READ_MORE) and _is_word_of_prose(element):
            roles &= ~(Role.CONTROL | Role.READ_MORE)
    if tag == "time" or (hints & Hint.DATE and _has_own_date(element)):
        roles |= Role.DATE
    if hints & Hint.RATING or _has_rating_attribute(element) or _is_icon_row(element):
        roles |= Role.RATING
    if hints & Hint.AVATAR or (text and (hints & Hint.AUTHOR or tag == "cite" or is_profile_link(element))):
        roles |= Role.AUTHOR
    if hints & Hint.CONTROL and not hints & (Hint.RATING | Hint.AUTHOR) and not _contains_date(element):
        is_body = hints & Hint.TEXT and element.own_text and not element.children and tag in ("div", "p")
        roles |= 0 if is_body else Role.CONTROL
    if element.own_text and element.link and (element.in_heading or (hints | element.link.hints) & Hint.TITLE):
        is_byline = roles or any(ancestor.hints & Hint.AUTHOR for ancestor in element.iter_ancestors(2))
        roles |= 0 if is_byline or is_profile_link(element.link) else Role.TITLE_LINK
    return roles


@lru_cache(maxsize=4096)
def _classify_text(text: str) -> int:
    if parse_rating_label(text):
        return Role.RATING | Role.RATING_LABEL
    if find_date_phrase(text) and not text.isdecimal():
        return Role.DATE
    if len(text) > 40:
        return 0
    phrase = normalize_phrase(text)
    if phrase in PHRASES["read_more"]:
        return Role.READ_MORE
    if phrase in PHRASES["control"]:
        return Role.CONTROL
    if phrase in PHRASES["verified"]:
        return Role.VERIFIED
    return Role.PRICE if _PRICE.search(text) else 0


def _is_word_of_prose(element: Element) -> bool:
    """`I want <em>more</em>` and a paragraph that says `Yes!` are not captions."""
    is_plain = element.tag in ("b", "strong", "em", "i", "u", "p") and not element.classes
    return is_plain and not element.link


def get_image_name(image: Element) -> str:
    """Returns the stem of an image's file name."""
    for name in ("data-src", "data-lazy-src", "src"):
        if (url := image.attributes.get(name)) and not url.startswith("data:"):
            return url.partition("?")[0].rpartition("/")[2].rpartition(".")[0][:40]
    return ""


def is_profile_link(element: Element) -> bool:
    return element.tag == "a" and bool(_PROFILE_URL.search(element.attributes.get("href") or ""))


def _has_own_date(element: Element) -> bool:
    """Whether its attributes hold a date, or its text does while no single child's text does."""
    if any(child.roles & Role.DATE for child in element.children):
        return False
    values = (element.short_text, *(value for name, value in element.attributes.items() if name != "class"))
    return any(value and len(value) <= SHORT_TEXT_LENGTH and find_date_phrase(value) for value in values)


def _contains_date(element: Element) -> bool:
    return any(child.roles & Role.DATE for child in element.children)


def _has_rating_attribute(element: Element) -> bool:
    attributes = element.attributes
    for name in LABEL_ATTRIBUTES:
        if (label := attributes.get(name)) and parse_rating_label(label):
            return True
    if element.tag == "img":
        return bool(get_name_hints(get_image_name(element)) & Hint.RATING)
    return "data-rating" in attributes or "data-score" in attributes


def _is_icon_row(element: Element) -> bool:
    children = element.children
    if not children or element.text_length:
        return False
    if len(children) <= 10 and all(child.roles & Role.RATING for child in children):
        return element.tag in ("span", "i")  # the layers of one star
    is_uniform = len(children) == 5 and all(child.tag == children[0].tag for child in children)
    return is_uniform and (children[0].tag in _ICON_TAGS or (children[0].tag != "a" and _wraps_icon(children[0])))


def _wraps_icon(element: Element) -> bool:
    return len(element.children) == 1 and element.children[0].tag in _ICON_TAGS
