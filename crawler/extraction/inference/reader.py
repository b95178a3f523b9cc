"""Reads a page's reviews with a layout's selectors."""

import datetime as dt
import re
from collections import Counter
from dataclasses import dataclass

from crawler.extraction import selectors
from crawler.extraction.inference import review_text
from crawler.extraction.inference.cards import Card, CardList
from crawler.extraction.inference.date_phrases import parse_date_phrase
from crawler.extraction.inference.elements import SHORT_TEXT_LENGTH, Element, Role, get_node_hints
from crawler.extraction.inference.fields import clean_author_name
from crawler.extraction.inference.layout import Layout, PageReviews
from crawler.extraction.inference.ratings import choose_scale, read_rating
from crawler.extraction.inference.vocabulary import Hint, get_name_hints
from crawler.parsing.ratings import Rating, parse_rating
from crawler.site_definitions import Selector
from db.records import Review

TRUNCATED = "truncated"  # the key in `Review.extra` of a review whose page shows only its start

_FIELD_NAMES = ("text", "ignore", "title", "rating", "date", "author_name", "id", "reply")
_NON_DATE_ATTRIBUTES = frozenset(("class", "id", "href", "src", "style"))
_PREFIXED_ID = re.compile(r"[A-Za-z_-]+[_-](\d+)(?:_\d+)?")
_MIN_UNREAD_LENGTH = 80
_MIN_CUT_LENGTH = 100


@dataclass
class _Entry:
    card: Card
    review: Review
    rating: Rating | None


def read_reviews(card_list: CardList, layout: Layout, locale: str | None, today: dt.date) -> PageReviews:
    reader = _CardReader(card_list, layout, locale, today)
    result = PageReviews(layout)
    entries: dict[Card, _Entry] = {}
    for card in card_list.cards:
        entry = reader.read_card(card)
        review = entry.review
        result.author_names.update(filter(None, [review.author_name]))
        is_question = card.root.hints & Hint.QUESTION or (layout.rating and review.text.endswith("?"))
        if is_question and not entry.rating and not card.parent:
            continue
        if not review.text and reader.has_unread_prose(card):
            result.unread_count += 1
        elif card.parent and not entry.rating:
            if card.parent in entries and _is_by_owner(card):
                _add_reply(entries[card.parent].review, review.text)
        elif reader.has_metadata(card) and (review.text or entry.rating):
            entries[card] = entry
    scale = choose_scale([entry.rating for entry in entries.values() if entry.rating], layout.rating_max)
    for entry in entries.values():
        if entry.rating:
            entry.review.rating = float(entry.rating.value or 0)
            entry.review.rating_max = float(entry.rating.scale or scale)
    _flag_equally_cut_texts([entry.review for entry in entries.values()])
    for entry in _remove_duplicates(list(entries.values())):
        result.reviews.append(entry.review)
        result.card_nodes.append(entry.card.root.node)
    return result


def is_preview(review: Review) -> bool:
    return bool(review.extra and review.extra.get(TRUNCATED))


def build_text_key(text: str) -> str:
    """Equal for copies of a text that differ in punctuation, case or whitespace."""
    return re.sub(r"[\W_]+", "", text).lower() or text


class _CardReader:
    def __init__(self, card_list: CardList, layout: Layout, locale: str | None, today: dt.date) -> None:
        self._layout = layout
        self._locale = locale
        self._today = today
        self._matches = {
            name: card_list.select(selector.css) for name in _FIELD_NAMES if (selector := getattr(layout, name))
        }

    def read_card(self, card: Card) -> _Entry:
        text, is_truncated = self._read_text(card)
        date, date_is_rough = self._read_date(card)
        review = Review(
            item="",
            text=text,
            id=self._read_id(card),
            title=self._read_value("title", card),
            author_name=clean_author_name(self._read_value("author_name", card) or "") or None,
            date=date,
            date_is_rough=date_is_rough,
            extra={TRUNCATED: True} if is_truncated else None,
        )
        for block in card.reply_blocks:
            _add_reply(review, review_text.read_reply(block))
        if not card.reply_blocks:
            _add_reply(review, review_text.read_text(card, self._get_matches("reply", card), ()))
        review.verified = True if any(map(_is_verified_badge, card.elements)) else None
        return _Entry(card, review, self._read_rating(card))

    def has_metadata(self, card: Card) -> bool:
        """A loose card selector may also match a heading or a form, which has none of a review's other fields."""
        names = [name for name in ("rating", "date", "author_name") if name in self._matches]
        return not names or any(self._matches[name][card] for name in names)

    def has_unread_prose(self, card: Card) -> bool:
        """Whether a card without text has a paragraph all the same, which the `text` selector has missed."""
        is_unmatched = not self._get_matches("text", card) and self.has_metadata(card)
        titles = self._get_matches("title", card)
        return is_unmatched and any(
            element.prose_length >= _MIN_UNREAD_LENGTH and element not in titles for element in card.elements
        )

    def _get_matches(self, name: str, card: Card) -> list[Element]:
        return self._matches[name][card] if name in self._matches else []

    def _read_value(self, name: str, card: Card) -> str | None:
        selector = getattr(self._layout, name)
        for element in self._get_matches(name, card):
            if _has_value_rule(selector):
                value = selectors.read_value(element.node, selector)
            else:
                value = review_text.read_line(element)
            if value:
                return value
        return None

    def _read_id(self, card: Card) -> str | None:
        """`li-comment-17` and `comment-17` give the same id, so that it outlasts a change of theme."""
        value = self._read_value("id", card)
        match = _PREFIXED_ID.fullmatch(value or "")
        return match[1] if match else value

    def _read_text(self, card: Card) -> tuple[str, bool]:
        matches = self._get_matches("text", card)
        if _has_value_rule(self._layout.text):
            return self._read_value("text", card) or "", False
        fields = [
            element
            for name in ("title", "rating", "date", "author_name")
            for element in self._get_matches(name, card)[:1]
            if name == "title" or element.text_length <= SHORT_TEXT_LENGTH
        ]
        fields = [field for field in fields if not any(map(field.contains, matches))]
        skipped = [*fields, *self._get_matches("ignore", card), *self._get_matches("reply", card)]
        text, had_caption = review_text.strip_caption(review_text.read_text(card, matches, skipped))
        return text, had_caption or (bool(text) and review_text.is_truncated(card, matches, text))

    def _read_rating(self, card: Card) -> Rating | None:
        if self._layout.rating and _has_value_rule(self._layout.rating):
            rating = parse_rating(self._read_value("rating", card))
            return None if rating.value is None else rating
        return next(filter(None, map(read_rating, self._get_matches("rating", card)[:1])), None)

    def _read_date(self, card: Card) -> tuple[dt.date | None, bool]:
        """Prefers an exact date in an attribute to a relative one in the text."""
        if self._layout.date and _has_value_rule(self._layout.date):
            return parse_date_phrase(self._read_value("date", card) or "", self._locale, self._today)
        rough_date = None
        for element in self._get_matches("date", card)[:1]:
            for text in _list_date_texts(element):
                date, is_rough = parse_date_phrase(text, self._locale, self._today)
                if date and not is_rough:
                    return date, False
                rough_date = rough_date or date
        return rough_date, rough_date is not None


def _has_value_rule(selector: Selector) -> bool:
    return bool(selector.attribute or selector.pattern or selector.json_key)


def _list_date_texts(element: Element) -> list[str]:
    """Returns the element's attributes, those of `meta` elements beside it, and its text."""
    siblings = element.parent.children[:8] if element.parent else []
    sources = [element, *(sibling for sibling in siblings if sibling.tag == "meta"), *element.children[:2]]
    attributes = [
        value.strip()
        for source in sources
        for name, value in source.attributes.items()
        if value and name not in _NON_DATE_ATTRIBUTES and len(value) <= SHORT_TEXT_LENGTH
        if not value.isdecimal() or get_name_hints(name) & Hint.DATE
    ]
    return [*attributes, element.own_text[:SHORT_TEXT_LENGTH], element.short_text]


def _is_verified_badge(element: Element) -> bool:
    if element.roles & Role.VERIFIED:
        return True
    flags = [value for name, value in element.attributes.items() if name.startswith("data-") and "verified" in name]
    return any(value in ("true", "1") for value in flags)


def _is_by_owner(card: Card) -> bool:
    """In a thread, other visitors reply too. Under a rated review, with no thread, only the owner does."""
    wrapper = card.root.node.parent
    hints = card.root.hints | (get_node_hints(wrapper) if wrapper and wrapper.tag == "li" else 0)
    for element in card.elements[:4]:
        hints |= element.hints
    return bool(hints & Hint.OWNER or (card.parent and card.parent.root.hints & Hint.REVIEW))


def _add_reply(review: Review, text: str) -> None:
    if text:
        review.reply = f"{review.reply}\n\n{text}" if review.reply else text


def _flag_equally_cut_texts(reviews: list[Review]) -> None:
    """Flags the page's longest texts if several end in an ellipsis at about the same length."""
    limit = max((len(review.text) for review in reviews), default=0)
    longest = [review for review in reviews if len(review.text) >= max(0.9 * limit, _MIN_CUT_LENGTH)]
    cut = {review.text for review in longest if review_text.ends_with_ellipsis(review.text)}
    if len(cut) > 1:
        for review in longest:
            if review.text in cut:
                review.extra = {TRUNCATED: True}


def _remove_duplicates(entries: list[_Entry]) -> list[_Entry]:
    """A page may show a review twice: in a carousel, for another screen width, or featured as a preview."""
    unique: dict[object, _Entry] = {}
    id_counts = Counter(
        review_id for review_id, _ in {(review.review.id, review.review.author_name) for review in entries}
    )
    for entry in entries:
        review = entry.review
        if id_counts[review.id] > 1:  # a template's constant
            review.id = None
        key = review.id or (review.author_name, review.date, review.rating, build_text_key(review.text)[:50])
        if key not in unique or len(review.text) > len(unique[key].review.text):
            unique[key] = entry
    return list(unique.values())
