"""Proposes CSS selectors for an element, those most likely to hold on other pages first."""

import re
from functools import lru_cache

from crawler.extraction.inference.elements import HEADINGS, NAMING_ATTRIBUTES, Element
from crawler.extraction.inference.vocabulary import TABLES, get_name_hints, split_name

_IDENTIFIER = re.compile(r"-?[A-Za-z_][\w-]{0,79}", re.ASCII)  # needs no escaping
_NUMBERED_ID = re.compile(r"([A-Za-z][A-Za-z_-]{2,40}?)\d{2}[\w-]*")
_STATE_WORDS = frozenset(TABLES["classes"]["state"].split())
_DISTINCTIVE_TAGS = HEADINGS | {"time", "cite", "blockquote", "q", "article"}
_MAX_CLASSES = 6
_MAX_PATH_LENGTH = 5


@lru_cache(maxsize=10_000)
def list_stable_classes(classes: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the classes that can be selectors. Those with digits, which may be a hash or a value, come last."""
    usable = [name for name in classes if _IDENTIFIER.fullmatch(name) and _STATE_WORDS.isdisjoint(split_name(name))]
    return tuple(sorted(usable, key=_has_digit)[:_MAX_CLASSES])


def list_names(element: Element) -> list[tuple[str, str]]:
    """Returns each simple selector that names the element, without its tag, and the name that it uses."""
    names = [(f".{name}", name) for name in list_stable_classes(element.classes)]
    if len(element.attributes) > bool(element.classes):
        for name, value in element.attributes.items():
            if name == "id" and (match := _NUMBERED_ID.fullmatch(value or "")):
                names.append((f'[id^="{match[1]}"]', match[1]))
            elif name in NAMING_ATTRIBUTES and _IDENTIFIER.fullmatch(value or ""):
                names.append((f'[{name}="{value}"]', value or ""))
            elif name.startswith("data-") and get_name_hints(name) and _IDENTIFIER.fullmatch(name):
                names.append((f"[{name}]", name))
    return names


def list_simple_selectors(element: Element, hints: int) -> list[str]:
    """Returns selectors without a combinator. Those whose name has one of `hints` come first."""
    names = sorted(list_names(element), key=lambda pair: (_has_digit(pair[1]), not get_name_hints(pair[1]) & hints))
    selectors = [get_tag(element) + selector for selector, _ in names]
    if len(classes := list_stable_classes(element.classes)) > 1:
        selectors.append(".".join((get_tag(element), *classes)))
    if element.tag in _DISTINCTIVE_TAGS:
        selectors.append(element.tag)
    return selectors


def list_field_selectors(element: Element, card_root: Element, card_css: str, hints: int) -> list[str]:
    """Returns selectors for an element in a card: by its own names, then by its path from a named ancestor."""
    if element is card_root:
        return [""]
    selectors = list_simple_selectors(element, hints)
    tag = get_tag(element)
    paths = [*selectors[:1], tag, *([] if element.classes else [f"{tag}:not([class])"]), tag + _get_position(element)]
    for ancestor in element.iter_ancestors(2 * _MAX_PATH_LENGTH):
        anchors = [card_css] if ancestor is card_root else list_simple_selectors(ancestor, hints)[:2]
        selectors += [f"{anchor} > {path}" for path in paths for anchor in anchors]
        if ancestor is card_root:
            break
        step = get_tag(ancestor)
        paths = [f"{step} > {paths[0]}", f"{step}{_get_position(ancestor)} > {paths[-1]}"]
    return selectors


def build_container_selector(element: Element, hints: int, *, by_position: bool = False) -> str:
    """Returns a path to `element` from its nearest ancestor that has an id or a name with one of `hints`."""
    steps = []
    for node in (element, *element.iter_ancestors(_MAX_PATH_LENGTH - 1)):
        element_id = node.attributes.get("id") or ""
        if _IDENTIFIER.fullmatch(element_id) and not _has_digit(element_id):
            steps.append(f"#{element_id}")
            break
        named = [selector for selector, name in list_names(node) if get_name_hints(name) & hints]
        steps.append(
            get_tag(node) + named[0] if named else ".".join((get_tag(node), *list_digitless_classes(node)[:2]))
        )
        steps[-1] += _get_position(node) if by_position else ""
        if named or node.tag in ("main", "body"):
            break
    return " > ".join(reversed(steps))


def list_digitless_classes(element: Element) -> list[str]:
    return [name for name in list_stable_classes(element.classes) if not _has_digit(name)]


def get_tag(element: Element) -> str:
    return element.tag if _IDENTIFIER.fullmatch(element.tag) else "*"


def _get_position(element: Element) -> str:
    siblings = element.parent.children if element.parent else []
    return f":nth-of-type({sum(sibling.tag == element.tag and sibling.index <= element.index for sibling in siblings)})"


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))
