"""Parses ratings (`4,5`, `4/10`, `5 üzerinden 2`, `80%`), and decides the scale of those that state none."""

import re
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple

_NUMBER = r"(?<!\d)(?<!\d[.,])\d++(?:[.,]\d++)?+(?:e[+-]?\d\d?(?!\d))?+"
_GAP = r"[^\d/]{0,30}?"  # words such as `yıldız` or `stars`
_OUT_OF = r"(?<![^\W\d])(?:of|von|sur|sobre|de|su|van|av|af|z|из)(?![^\W\d])"
# In order of precedence. A `scale` group with no `value` group is a label that holds no rating.
_RATING_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<scale>{_NUMBER}){_GAP}[üu]zerinden{_GAP}(?P<value>{_NUMBER})",
        rf"(?P<value>{_NUMBER}){_GAP}(?P<scale>{_NUMBER}){_GAP}[üu]zerinden",
        rf"(?P<scale>{_NUMBER})(?:['’]?| yıldız| puan)[dt][ae]n?\b\W{{0,3}}(?P<value>{_NUMBER})",
        rf"(?P<value>{_NUMBER}){_GAP}(?:/|{_OUT_OF})\s?(?P<scale>{_NUMBER})",
        rf"(?:out of|\bvon|\bsur) (?P<scale>{_NUMBER})[^\d:]{{0,12}}[:,] (?P<value>{_NUMBER})",
        rf"(?P<scale>{_NUMBER}){_GAP}[üu]zerinden",
    )
]
_SPELLED_SCALE = re.compile(r"\b(?:(?P<five>be[şs])|(?P<ten>on)|y[üu]z)(?=(?: yıldız| puan)? [üu]zerinden)", re.I)
_PARENTHETICAL = re.compile(r"\([^()]*\)")
_HALF = re.compile(r"(?<=\d) ?(?:½|buçuk)")
_ANY_NUMBER = re.compile(_NUMBER, re.IGNORECASE)
# All that strict parsing accepts around the numbers.
_RATING_WORDS = re.compile(
    r"(?:[ /%★⭐\ufe0f:_()]|\.$|out of|of|stars?|rated|rating|bubbles?|points?|y[ıi]ld[ıi]zl?[ıi]?|puan|[üu]zerinden"
    r"|verildi|overall|scored?)*+",
    re.IGNORECASE,
)
_LEADING_WORD = re.compile(r"^[^\W\d]+:? ")
_STAR_GLYPHS = re.compile(r"(?P<full>[★⭐*]*)(?P<half>[½⯨]?)(?P<empty>[☆✩]*)")
_LEADING_SEPARATOR = re.compile(r"^(?=[.,]\d)")
_NUMBER_WORDS = ("one", "two", "three", "four", "five")
_NUMBER_WORD = re.compile(rf"(?<![^\W_])(?:{'|'.join(_NUMBER_WORDS)})(?![^\W_])", re.IGNORECASE | re.ASCII)
# Scrapers store the class attribute of Tripadvisor's and Amazon's rating icons, which have no text.
_RATING_CLASS = re.compile(r"\b(?:bubble_|a-star-(?:small-|medium-|mini-)?)([0-5])-?([05])?\b")
_COMMON_SCALES = (4, 5, 6, 10, 20, 100)
_MAX_RATING_LENGTH = 300


class Rating(NamedTuple):
    value: float | None
    scale: float | None  # the maximum rating, if the text states it


def parse_rating(text: str | None) -> Rating:
    """Finds a rating anywhere in `text`, which may hold other words and numbers."""
    return _search_rating(" ".join((text or "").split())[:_MAX_RATING_LENGTH])


def parse_rating_value(value: Any) -> float | None:
    """Returns the rating in `value` without its scale: 7 for `7/10`."""
    return None if value is None else parse_rating(str(value)).value


def parse_strict_rating(text: str) -> Rating | None:
    """Returns None unless all of `text` is one rating, so that a cell such as `Season 4` or `3-4` is not misread."""
    if (rating := _parse_star_glyphs(text)) is not None:
        return rating
    if match := _RATING_CLASS.search(text):
        return Rating(float(f"{match[1]}.{match[2] or 0}"), 5)
    text = " ".join(unicodedata.normalize("NFKC", _HALF.sub(".5", text)).split())
    text = _LEADING_SEPARATOR.sub("0", text)
    text = _NUMBER_WORD.sub(lambda word: str(_NUMBER_WORDS.index(word[0].lower()) + 1), text)  # the enum `FIVE`
    words, number_count = _ANY_NUMBER.subn("", text)
    rating = parse_rating(text)
    has_explicit_scale = rating.scale is not None and "%" not in text
    if has_explicit_scale and rating.scale in (5, 10):
        words = _LEADING_WORD.sub("", words)  # "Rating" in any language
    if rating.value is None or not _RATING_WORDS.fullmatch(words):
        return None
    return rating if number_count == (2 if has_explicit_scale else 1) else None


def split_rated_headline(value: Any) -> tuple[str, str] | None:
    """Splits a rating with a scale from the headline on the next line. Amazon has both in one element."""
    if type(value) is not str or "\n" not in value or len(value) > _MAX_RATING_LENGTH:
        return None
    rating_text, _, headline = value.strip().partition("\n")
    rating = parse_strict_rating(rating_text)
    return (rating_text, headline.strip()) if rating and rating.scale else None


def resolve_rating_max(
    *,
    stated: float | None,
    layout: float | None = None,
    configured: float | None = None,
    conventional: float | None = None,
) -> float | None:
    """Returns a review's `rating_max`. The parameters are in order of precedence.

    Args:
        stated: given by the review itself, as in `8/10` or a `rating_max` column.
        layout: fixed by a standard file layout, such as Amazon's.
        configured: set by the user, for the source or in the site's definition.
        conventional: the format's default, such as schema.org's 5.
    """
    return stated or layout or configured or conventional


def _parse_star_glyphs(text: str) -> Rating | None:
    """Parses `★★★☆☆`, whose empty stars give the scale."""
    match = _STAR_GLYPHS.fullmatch("".join(text.replace("\ufe0f", "").split()))
    if not match or not match[0] or len(match[0]) > 10 or "** *" in text:  # `**** ****` is a masked name
        return None
    return Rating(len(match["full"]) + len(match["half"]) / 2, len(match[0]) if match["empty"] else None)


@lru_cache(maxsize=1024)  # a site prints only a few distinct ratings
def _search_rating(text: str) -> Rating:
    text = _HALF.sub(".5", text)
    text = _SPELLED_SCALE.sub(lambda word: "5" if word["five"] else "10" if word["ten"] else "100", text)
    # Parentheses hold either the scale or an unrelated count: `4 (out of 5)`, `4,5 (120 oy üzerinden)`.
    for candidate in (_PARENTHETICAL.sub("", text), text):
        for pattern in _RATING_PATTERNS:
            if match := pattern.search(candidate):
                rating = Rating(_parse_number(match.groupdict().get("value")), _parse_number(match["scale"]))
                if "(" not in text or candidate != text or rating.scale in _COMMON_SCALES:
                    return rating
    value = _parse_number(text)
    if value and re.match(r"[-−]\d", text):
        value = -value
    return Rating(value, 100 if "%" in text else None)


def _parse_number(text: str | None) -> float | None:
    match = _ANY_NUMBER.search(text or "")
    return float(match[0].replace(",", ".")) if match else None
