"""Chooses, for each field, the selector that agrees best with what `fields` finds in each card."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from crawler.extraction.inference import fields, review_ids
from crawler.extraction.inference.cards import Card, CardList
from crawler.extraction.inference.css_selectors import list_field_selectors
from crawler.extraction.inference.elements import Element, Role
from crawler.extraction.inference.layout import Layout
from crawler.extraction.inference.ratings import choose_scale, read_rating
from crawler.extraction.inference.review_text import is_decoration
from crawler.extraction.inference.vocabulary import Hint
from crawler.site_definitions import Selector

_MAX_SAMPLE_SIZE = 24  # cards
_MAX_PROPOSING_CARDS = 3
_MAX_PROPOSALS = 40
_MAX_TEXT_DEPTH = 4  # levels between a paragraph and the element that holds the whole text
_MAX_IGNORED_SELECTORS = 4

type Targets = dict[Card, Element]


def infer_layout(card_list: CardList, card_css: str, known: Layout | None = None) -> Layout | None:
    """Returns None if the cards have no text in common. With `known`, only adds its rating or title."""
    sample = _sample_cards(card_list.cards)
    statistics = fields.CardStatistics(sample)
    chooser = _SelectorChooser(card_list, sample, card_css)
    texts = {card: parts for card in sample if (parts := statistics.find_text(card))}
    if not texts:
        return None
    taken = {element for parts in texts.values() for element in parts}
    ratings = _find_all(sample, fields.find_rating)
    dates = _find_all(sample, fields.find_date)
    authors = _find_all(sample, lambda card: statistics.find_author(card, taken))
    titles = _find_all(
        texts, lambda card: statistics.find_title(card, _get_text_start(texts[card], card), authors.get(card))
    )
    selectors: dict[str, Any] = dict(known) if known else {"card": Selector(css=card_css)}
    for name, targets, hints, min_share in (
        ("rating", ratings, Hint.RATING, 0.0),
        ("date", dates, Hint.DATE, 0.3),
        ("author_name", authors, Hint.AUTHOR | Hint.NAME, 0.4),
        ("title", titles, Hint.TITLE, 0.0 if any(map(_is_named_title, titles.values())) else 0.5),
    ):
        is_open = not known or (not selectors[name] and name in ("rating", "title"))
        if is_open and len(targets) >= min_share * len(sample):
            selectors[name] = chooser.choose_field(targets, hints)
    if known:
        return known.model_copy(update=selectors)
    field_roots = [element for targets in (ratings, dates, authors, titles) for element in targets.values()]
    if not (text_selectors := chooser.choose_text(texts, field_roots, statistics)):
        return None
    selectors |= text_selectors
    values = [rating for widget in ratings.values() if (rating := read_rating(widget))]
    return Layout(
        **selectors,
        sample_size=len(sample),
        id=review_ids.choose_id_selector(card_list, sample, card_css),
        rating_max=choose_scale(values) if values else None,
    )


def _sample_cards(cards: list[Card]) -> list[Card]:
    """Spreads the sample over the page, and adds rated cards, which may be a few among many comments."""
    cards = [card for card in cards if card.root.text_length]
    dated = [card for card in cards if card.has_role(Role.DATE)]
    if len(dated) >= 0.75 * len(cards):  # the others are a summary or a form that shares the cards' class
        cards = dated
    if len(cards) <= _MAX_SAMPLE_SIZE:
        return cards
    spread = cards[:: -(-len(cards) // (_MAX_SAMPLE_SIZE - 4))]
    rated = islice((card for card in cards if card.has_role(Role.RATING)), 4)
    return sorted({*spread, *rated}, key=lambda card: card.root.index)


def _get_text_start(parts: list[Element], card: Card) -> int:
    return card.root.end if parts[0] is card.root else parts[0].index


def _is_named_title(element: Element) -> bool:
    return element.in_heading or any(node.hints & Hint.TITLE for node in (element, *element.iter_ancestors(1)))


def _find_all(cards: Iterable[Card], find: Callable[[Card], Element | None]) -> Targets:
    return {card: element for card in cards if (element := find(card))}


class _SelectorChooser:
    def __init__(self, card_list: CardList, sample: list[Card], card_css: str) -> None:
        self._card_list = card_list
        self._sample = sample
        self._card_css = card_css

    def choose_field(self, targets: Targets, hints: int) -> Selector | None:
        """A selector scores where its first match is the target, and loses where it matches something else."""

        equivalents = {card: _list_equivalents(target, card) for card, target in targets.items()}

        def score_card(card: Card, matches: list[Element]) -> float:
            if not matches:
                return 0
            if card in targets:
                return 1 if matches[0] in equivalents[card] else -1
            is_named = matches[0].hints & hints
            return 0 if is_named or not matches[0].text_length else -0.6

        def propose(card: Card) -> list[str]:
            elements = sorted(equivalents[card], key=lambda element: not element.hints & hints)
            return self._propose_selectors(elements, card, hints)

        css = self._choose_union(list(targets), propose, score_card)
        return None if css is None else Selector(css=css)

    def choose_text(
        self, texts: dict[Card, list[Element]], field_roots: list[Element], statistics: fields.CardStatistics
    ) -> dict[str, Selector]:
        """Returns the `text` selector, and the `ignore` selector if the text's element holds labels."""
        tree = self._card_list.tree
        in_fields = {element for root in field_roots if root.short_text for element in tree.get_subtree(root)}
        foreign = {card: _list_foreign_elements(card, parts, in_fields) for card, parts in texts.items()}

        def score_card(card: Card, matches: list[Element]) -> float:
            if card not in texts or not matches:
                return 0
            covered = _get_covered_indexes(matches)
            total_length = sum(len(part.own_text) for part in texts[card]) or 1
            recall = sum(len(part.own_text) for part in texts[card] if part.index in covered) / total_length
            foreign_count = sum(element.index in covered for element in foreign[card])
            has_field = any(root.index in covered and not root.roles & Role.RATING for root in field_roots)
            purity = 1 / (1 + 0.5 * foreign_count) - 0.02 * has_field
            return recall * purity if recall else -0.5

        def propose(card: Card) -> list[str]:
            seed = max(texts[card], key=lambda part: len(part.own_text))
            scope = [
                element for element in (seed, *seed.iter_ancestors(_MAX_TEXT_DEPTH)) if card.root.contains(element)
            ]
            if seed.tag in ("p", "li", "span") and not seed.classes and len(scope) > 1:
                scope[:2] = scope[1], scope[0]  # another review may have a list or a quotation beside its paragraphs
            return self._propose_selectors(scope, card, Hint.TEXT | Hint.COMMENT | Hint.REVIEW)

        css = self._choose_union(list(texts), propose, score_card)
        if css is None:
            return {}
        selectors = {"text": Selector(css=css)}
        if ignored := self._choose_ignored(css, texts, foreign, statistics):
            selectors["ignore"] = Selector(css=ignored)
        return selectors

    def _propose_selectors(self, elements: list[Element], card: Card, hints: int) -> list[str]:
        """Returns the selectors of all `elements`, those that count siblings last."""
        proposals = [list_field_selectors(element, card.root, self._card_css, hints) for element in elements]
        interleaved = [css for part in (slice(4), slice(4, 12)) for proposal in proposals for css in proposal[part]]
        interleaved.sort(key=lambda css: css.count(":nth-of-type"))
        return [*interleaved[:_MAX_PROPOSALS], proposals[0][-1]]  # the last is the whole path from the card

    def _choose_ignored(
        self,
        text_css: str,
        texts: dict[Card, list[Element]],
        foreign: dict[Card, list[Element]],
        statistics: fields.CardStatistics,
    ) -> str:
        proposals: Counter[tuple[str, ...]] = Counter()
        for card, matches in self._card_list.select(text_css, list(texts)).items():
            covered = _get_covered_indexes(matches)
            labels = [element for element in foreign[card] if element.index in covered and statistics.is_label(element)]
            for label in labels[:_MAX_IGNORED_SELECTORS]:
                proposals[tuple(list_field_selectors(label, card.root, self._card_css, 0)[:6])] += 1
        chosen = []
        for alternatives, _ in proposals.most_common(_MAX_IGNORED_SELECTORS):
            for css in filter(None, alternatives):
                matches_by_card = self._card_list.select(css, list(texts)).items()
                covered_by_card = ((card, _get_covered_indexes(matches)) for card, matches in matches_by_card)
                if not any(part.index in covered for card, covered in covered_by_card for part in texts[card]):
                    chosen.append(css)
                    break
        return ", ".join(dict.fromkeys(chosen))

    def _choose_union(
        self,
        cards: list[Card],
        propose: Callable[[Card], list[str]],
        score_card: Callable[[Card, list[Element]], float],
    ) -> str | None:
        """Returns the best selector, joined with a second one if some cards use another template."""
        best_css = None
        best_score = 0.0
        unmatched = cards
        for _ in range(2):
            prefix = f"{best_css}, " if best_css else ""
            proposing = unmatched[:: max(1, len(unmatched) // _MAX_PROPOSING_CARDS)][:_MAX_PROPOSING_CARDS]
            proposals = dict.fromkeys(css for card in proposing for css in propose(card))
            if prefix:
                proposals.pop("", None)
            for css in proposals:
                matches = self._card_list.select(prefix + css, self._sample)
                score = sum(score_card(card, element) for card, element in matches.items())
                if score > best_score + 1e-6:
                    best_css = prefix + css
                    best_score = score
                    unmatched = [card for card in cards if not matches[card]]
                if best_score >= len(cards):
                    return best_css
            if not best_css or not unmatched:
                break
        return best_css


def _list_equivalents(target: Element, card: Card) -> list[Element]:
    """Returns `target` and the wrappers that add no text to it. One author's name is in a link, and another's not."""
    wrappers = [ancestor for ancestor in target.iter_ancestors(2) if ancestor.index > card.root.index]
    return [target, *(wrapper for wrapper in wrappers if target.own_text and wrapper.text_length == target.text_length)]


def _get_covered_indexes(matches: list[Element]) -> set[int]:
    covered: set[int] = set()
    for match in matches:
        if match.index not in covered:
            covered.update(range(match.index, match.end))
    return covered


def _list_foreign_elements(card: Card, parts: list[Element], in_fields: set[Element]) -> list[Element]:
    """Returns the elements whose text would pollute the review's, because the reader does not leave them out."""
    inside = _get_covered_indexes([part for part in parts if part.tag == "p" or not part.children])
    part_set = set(parts)
    containers = part_set | {part.parent for part in parts if part.tag == "p" and part.parent is not card.root}
    plain: set[Element | None] = set()
    foreign = []
    for element in card.elements:
        is_plain = not element.classes and (element.parent in containers or element.parent in plain)
        if is_plain and (element.tag not in ("div", "span") or element.parent in part_set):
            plain.add(element)
        elif element.own_text and element.index not in inside and element not in part_set:
            foreign.append(element)
    return [element for element in foreign if element not in in_fields and not is_decoration(element)]
