"""Builds a recommendation's description: categories, introduction, positive quotes, and a similar liked item."""

import re
from collections.abc import Sequence

from training.catalogue import Item

MAX_DESCRIPTION_LENGTH = 512
_MAX_TITLE_LENGTH = 70
_MAX_INTRODUCTION_LENGTH = 170
_MAX_CATEGORY_LENGTH = 30
_MAX_CATEGORIES = 3
_MAX_QUOTES = 2
_TEMPLATES = {
    "en": {
        "conjunction": " and ",
        "categories": "{title} is filed under {categories}.",
        "quotes": "Reviewers who liked it say: {quotes}",
        "similar_item": "It resembles {title}, which you liked.",
    },
    "tr": {
        "conjunction": " ve ",
        "categories": "{title}, {categories} türünde.",
        "quotes": "Beğenenler şöyle diyor: {quotes}",
        "similar_item": "Beğendiğiniz {title} ile benzer.",
    },
}


def _truncate_text(text: str, max_length: int) -> str:
    """Cuts at the end of a sentence if one fits, or else at the end of a word."""
    text = " ".join(text.split())
    if len(text) <= max_length:
        return text
    if sentences := re.match(r".{30,}[.!?](?= )", text[:max_length]):
        return sentences[0]
    return text[: max_length - 1].rsplit(" ", 1)[0].rstrip(",;:") + "…"


def _format_title(item: Item) -> str:
    return _truncate_text(item.title or item.id, _MAX_TITLE_LENGTH)


def _format_categories(item: Item, templates: dict[str, str]) -> str:
    if not item.categories:
        return ""
    *leading_names, last_name = (
        _truncate_text(name, _MAX_CATEGORY_LENGTH) for name in item.categories[-_MAX_CATEGORIES:]
    )
    categories = templates["conjunction"].join(filter(None, [", ".join(leading_names), last_name]))
    return templates["categories"].format(title=_format_title(item), categories=categories)


def build_description(
    item: Item, introduction: str | None, quotes: Sequence[str], similar_item: Item | None, language: str
) -> str:
    """Omits each part that has no data. A quote that doesn't fit is omitted too, and never truncated."""
    templates = _TEMPLATES.get(language, _TEMPLATES["en"])
    category_part = _format_categories(item, templates)
    introduction_part = _truncate_text(introduction or "", _MAX_INTRODUCTION_LENGTH)
    similarity_part = templates["similar_item"].format(title=_format_title(similar_item)) if similar_item else ""

    def join_parts(selected_quotes: list[str]) -> str:
        quoted_text = " ".join(f"“{quote}”" for quote in selected_quotes)
        quote_part = templates["quotes"].format(quotes=quoted_text) if selected_quotes else ""
        return " ".join(filter(None, [category_part, introduction_part, quote_part, similarity_part]))

    selected_quotes: list[str] = []
    for quote in quotes:
        if len(selected_quotes) < _MAX_QUOTES and len(join_parts([*selected_quotes, quote])) <= MAX_DESCRIPTION_LENGTH:
            selected_quotes.append(quote)
    return join_parts(selected_quotes)
