"""Joins a page's schema.org reviews with its inferred ones, so that each review comes once."""

from collections import defaultdict
from dataclasses import fields, replace

from crawler.extraction.inference.reader import TRUNCATED, build_text_key, is_preview
from crawler.extraction.inference.review_text import ends_with_ellipsis
from db.records import Review

_PREFIX_LENGTH = 24  # letters; markup may shorten a text, and a card may too
_MAX_CAPTION_LENGTH = 120  # of the `Read more` and its explanation, which microdata includes in a text
_MAX_COMPARISONS = 50  # for each card, among the reviews that start alike


def match_reviews(marked: list[Review], inferred: list[Review]) -> list[Review | None]:
    """Returns, for each of `inferred`, the same review in `marked`."""
    buckets: dict[object, list[Review]] = defaultdict(list)
    for review in marked:
        text_key = build_text_key(review.text)
        buckets[text_key[:_PREFIX_LENGTH]].append(review)
        buckets[_get_byline(review)].append(review)
    used: set[int] = set()
    matches: list[Review | None] = []
    for card in inferred:
        starts = [build_text_key(text)[:_PREFIX_LENGTH] for text in (card.text, f"{card.title} {card.text}")]
        candidates = [review for key in (*starts, _get_byline(card)) for review in buckets[key][:_MAX_COMPARISONS]]
        scored = [(_score_match(candidate, card), candidate) for candidate in candidates if id(candidate) not in used]
        score, match = max(scored, key=lambda pair: pair[0], default=(0, None))
        matches.append(match if score > 0 else None)
        if score > 0:
            used.add(id(match))
    return matches


def merge_review(marked: Review, card: Review) -> Review:
    """The markup's values are the more reliable, but only the cards' ids and texts cover all of a site's reviews."""
    values = {
        record_field.name: getattr(card, record_field.name)
        for record_field in fields(Review)
        if getattr(marked, record_field.name) is None
    }
    merged = replace(marked, **values)
    merged.id = card.id or marked.id
    merged.date_is_rough = marked.date_is_rough if marked.date else card.date_is_rough
    merged.extra = {key: value for key, value in (marked.extra or {}).items() if key != TRUNCATED} or None
    extra_length = len(build_text_key(marked.text)) - len(build_text_key(card.text))
    has_same_cut = card.text.rstrip(".…")[-20:] + card.text[-1:] in marked.text and extra_length < _MAX_CAPTION_LENGTH
    may_be_cut = is_preview(card) or ends_with_ellipsis(card.text) or extra_length >= _MAX_CAPTION_LENGTH
    if card.text and (not may_be_cut or has_same_cut or extra_length <= 0):
        merged.text = card.text
        merged.extra = (merged.extra or {}) | (card.extra or {}) or None
    return merged


def _get_byline(review: Review) -> tuple[str]:
    return (build_text_key(review.author_name or ""),)


def _score_match(marked: Review, card: Review) -> int:
    """Returns 0 for different reviews. `Great!` by one author is not `Great!` by another."""
    marked_text = build_text_key(marked.text)
    card_text = build_text_key(card.text)
    marked_author, card_author = _get_byline(marked)[0], _get_byline(card)[0]
    has_same_author = bool(marked_author) and marked_author == card_author
    has_same_date = marked.date is not None and marked.date == card.date
    agreement = 2 * has_same_author + has_same_date + (marked.rating == card.rating)
    if not marked_text or not card_text:
        return agreement if has_same_author and (has_same_date or marked.rating == card.rating) else 0
    if marked_text == card_text:
        is_other_author = marked_author and card_author and not has_same_author and not has_same_date
        return 0 if is_other_author and len(card_text) < _PREFIX_LENGTH else 20 + agreement
    shorter, longer = sorted((marked_text, card_text), key=len)
    is_part = shorter[:200] in longer and (len(shorter) >= _PREFIX_LENGTH or has_same_author)
    if is_part:
        return 10 + agreement
    # Markup that is cached may still have the text from before an edit.
    return agreement if has_same_author and (has_same_date or shorter[:_PREFIX_LENGTH] in longer) else 0
