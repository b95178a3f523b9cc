"""Infers a layout from one page, or applies a known one."""

from collections.abc import Iterable
from itertools import islice

from crawler.extraction.inference import classification, sibling_runs
from crawler.extraction.inference.candidates import iter_card_selectors
from crawler.extraction.inference.cards import Card, CardList
from crawler.extraction.inference.elements import ElementTree, Role
from crawler.extraction.inference.field_selectors import infer_layout
from crawler.extraction.inference.layout import Layout, PageReviews
from crawler.extraction.inference.reader import read_reviews
from crawler.extraction.inference.vocabulary import Hint
from crawler.extraction.page import Document
from crawler.site_definitions import Selector

_MAX_CANDIDATES = 12
_MAX_INFERRED_CANDIDATES = 5


def infer_reviews(document: Document, locale: str | None) -> PageReviews | None:
    """Returns None if the page shows no reviews."""
    body = document.tree.body
    if body is None:
        return None
    tree = ElementTree([body])
    selectors = islice(iter_card_selectors(tree), _MAX_CANDIDATES)
    if result := _try_candidates(document, tree, selectors, locale):
        return result
    if start_css := sibling_runs.find_run_start(tree):
        wrapped_tree = ElementTree([sibling_runs.wrap_runs(document, start_css)])
        if result := _try_candidates(document, wrapped_tree, [sibling_runs.WRAPPER_CSS], locale):
            result.layout = result.layout.model_copy(update={"card": Selector(css=start_css), "spans_siblings": True})
    return result


def apply_layout(document: Document, layout: Layout, locale: str | None, *, may_extend: bool = False) -> PageReviews:
    """With `may_extend`, the result's layout gains a `rating` or `title` that earlier pages didn't show."""
    card_css = layout.card.css
    nodes = document.tree.css(card_css)
    if nodes and layout.spans_siblings:
        card_css = sibling_runs.WRAPPER_CSS
        nodes = sibling_runs.wrap_runs(document, layout.card.css).css(card_css)
    card_list = CardList(nodes)
    if may_extend and _has_unread_field(card_list, layout):
        layout = infer_layout(card_list, card_css, layout) or layout
    return read_reviews(card_list, layout, locale, document.fetched_at.date())


def _try_candidates(
    document: Document, tree: ElementTree, selectors: Iterable[str], locale: str | None
) -> PageReviews | None:
    candidates = ((css, CardList(tree.elements[0].node.css(css), tree)) for css in selectors)
    plausible = ((css, cards) for css, cards in candidates if classification.is_plausible(cards))
    for css, card_list in islice(plausible, _MAX_INFERRED_CANDIDATES):
        if layout := infer_layout(card_list, css):
            result = read_reviews(card_list, layout, locale, document.fetched_at.date())
            if classification.is_review_list(card_list, result.reviews, document):
                if any(map(_inherits_context, card_list.cards)):  # `apply_layout` does not see the cards' ancestors
                    card_list = CardList([card.root.node for card in card_list.cards])
                    return read_reviews(card_list, layout, locale, document.fetched_at.date())
                return result
    return None


def _inherits_context(card: Card) -> bool:
    parent = card.root.parent
    return bool(parent and (parent.link or parent.in_heading or parent.roles & Role.CONTROL))


def _has_unread_field(card_list: CardList, layout: Layout) -> bool:
    elements = [element for card in card_list.cards for element in card.elements]
    if not layout.rating and any(element.roles & Role.RATING for element in elements):
        return True
    return not layout.title and any(
        element.own_text and (element.hints & Hint.TITLE or element.in_heading) for element in elements
    )
