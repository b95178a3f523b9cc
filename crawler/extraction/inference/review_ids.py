"""Finds the attribute that holds the site's own id of each review."""

import re
from itertools import pairwise

from crawler.extraction.inference.cards import Card, CardList
from crawler.extraction.inference.css_selectors import list_field_selectors
from crawler.extraction.inference.elements import Element, Role
from crawler.extraction.inference.vocabulary import Hint, get_name_hints, split_name
from crawler.extraction.selectors import read_value
from crawler.site_definitions import Selector

_REVIEW_HINTS = Hint.REVIEW | Hint.COMMENT
_FOREIGN_HINTS = Hint.AUTHOR | Hint.PRODUCT
_ID_VALUE = re.compile(r"(?=.*\d)[\w.:/-]{1,100}")
_LAST_NUMBER = re.compile(r"(?<!\d)\d{1,18}(?=\D*$)")
_PERMALINK = re.compile(r"(?:[Rr]eviews?|comment|yorum)(?:/show)?[/=-]([A-Za-z]{0,8}\d\w{3,})")
_MAX_URL_LENGTH = 500
_MAX_POSITION = 1000
_MAX_PROPOSALS = 8


def choose_id_selector(card_list: CardList, sample: list[Card], card_css: str) -> Selector | None:
    """An id that changes between crawls would report every review as deleted, so doubtful ones are left unread."""
    first = next((card for card in sample if not card.parent), sample[0])
    proposals = [
        (rank, element, name)
        for element in first.elements
        for name, value in element.attributes.items()
        if value and (rank := _rank_attribute(element, first, name, value))
    ]
    for _, element, name in sorted(proposals, key=lambda proposal: -proposal[0])[:_MAX_PROPOSALS]:
        for css in list_field_selectors(element, first.root, card_css, _REVIEW_HINTS)[:3]:
            selector = Selector(css=css, attribute=name, pattern=_PERMALINK if name == "href" else None)
            matches = card_list.select(css, sample)
            values = {card: read_value(element[0].node, selector) for card, element in matches.items() if element}
            if _are_ids(values, len(sample), is_explicit=name != "id" and bool(get_name_hints(name) & _REVIEW_HINTS)):
                return selector
    return None


def _rank_attribute(element: Element, card: Card, name: str, value: str) -> int:
    is_root = element is card.root
    if name == "href":
        return 1 if _PERMALINK.search(value[:_MAX_URL_LENGTH]) else 0
    if not name.endswith("id") or name in ("data-testid", "data-test-id") or not _ID_VALUE.fullmatch(value):
        return 0
    if name == "id":
        is_named = get_name_hints(value) & _REVIEW_HINTS or (is_root and element.hints & _REVIEW_HINTS)
        is_widget = element.roles & Role.CONTROL or element.hints & _FOREIGN_HINTS
        return (5 if is_root else 0 if is_widget else 2) if is_named else 0
    hints = get_name_hints(name)
    if hints & _REVIEW_HINTS and not hints & _FOREIGN_HINTS:
        return 6 if is_root else 3
    return 4 if is_root and not hints & _FOREIGN_HINTS and len(split_name(name)) <= 3 and "react" not in name else 0


def _are_ids(values: dict[Card, str | None], card_count: int, *, is_explicit: bool) -> bool:
    contents = {card: tuple(element.own_text for element in card.elements) for card in values}
    pairs = {(value, contents[card]) for card, value in values.items() if value}
    ids = list(dict.fromkeys(filter(None, values.values())))
    if sum(map(bool, values.values())) < 0.8 * card_count or len(ids) < 0.8 * len(pairs):
        return False
    numbers = [int(match[0]) for value in ids if (match := _LAST_NUMBER.search(value))]
    steps = {second - first for first, second in pairwise(numbers)}
    is_position = len(numbers) == len(ids) and max(numbers) < _MAX_POSITION and steps <= {1}
    is_countdown = steps == {-1} and numbers[-1] <= 1
    return is_explicit or not (is_position or is_countdown)
