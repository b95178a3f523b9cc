"""Recognises a text that states a rating and nothing else: `Rated 4 out of 5`, `5 üzerinden 4`, `★★★½`."""

import re
from functools import lru_cache

from crawler.extraction.inference.vocabulary import WORDS, split_words
from crawler.parsing.ratings import Rating, parse_rating

SCALES = (5, 10, 100, 20, 6, 4)

_FULL_GLYPHS = "★⭐✭✮🌟"
_EMPTY_GLYPHS = "☆✩"
_GLYPHS = re.compile(rf"[{_FULL_GLYPHS}{_EMPTY_GLYPHS}½\ufe0f ]+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_SCALE_FIRST = re.compile(r"(\d+)つ星のうち ?(\d(?:\.\d)?)")
_MAX_LENGTH = 60
_MAX_UNKNOWN_WORDS = 2  # `Overall rating: 4 out of 5`, `5 star review`


def parse_rating_label(text: str) -> Rating | None:
    return _parse_short_label(text) if len(text) <= _MAX_LENGTH else None


def is_glyph_row(text: str) -> bool:
    return bool(_GLYPHS.fullmatch(text))


@lru_cache(maxsize=4096)
def _parse_short_label(text: str) -> Rating | None:
    if is_glyph_row(text):
        full_count = sum(map(text.count, _FULL_GLYPHS))
        glyph_count = full_count + sum(map(text.count, _EMPTY_GLYPHS + "½"))
        return Rating(full_count + 0.5 * ("½" in text), 10 if glyph_count == 10 else None) if glyph_count else None
    numbers = _NUMBER.findall(text)
    if not 1 <= len(numbers) <= 2:
        return None
    if match := _SCALE_FIRST.fullmatch(text):
        return Rating(float(match[2]), float(match[1]))
    words = split_words(text)
    star_word_count = sum(word in WORDS["star"] for word in words)
    unknown_count = sum(word not in WORDS["star"] and word not in WORDS["out_of"] for word in words)
    if unknown_count > min(star_word_count, _MAX_UNKNOWN_WORDS) or "!" in text:
        return None
    value, scale = parse_rating(text)
    if value is None:
        return None
    if len(numbers) == 2:
        return Rating(value, scale) if scale in SCALES and 0 <= value <= (scale or 0) else None
    return Rating(value, None) if star_word_count and 0 <= value <= 10 else None
