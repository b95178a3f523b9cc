"""Finds and parses review cards with a site definition's selectors. A card is the element that holds one review."""

from collections import Counter

from selectolax.lexbor import LexborNode

from crawler.extraction.html_text import extract_text
from crawler.extraction.methods import METHOD_KEY
from crawler.extraction.page import Document
from crawler.extraction.selectors import read_value, select_nodes, select_value
from crawler.parsing.counts import parse_nominal_count
from crawler.parsing.dates import parse_date
from crawler.parsing.ratings import parse_rating, resolve_rating_max
from crawler.site_definitions import Reviews, Site
from db.records import Review


def find_cards(spec: Reviews, root: LexborNode) -> list[LexborNode]:
    if spec.card:
        return select_nodes(root, spec.card)
    text_nodes = select_nodes(root, spec.text)
    if spec.one_per_item:
        return [root] if text_nodes else []
    # Without a `card` selector, a card is the outermost ancestor of a text that contains no other text.
    text_counts: Counter[int] = Counter()
    for text_node in text_nodes:
        ancestor: LexborNode | None = text_node
        while ancestor:
            text_counts[ancestor.mem_id] += 1
            ancestor = ancestor.parent
    cards = []
    for card in text_nodes:
        while card.parent and card.parent.is_element_node and text_counts[card.parent.mem_id] == 1:
            card = card.parent
        cards.append(card)
    return cards


def parse_card(site: Site, spec: Reviews, item_id: str, card: LexborNode, document: Document) -> Review:
    date, is_approximate = parse_date(select_value(card, spec.date), site.language, document.fetched_at.date())
    helpful_count = parse_nominal_count(select_value(card, spec.helpful))
    unhelpful_count = parse_nominal_count(select_value(card, spec.unhelpful))
    author_review_count = parse_nominal_count(select_value(card, spec.author_reviews))
    rating = parse_rating(select_value(card, spec.rating))
    return Review(
        item=item_id,
        id=item_id if spec.one_per_item else select_value(card, spec.id),
        text="\n".join(_extract_paragraph(spec, node) for node in select_nodes(card, spec.text)).strip(),
        title=select_value(card, spec.title),
        rating=rating.value,
        rating_max=resolve_rating_max(stated=rating.scale, configured=site.rating_max),
        date=date,
        date_is_rough=is_approximate,
        author=select_value(card, spec.author),
        author_name=select_value(card, spec.author_name),
        author_extra=None if author_review_count is None else {"reviews": author_review_count},
        helpful_yes=helpful_count,
        helpful_all=None if helpful_count is None or unhelpful_count is None else helpful_count + unhelpful_count,
        extra={METHOD_KEY: "definition"},
    )


def select_authors(spec: Reviews, cards: list[LexborNode]) -> set[str]:
    """Returns each card's author id or, where it has none, the author's name."""
    authors = (select_value(card, spec.author) or select_value(card, spec.author_name) for card in cards)
    return set(filter(None, authors))


def _extract_paragraph(spec: Reviews, node: LexborNode) -> str:
    if spec.text.attribute or spec.text.pattern or spec.text.json_key:
        return read_value(node, spec.text) or ""
    if not spec.label:
        return extract_text(node)
    labelled_node_ids = frozenset(labelled.mem_id for labelled in select_nodes(node, spec.label.before))
    return extract_text(node, spec.label.text, labelled_node_ids)
