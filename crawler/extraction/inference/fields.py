"""Finds the element of one card that holds each field. `field_selectors` turns the findings into selectors."""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from statistics import fmean

from crawler.extraction.inference.cards import Card
from crawler.extraction.inference.css_selectors import list_stable_classes
from crawler.extraction.inference.date_phrases import remove_date
from crawler.extraction.inference.elements import SHORT_TEXT_LENGTH, Element, Role, is_profile_link
from crawler.extraction.inference.ratings import read_rating_evidence
from crawler.extraction.inference.vocabulary import PHRASES, Hint, normalize_phrase, split_words

_FORMATTING_TAGS = frozenset(("b", "strong", "i", "em", "u", "s", "a", "font", "mark", "sup", "sub", "code", "del"))
_PARAGRAPH_TAGS = frozenset(("p", "li", "ul", "ol", "blockquote", "pre", "br"))
_NOT_TEXT_HINTS = Hint.AUTHOR | Hint.NAME | Hint.AVATAR | Hint.LOCATION | Hint.TITLE | Hint.DATE | Hint.VERIFIED
_MAX_NAME_LENGTH = 50
_MAX_TITLE_LENGTH = 200
_MAX_RATING_ATTEMPTS = 8
_SEPARATORS = " :-–—,|·•"
_MONTH_AND_YEAR = re.compile(r"\D+\d{4}")
_LETTER = re.compile(r"[^\W\d_]")

type Slot = tuple[str, tuple[str, ...], str, tuple[str, ...], int]


class CardStatistics:
    """Compares cards, to tell the template's fixed labels from what people wrote."""

    def __init__(self, cards: list[Card]) -> None:
        # A carousel repeats whole cards, which must not make their texts look like labels.
        texts_by_card = {frozenset(element.own_text for element in card.elements if element.own_text) for card in cards}
        text_counts = Counter(text for texts in texts_by_card for text in texts)
        threshold = max(2, 0.5 * len(texts_by_card))
        self._labels = {text for text, count in text_counts.items() if count >= threshold}
        self._slots: dict[Element, Slot] = {}
        weights: dict[Slot, float] = defaultdict(float)
        for card in cards:
            longest: dict[Slot, float] = defaultdict(float)
            positions: Counter[tuple[Element | None, str]] = Counter()
            for element in card.elements:
                positions[element.parent, element.tag] += 1
                if element.own_text:
                    slot = self._slots[element] = _get_slot(element, positions[element.parent, element.tag])
                    longest[slot] = max(longest[slot], self._weigh_text(element, card))
            for slot, weight in longest.items():
                weights[slot] += weight / len(cards)
        self._slot_weights = weights

    def is_label(self, element: Element) -> bool:
        return element.own_text in self._labels

    def find_text(self, card: Card) -> list[Element]:
        """Returns the elements whose own text makes up the review: its longest paragraph, and those beside it."""
        weights = {element: self._weigh_text(element, card) for element in card.elements if element.own_text}
        candidates = [element for element, weight in weights.items() if weight]
        if not candidates:
            return []
        seed = max(
            candidates, key=lambda element: fmean((weights[element], *[self._slot_weights[self._slots[element]]] * 2))
        )
        while seed.tag in _FORMATTING_TAGS and seed.parent and seed is not card.root and _is_paragraph(seed.parent):
            seed = seed.parent
        is_aspect = _is_aspect(seed, card)

        def is_part(element: Element) -> bool:
            if element is seed or (weights[element] and _is_aspect(element, card)):
                return True
            if is_aspect:
                return bool(weights[element] and element.hints & Hint.TEXT)
            is_twin = element.tag == seed.tag and element.attributes == seed.attributes
            return is_twin and element.parent is seed.parent and _is_paragraph(seed) and bool(weights[element])

        return [element for element in weights if is_part(element)] or [seed]

    def find_author(self, card: Card, taken: set[Element]) -> Element | None:
        ranked = [
            (self._rank_author(element, card), element)
            for element in card.elements
            if element.own_text and element not in taken
        ]
        rank, element = max(ranked, key=lambda pair: pair[0], default=(0, None))
        return element if rank > 0 else None

    def find_title(self, card: Card, text_start: int, author: Element | None) -> Element | None:
        """A title precedes the text. A heading may also be the name of the `author`."""
        author_name = author.own_text if author else None
        best_rank = 0
        best = None
        for element in card.elements:
            if element.index >= text_start:
                break
            if (
                element.roles & Role.NOT_PROSE
                or not _LETTER.search(element.own_text)
                or len(element.own_text) > _MAX_TITLE_LENGTH
            ):
                continue
            hints = card.get_hints(element, depth=1)
            if self.is_label(element) or hints & (Hint.AVATAR | Hint.LOCATION):
                continue
            is_product = hints & Hint.PRODUCT and not hints & (Hint.REVIEW | Hint.COMMENT)
            if element.own_text == author_name:
                continue
            if is_product or element.hints & (Hint.AUTHOR | Hint.NAME) or len(element.own_text) < 3:
                continue
            is_bold = element.tag in ("b", "strong") or any("bold" in name for name in element.classes)
            is_permalink = element.link and "review" in (element.link.attributes.get("href") or "").lower()
            rank = 3 * bool(hints & Hint.TITLE) + 2 * element.in_heading + is_bold + bool(is_permalink)
            if rank and rank >= best_rank:
                best_rank = rank
                best = element
        return best

    def _weigh_text(self, element: Element, card: Card) -> float:
        if element.roles & Role.NOT_PROSE or element.own_text in self._labels:
            return 0
        weight = float(min(len(element.own_text), 400) ** 0.5)
        hints = card.get_hints(element)
        if element.in_heading or (element.short_text and hints & _NOT_TEXT_HINTS and not element.hints & Hint.TEXT):
            weight *= 0.3
        elif element.hints & Hint.TITLE:
            weight *= 0.4
        if element.link and not element.link.contains(card.root):
            weight *= 0.4
        if not _LETTER.search(element.own_text):
            weight *= 0.3
        return weight * (1.3 if element.tag == "p" or element.hints & Hint.TEXT else 1)

    def _rank_author(self, element: Element, card: Card) -> float:
        if len(element.own_text) > SHORT_TEXT_LENGTH or element.roles & (
            Role.RATING_LABEL | Role.READ_MORE | Role.VERIFIED
        ):
            return 0
        name = clean_author_name(element.own_text)
        if not name or len(name) > _MAX_NAME_LENGTH:
            return 0
        if element.roles & Role.DATE:  # `By Ada Lovelace on 3 May 2024`
            is_full_name = 1 < len(name.split()) <= 3 and all(word[0].isupper() for word in name.split())
            is_byline = element.hints & Hint.AUTHOR or is_full_name or _has_author_prefix(element.own_text)
            return 0.9 * bool(is_byline and name[0].isalpha())
        hints = card.get_hints(element, depth=3)
        if element.hints & (Hint.LOCATION | Hint.SCREEN_READER) or normalize_phrase(name) in PHRASES["control"]:
            return 0
        is_initials = len(name) <= 2 and name.isupper()
        if (is_initials and not element.hints & Hint.NAME) or not _LETTER.search(name) or name[0].isdigit():
            return 0
        is_sentence = any(child.text_length and not child.roles & Role.NOT_PROSE for child in element.children)
        is_named = bool(card.get_hints(element, depth=1) & Hint.NAME)
        if hints & Hint.AUTHOR or element.tag == "cite" or (element.link and is_profile_link(element.link)):
            penalty = 2 * bool(hints & Hint.LOCATION) + is_sentence + 1.5 * self.is_label(element)
            return 3 + is_named + 0.5 * bool(element.hints & Hint.AUTHOR) - penalty
        if element.roles & Role.CONTROL or hints & (Hint.TITLE | Hint.LOCATION) or self.is_label(element):
            return 0
        if is_named:
            return 0 if element.hints & Hint.PRODUCT else 2.5
        if name != element.own_text.strip(_SEPARATORS):  # it has a word such as `by`
            return 2 - 1.5 * is_sentence
        words = name.split()
        is_capitalized = all(not word[0].islower() for word in words) and not name.endswith(("!", "?"))
        return (1 - 0.3 * element.in_heading) if len(words) <= 3 and (is_capitalized or len(words) == 1) else 0


def find_date(card: Card) -> Element | None:
    """Prefers an element that is named as a date, then the first."""
    dates = [element for element in card.elements if element.roles & Role.DATE]
    return max(dates, key=_rank_date, default=None)


def find_rating(card: Card) -> Element | None:
    """Returns the first widget that holds a rating. Ratings of aspects, such as quality or fit, come later."""
    widgets: list[Element] = []
    for element in card.elements:
        if element.roles & Role.RATING and not (widgets and widgets[-1].contains(element)):
            is_vote = element.roles & Role.CONTROL and not element.roles & Role.RATING_LABEL and element.text_length
            if not is_vote and element is not card.root:
                widgets.append(element)
    widgets.sort(key=lambda widget: (bool(card.get_hints(widget) & Hint.SECONDARY), _is_typed_rating(widget)))
    fallback = None
    for widget in widgets[:_MAX_RATING_ATTEMPTS]:
        rating, is_bare_number = read_rating_evidence(widget)
        if rating and not is_bare_number:
            return widget
        if rating and not fallback:  # a number beside a star icon may also count the author's reviews
            fallback = widget
    if fallback:
        return fallback
    return card.root if {"data-rating", "data-score"} & card.root.attributes.keys() else None


@lru_cache(maxsize=1024)
def clean_author_name(text: str) -> str:
    """Removes the date and the words around a name: `by`, `says:`."""
    words = remove_date(text).strip(_SEPARATORS).split()
    for length in (2, 1):
        is_surname_particle = words[:1] in (["Di"], ["Von"])
        if normalize_phrase(" ".join(words[:length])) in PHRASES["author_prefix"] and not is_surname_particle:
            words = words[length:]
        if normalize_phrase(" ".join(words[-length:])) in PHRASES["author_suffix"]:
            words = words[:-length]
    return " ".join(words).strip(_SEPARATORS)


def _rank_date(element: Element) -> int:
    is_month_alone = bool(_MONTH_AND_YEAR.fullmatch(element.own_text))  # of a stay or a purchase
    return 2 * (element.tag == "time") + bool(element.hints & Hint.DATE) - 2 * is_month_alone


def _has_author_prefix(text: str) -> bool:
    words = split_words(text)
    return any(" ".join(words[:length]) in PHRASES["author_prefix"] for length in (1, 2))


def _is_typed_rating(element: Element) -> bool:
    """Whether it could be a line of the review, such as `10/10`."""
    return element.tag == "p" and not element.hints & Hint.RATING


def _is_paragraph(element: Element) -> bool:
    return element.tag in _PARAGRAPH_TAGS


def _is_aspect(element: Element, card: Card) -> bool:
    """Whether it is in the card's pros or cons."""
    scope = (element, *element.iter_ancestors(2))
    return any(element.hints & Hint.ASPECT and element.index > card.root.index for element in scope)


def _get_slot(element: Element, position: int) -> Slot:
    """Returns a key that is equal for the same part of the template in different cards."""
    parent = element.parent or element
    classes = list_stable_classes(element.classes)[:2]
    is_anonymous = not classes and element.tag not in _PARAGRAPH_TAGS
    return parent.tag, list_stable_classes(parent.classes)[:1], element.tag, classes, position if is_anonymous else 0
