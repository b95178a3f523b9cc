"""Handles reviews that have no element of their own: a heading, a byline and a paragraph, then the next heading."""

from collections import Counter
from itertools import pairwise

from selectolax.lexbor import LexborNode

from crawler.extraction.html_parser import parse_html
from crawler.extraction.inference import css_selectors
from crawler.extraction.inference.candidates import CARD_HINTS
from crawler.extraction.inference.elements import Element, ElementTree, Role
from crawler.extraction.page import Document

WRAPPER_CSS = "[data-card]"

_MIN_RUN_COUNT = 3
_MAX_DATE_DEPTH = 4  # levels between a date and the parent of its run


def find_run_start(tree: ElementTree) -> str | None:
    """Returns a selector for the first element of each run, in the parent with the most evenly spaced dates."""
    dated_children: dict[Element, set[Element]] = {}
    for element in tree.elements:
        if element.roles & Role.DATE:
            for child, parent in pairwise((element, *element.iter_ancestors(_MAX_DATE_DEPTH))):
                dated_children.setdefault(parent, set()).add(child)
    for parent, dated in sorted(dated_children.items(), key=lambda pair: -len(pair[1])):
        if len(dated) < _MIN_RUN_COUNT or len(parent.children) < 2 * len(dated):
            continue
        steps = list(map(_get_step, parent.children))
        counts = Counter(steps)
        if start := next((step for step in steps if counts[step] == len(dated) and step not in ("hr", "br")), None):
            return f"{css_selectors.build_container_selector(parent, CARD_HINTS)} > {start}"
    return None


def wrap_runs(document: Document, start_css: str) -> LexborNode:
    """Returns the body of a copy of the page, in which each run is in an element that `WRAPPER_CSS` matches."""
    body = parse_html(document.text).body
    assert body
    starts = body.css(start_css)
    start_ids = {node.mem_id for node in starts}
    parents = {node.parent.mem_id: node.parent for node in starts if node.parent}
    for parent in [element for element in parents.values() if not _has_ancestor(element, parents)]:
        runs: list[list[LexborNode]] = [[]]
        for child in parent.iter(include_text=True):
            if child.mem_id in start_ids:
                runs.append([])
            runs[-1].append(child)
        before, *cards = runs
        # The last run would otherwise take in the form or the pagination that follows it.
        known_kinds = {_get_kind(node) for run in cards[:-1] for node in run}
        ends = (index for index, node in enumerate(cards[-1]) if known_kinds and _get_kind(node) not in known_kinds)
        end = next(ends, len(cards[-1]))
        after = cards[-1][end:]
        del cards[-1][end:]
        tag = "tbody" if parent.tag == "tbody" else "div"
        wrapped = "".join(f"<{tag} data-card>{_serialize(run)}</{tag}>" for run in cards)
        container = parent.parent if parent.tag == "tbody" and parent.parent else parent
        if len(container.css("tbody")) <= 1 or container is parent:
            container.inner_html = _serialize(before) + wrapped + _serialize(after)
    return body


def _has_ancestor(node: LexborNode, candidates: dict[int, LexborNode]) -> bool:
    ancestor = node.parent
    while ancestor and ancestor.mem_id not in candidates:
        ancestor = ancestor.parent
    return ancestor is not None


def _get_step(element: Element) -> str:
    return ".".join((css_selectors.get_tag(element), *css_selectors.list_digitless_classes(element)[:1]))


def _get_kind(node: LexborNode) -> tuple[str | None, tuple[str, ...]]:
    classes = (node.attributes.get("class") or "").split() if node.is_element_node else []
    return node.tag, tuple(classes[:1])


def _serialize(nodes: list[LexborNode]) -> str:
    return "".join(node.html or "" for node in nodes)
