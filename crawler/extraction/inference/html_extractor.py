"""Adds the reviews of a page's plain HTML to what its schema.org markup gave."""

from dataclasses import replace

from crawler import urls
from crawler.extraction import blogs
from crawler.extraction.inference.layout_cache import LayoutCache
from crawler.extraction.inference.merging import match_reviews, merge_review
from crawler.extraction.inference.page_signs import find_next_anchor, get_anchor_url
from crawler.extraction.inference.reader import is_preview
from crawler.extraction.methods import METHOD_KEY
from crawler.extraction.page import Document, Extraction
from db.records import Review


def add_inferred_reviews(
    extraction: Extraction, document: Document, locale: str | None, cache: LayoutCache
) -> str | None:
    """Updates `extraction`, and returns the URL of the reviews' next page."""
    item = extraction.page_item
    assert item
    marked = extraction.reviews
    has_layout = cache.has_layout(document.url)
    is_complete = extraction.declared_count is not None and 0 < extraction.declared_count <= sum(
        bool(review.text) for review in marked
    )
    if (is_complete and not has_layout) or any(review.item != item.id for review in marked):
        return None
    result = cache.read_page(document, locale)
    extraction.awaits_layout = not has_layout and not marked
    if not result or _are_blog_comments(result.page.reviews, document):
        return None
    cards = result.page.reviews
    matches = match_reviews(marked, cards)
    if marked and not any(matches) and all(card.rating is None for card in cards):
        return None  # comments under an editor's review
    if result.key is None and all(match and match.text for match in matches) and not any(map(is_preview, cards)):
        for match, card in zip(matches, cards, strict=True):  # the markup is complete but for these fields
            assert match
            match.reply = match.reply or card.reply
            match.verified = match.verified or card.verified
        return None

    if not marked:  # the item's own page often repeats some of these reviews, which would be stored twice
        item = extraction.page_item = replace(item, id=urls.strip_review_page_suffix(item.id))
    extraction.layout_key = cache.store_layout(document.url, result.page.layout) if result.key is None else result.key
    extraction.awaits_layout = False
    extraction.authors |= result.page.author_names  # an erasure must find every archived page that shows the author
    extraction.blank_count += result.page.unread_count
    extraction.preview_count = 0  # the markup's previews are among the cards
    matched_ids = set(map(id, matches))
    extraction.reviews = []
    for match, card in zip(matches, cards, strict=True):
        card.item = item.id
        review = merge_review(match, card) if match else card
        review.extra = (review.extra or {}) | {METHOD_KEY: "inferred"}
        extraction.add_review(review, is_preview=is_preview(review))
    extraction.reviews += [review for review in marked if id(review) not in matched_ids]
    extraction.item = item.id
    extraction.items = [item]
    anchor = find_next_anchor(document, result.page.card_nodes)
    return get_anchor_url(document, anchor) if anchor else None


def _are_blog_comments(reviews: list[Review], document: Document) -> bool:
    """Where the post is itself a review, unrated comments are about the post."""
    return all(review.rating is None for review in reviews) and blogs.is_review_post(document)
