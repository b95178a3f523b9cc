"""Decides whether a group of cards holds reviews, and not products, teasers, questions or an article's comments."""

import re
from collections.abc import Callable

from crawler import urls
from crawler.extraction.inference.cards import Card, CardList
from crawler.extraction.inference.elements import HEADINGS, Element, Role, is_profile_link
from crawler.extraction.inference.layout import PageReviews
from crawler.extraction.inference.vocabulary import WORDS, Hint, get_name_hints
from crawler.extraction.page import Document
from db.records import Review

_MAX_CONTEXT_DEPTH = 6
_MAX_HEADING_DISTANCE = 250  # elements; a section's summary and filters lie between its heading and its cards
_MAX_DATES_PER_CARD = 3  # of the review, its edit and the purchase
_MAX_SAMPLE_SIZE = 30
_SECTION_HINTS = Hint.REVIEW | Hint.COMMENT | Hint.TESTIMONIAL | Hint.QUESTION | Hint.TEASER
_ITEM_TYPES = re.compile(r"product|video\.|book|restaurant|place|recipe|music|game|business", re.IGNORECASE)
_CART = '[name="add-to-cart"], [class*="add-to-cart" i], [id*="addtocart" i], form[action*="/cart/add"]'


def is_plausible(card_list: CardList) -> bool:
    """A quick test of the cards' surroundings, before their fields are inferred."""
    cards = card_list.cards[:_MAX_SAMPLE_SIZE]
    if not cards or any(element.tag == "h1" for element in cards[0].elements):
        return False
    context = _get_context(card_list)
    if context & (Hint.QUESTION | Hint.TEASER) and not context & Hint.REVIEW:
        return False
    if not context & (Hint.REVIEW | Hint.COMMENT) and _is_part_of_teaser(card_list):
        return False
    if _get_share(cards, lambda card: card.has_role(Role.TITLE_LINK)) >= 0.5 and not _has_named_parts(cards[0]):
        return False  # a list of films or products may have dates and ratings too
    return _get_share(cards, _is_teaser) < 0.5 and _get_share(cards, _holds_several_reviews) < 0.5


def is_review_list(card_list: CardList, reviews: list[Review], document: Document) -> bool:
    texts = [review.text for review in reviews if review.text]
    if not texts or (len(texts) > 2 and len(set(texts)) <= len(texts) / 2):
        return False
    context = _get_context(card_list)
    cards = [card for card in card_list.cards if card.root.text_length and not card.parent][:_MAX_SAMPLE_SIZE]
    is_dated = _get_share(cards, lambda card: card.has_role(Role.DATE)) >= 0.6
    is_rated = any(review.rating is not None for review in reviews)
    is_mostly_rated = _get_share(reviews, lambda review: review.rating is not None) >= 0.5
    is_signed = _get_share(reviews, lambda review: review.author_name is not None) >= 0.6
    is_named_review = bool(context & Hint.REVIEW)
    is_named = is_named_review or bool(context & Hint.COMMENT)
    if not is_rated and not context & Hint.COMMENT and _get_share(texts, lambda text: text.endswith("?")) > 0.5:
        return False
    if sum(len(text.split()) > 2 or len(text) > 20 for text in texts) < 0.3 * len(texts) and not is_named:
        return False
    if len(reviews) == 1:
        return is_named and is_rated and is_dated and is_signed
    if context & Hint.TESTIMONIAL and not (is_dated and is_rated):
        return False  # quotations that the site chose as advertising
    if is_mostly_rated:
        if (is_dated and (is_signed or is_named)) or (is_named and is_signed):
            return True
        has_profiles = _get_share(cards, lambda card: any(map(is_profile_link, card.elements))) >= 0.6
        return len(reviews) > 2 and (is_named_review or has_profiles) and _is_item_page(card_list, document)
    if is_rated and is_signed and (is_named or is_dated):
        return True
    if not (is_dated and is_signed):
        return False
    has_author_markup = _get_share(cards, lambda card: card.has_role(Role.AUTHOR)) >= 0.6
    return is_named_review or (
        (is_named or has_author_markup or len(reviews) > 2) and _is_item_page(card_list, document)
    )


def fits_layout(page: PageReviews, document: Document) -> bool:
    """Whether a stored layout read reviews. Its selectors may also match a blog's comments, or unrelated blocks."""
    if any(review.rating is not None for review in page.reviews):
        return True
    if WORDS["article"].occurs_in(urls.get_path(document.url)) and not _is_named_for_item(document):
        return False
    return bool(page.reviews) and (not page.layout.date or any(review.date for review in page.reviews))


def _get_share[T](values: list[T], predicate: Callable[[T], bool]) -> float:
    return sum(map(predicate, values)) / max(1, len(values))


def _get_context(card_list: CardList) -> int:
    """Returns the section hints of the first card, its nearest named ancestor and the heading before it."""
    first = card_list.cards[0]
    context = first.root.hints & _SECTION_HINTS
    if not context:
        inner = [
            element.hints for element in first.elements if element.text_length and not element.roles & Role.CONTROL
        ]
        for hint in (Hint.REVIEW, Hint.COMMENT, Hint.QUESTION, Hint.TESTIMONIAL):
            context |= hint if sum(bool(hints & hint) for hints in inner) >= 2 else 0
    for ancestor in first.root.iter_ancestors(_MAX_CONTEXT_DEPTH):
        if ancestor.tag in ("body", "html"):
            break
        if hints := ancestor.hints & _SECTION_HINTS:
            context |= hints
            break
    if heading := _find_heading(card_list, first.root):
        for name, hint in (("review", Hint.REVIEW), ("comment", Hint.COMMENT), ("question", Hint.QUESTION)):
            if WORDS[name].occurs_in(heading.short_text) and not (hint == Hint.QUESTION and context):
                context |= hint
    # One widget often holds both tabs, and names all its parts for reviews.
    is_question = first.root.hints & Hint.QUESTION and not first.has_role(Role.RATING)
    return context & ~Hint.REVIEW if is_question else context


def _has_named_parts(card: Card) -> bool:
    """Whether the card, or the address that its title links to, is named for a review or a comment."""
    if card.root.hints & (Hint.REVIEW | Hint.COMMENT):
        return True
    titles = [element for element in card.elements if element.roles & Role.TITLE_LINK]
    hints = (card.get_hints(title) | get_name_hints(_get_href(title)[:200]) for title in titles)
    return any(hint & (Hint.REVIEW | Hint.COMMENT | Hint.AUTHOR) for hint in hints)


def _find_heading(card_list: CardList, root: Element) -> Element | None:
    preceding = card_list.tree.elements[max(0, root.index - _MAX_HEADING_DISTANCE) : root.index]
    return next((element for element in reversed(preceding) if element.tag in HEADINGS and element.short_text), None)


def _holds_several_reviews(card: Card) -> bool:
    dates = {element.short_text for element in card.elements if element.roles & Role.DATE and element.own_text}
    return len(dates) > _MAX_DATES_PER_CARD


def _is_teaser(card: Card) -> bool:
    """A teaser of an article or a product links to it from its picture, or as a whole, or shows its price."""
    if card.root.link:
        return True
    links = [element for element in card.elements if element.link and not element.link.roles & Role.AUTHOR]
    picture_urls = {_get_href(link) for link in links if link.tag == "img" and not card.get_hints(link) & Hint.AVATAR}
    title_urls = {_get_href(link) for link in links if link.roles & Role.TITLE_LINK}
    if card.has_role(Role.DATE) and card.has_role(Role.RATING) and card.has_role(Role.AUTHOR):
        return False
    is_product = card.has_role(Role.PRICE) and not card.has_role(Role.DATE)
    return is_product or bool((picture_urls & title_urls) - {"", "#"})


def _is_part_of_teaser(card_list: CardList) -> bool:
    """Whether the widest element around the second card that holds no other card has a linked title outside it."""
    if len(card_list.cards) < 3:
        return False
    previous, root, following = (card.root for card in card_list.cards[:3])
    wrappers = [
        ancestor
        for ancestor in root.iter_ancestors(4)
        if not ancestor.contains(previous) and not ancestor.contains(following)
    ]
    elements = card_list.tree.get_subtree(wrappers[-1]) if wrappers else []
    return any(element.roles & Role.TITLE_LINK and not root.contains(element) for element in elements)


def _get_href(element: Element) -> str:
    return (element.link and element.link.attributes.get("href")) or ""


def _is_item_page(card_list: CardList, document: Document) -> bool:
    """Unrated comments count as reviews under a product, a film or a recipe, and not under a news story."""
    if _is_named_for_item(document):
        return True
    if WORDS["article"].occurs_in(urls.get_path(document.url)):
        return False
    item_part_count = sum(bool(element.hints & Hint.ITEM) for element in card_list.tree.elements)
    return item_part_count >= 5 or document.tree.css_first(_CART) is not None


def _is_named_for_item(document: Document) -> bool:
    page_type = document.select_attribute('meta[property="og:type"]', "content") or ""
    path = urls.get_path(document.url)
    titles = [node.text()[:200] for node in document.tree.css("title, h1")[:2]]
    return bool(_ITEM_TYPES.search(page_type)) or WORDS["item"].occurs_in(" ".join((path, *titles)))
