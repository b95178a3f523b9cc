"""Ranks a page's groups of similar elements by how much their members look like review cards, in linear time."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from crawler.extraction.inference import css_selectors
from crawler.extraction.inference.elements import Element, ElementTree, Role
from crawler.extraction.inference.vocabulary import Hint, get_name_hints

CARD_HINTS = Hint.REVIEW | Hint.COMMENT | Hint.TESTIMONIAL

_COUNTED_ROLES = (Role.DATE, Role.RATING, Role.AUTHOR, Role.PRICE, Role.TITLE_LINK)
# The counts of a subtree are fields of one integer, so that a subtree's counts take a single subtraction.
_FIELD_BITS = 32
_FIELD_MASK = (1 << _FIELD_BITS) - 1
_PROSE_SHIFT = _FIELD_BITS * len(_COUNTED_ROLES)
_PACKED_ROLES = [
    sum(1 << _FIELD_BITS * position for position, role in enumerate(_COUNTED_ROLES) if roles & role)
    for roles in range(2 * max(_COUNTED_ROLES))
]
_NON_CARD_TAGS = frozenset(("html", "body", "main", "form", "button", "label", "h1", "h2", "h3", "h4", "header"))
_ANCHOR_ROLES = (Role.DATE, Role.RATING, Role.AUTHOR)
_TYPICAL_PROSE_LENGTH = 60
_MAX_DATE_COUNT = 6  # in one card, with its replies; more make it a list of cards
_MISFIT_SCORE = -1.0
_NAME_BONUS = 1.05


@dataclass
class _Group:
    members: list[Element]
    css: str | None  # None for siblings, whose selector is built only if the group is tried
    is_named: bool  # `css` has a word for a review or a comment
    score: float = 0


class _Index:
    """Answers questions about any subtree in constant time."""

    def __init__(self, tree: ElementTree) -> None:
        self._elements = tree.elements
        self._totals = [0, *accumulate(map(_pack_counts, tree.elements))]
        self._anchors = [[element.index for element in tree.elements if element.roles & role] for role in _ANCHOR_ROLES]

    def get_counts(self, element: Element) -> int:
        return self._totals[element.end] - self._totals[element.index]

    def get_counts_before(self, element: Element, descendant: Element) -> int:
        return self._totals[descendant.index] - self._totals[element.index]

    def get_template(self, element: Element) -> tuple[str, ...]:
        """Identifies a card's template by the markup of its first date, else of its rating, else of its author."""
        for indexes in self._anchors:
            position = bisect_right(indexes, element.index)
            if position < len(indexes) and indexes[position] < element.end:
                anchor = self._elements[indexes[position]]
                return anchor.tag, *css_selectors.list_digitless_classes(anchor)[:1]
        return ()


def iter_card_selectors(tree: ElementTree) -> Iterator[str]:
    """Yields a selector for each group that could be the page's reviews, the most likely first."""
    index = _Index(tree)
    groups = _group_elements(tree, index)
    scores: dict[tuple[object, ...], float] = {}
    for group in groups:
        key = (group.is_named, *group.members)
        if key not in scores:
            scores[key] = _score_members(group.members, index, is_named=group.is_named)
        group.score = scores[key] * (_NAME_BONUS if group.is_named else 1)
    groups = [group for group in groups if group.score > 0]
    # Wrappers of one card score alike. A named one is the most durable, and the outermost holds the replies.
    groups.sort(key=lambda group: (-round(group.score, 1), not group.is_named, group.members[0].index))
    tried: set[tuple[int, ...]] = set()
    for group in groups:
        contents = tuple(map(index.get_counts, group.members))
        if contents not in tried:
            tried.add(contents)
            yield _choose_selector(group, tree, index)


def _pack_counts(element: Element) -> int:
    roles = element.roles
    if not roles:
        return 0 if element.link else len(element.own_text) << _PROSE_SHIFT
    prose_length = 0 if roles & Role.AUTHOR else element.prose_length
    return _PACKED_ROLES[roles] + (prose_length << _PROSE_SHIFT)


def _group_elements(tree: ElementTree, index: _Index) -> list[_Group]:
    named: dict[tuple[str, str], list[Element]] = defaultdict(list)
    siblings: dict[tuple[int, str, tuple[str, ...]], list[Element]] = defaultdict(list)
    for element in tree.elements:
        if not element.children or not element.text_length or element.tag in _NON_CARD_TAGS or not element.parent:
            continue
        if not index.get_counts(element) >> _PROSE_SHIFT:
            continue
        for selector_and_name in css_selectors.list_names(element):
            named[selector_and_name].append(element)
        first_class = css_selectors.list_stable_classes(element.classes)[:1]
        siblings[element.parent.index, element.tag, first_class].append(element)
    groups = [_Group(members, css, bool(get_name_hints(name) & CARD_HINTS)) for (css, name), members in named.items()]
    # Siblings precede unnamed groups of equal score, since a class such as `row` matches much else on other pages.
    sibling_groups = [_Group(members, None, False) for members in siblings.values() if len(members) > 1]
    return [
        *(group for group in groups if group.is_named),
        *sibling_groups,
        *(group for group in groups if not group.is_named and len(group.members) > 1),
    ]


def _score_members(members: list[Element], index: _Index, *, is_named: bool) -> float:
    own_counts = list(map(index.get_counts, members))
    is_nested = [False] * len(members)
    open_positions: list[int] = []
    for position, member in enumerate(members):
        while open_positions and members[open_positions[-1]].end <= member.index:
            open_positions.pop()
        if open_positions:
            own_counts[open_positions[-1]] -= index.get_counts(member)
            is_nested[position] = True
        open_positions.append(position)
    scores = [
        _MISFIT_SCORE if _is_question(member) else _score_counts(counts)
        for member, counts in zip(members, own_counts, strict=True)
    ]
    if max(scores) <= 0:
        return 0
    positions_by_template: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for position, member in enumerate(members):
        positions_by_template[index.get_template(member)].append(position)
    fitting = set(
        max(positions_by_template.values(), key=lambda positions: sum(scores[position] for position in positions))
    )
    if len(fitting) == 1 and not is_named:
        return 0
    scores = [score if position in fitting else _MISFIT_SCORE for position, score in enumerate(scores)]
    # Replies in a thread often have a template of their own.
    return sum(max(0, score) if is_named and nested else score for score, nested in zip(scores, is_nested, strict=True))


def _is_question(element: Element) -> bool:
    return bool(element.hints & Hint.QUESTION and not element.hints & CARD_HINTS)


def _score_counts(counts: int) -> float:
    dates, ratings, authors, prices, title_links = (
        counts >> _FIELD_BITS * position & _FIELD_MASK for position in range(len(_COUNTED_ROLES))
    )
    is_product = (prices or title_links) and not dates and not authors
    is_teaser = title_links and not ratings
    if is_product or is_teaser or not (dates or ratings or authors) or dates > _MAX_DATE_COUNT:
        return _MISFIT_SCORE
    evidence = bool(dates) + 1.2 * bool(ratings) + 0.8 * bool(authors)
    return math.pow(evidence, 1.5) * min(1, 0.1 + (counts >> _PROSE_SHIFT) / _TYPICAL_PROSE_LENGTH)


def _has_nested_card(member: Element, css: str, tree: ElementTree, index: _Index) -> bool:
    """Whether `css` matches a descendant that comes after the member's own date and text, as a reply does."""
    nested = [
        match for node in member.node.css(css)[:3] if (match := tree.by_node_id.get(node.mem_id)) not in (None, member)
    ]
    if not nested or not nested[0]:
        return False
    return _score_counts(index.get_counts_before(member, nested[0])) > 0 < _score_counts(index.get_counts(nested[0]))


def _choose_selector(group: _Group, tree: ElementTree, index: _Index) -> str:
    first = group.members[0]
    tag = css_selectors.get_tag(first)
    if group.css:
        return (tag if all(member.tag == tag for member in group.members) else "") + group.css
    assert first.parent
    shared = set(first.classes).intersection(*(member.classes for member in group.members))
    classes = css_selectors.list_digitless_classes(first) or css_selectors.list_stable_classes(first.classes)[:1]
    step = ".".join((tag, *[name for name in classes if name in shared][:3]))
    has_threads = step != tag and any(_has_nested_card(member, step, tree, index) for member in group.members)
    step = step if has_threads else f"> {step}"
    css = f"{css_selectors.build_container_selector(first.parent, CARD_HINTS)} {step}"
    matches = [tree.by_node_id.get(node.mem_id) for node in tree.elements[0].node.css(css)]
    if _score_members(list(filter(None, matches)) or [first], index, is_named=has_threads) >= 0.95 * group.score:
        return css
    # It also matches the like in another section, so only the container's position tells them apart.
    return f"{css_selectors.build_container_selector(first.parent, CARD_HINTS, by_position=True)} {step}"
