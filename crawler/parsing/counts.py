"""Parses counts as sites print them: `1.837 yorum`, `1,2 bin`, `500+`."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

# `B` is Turkish for `bin`. No item has billions of reviews or votes.
_THOUSAND = r"k|b|bin|thousand|mil|mille|tsd|tausend"
_MILLION = r"m|mi|mn|mln|mio|milyon|millions?|millionen|mill[oó]n(?:es)?|milh(?:ão|ões)"
_COUNT = re.compile(
    rf"(?<![\d.,])(?P<mantissa>\d{{1,3}})(?:[.,](?P<decimals>\d{{1,2}}))?\+?\s?"
    rf"(?:(?P<thousand>{_THOUSAND})|{_MILLION})\b(?:(?<=bin) (?P<remainder>\d{{1,3}})\b)?"
    r"|(?P<digits>\d{1,3}(?:[.,\s]\d{3})+(?!\d)|\d+)",
    re.IGNORECASE,
)
_AT_LEAST = re.compile(r"\d ?\+|\+\d|\d\S{0,5} fazla|\b(?:over|more than|plus de|mehr als|más de|mais de) \d", re.I)
_MAX_COUNT_DIGITS = 11
_MAX_CACHED_LENGTH = 30


class Count(NamedTuple):
    value: int
    margin: int = 0  # the true count is at least `value - margin`; 0 means that `value` is exact


def parse_count(text: str | None) -> Count | None:
    """Parses the first count in `text`. An abbreviated count is a range: `1,2 bin` is `Count(1200, margin=50)`."""
    if not text or not (match := _COUNT.search(text)):
        return None
    if match["digits"]:
        digits = re.sub(r"\D", "", match["digits"])
        if len(digits) > _MAX_COUNT_DIGITS:
            return None
        is_lower_bound = match[0] != text and _AT_LEAST.search(text)
        return Count(int(digits), margin=1 if is_lower_bound else 0)
    unit = 1000 if match["thousand"] else 1_000_000
    if match["remainder"]:
        return Count(int(match["mantissa"]) * unit + int(match["remainder"]))
    decimals = match["decimals"] or ""
    step = unit // 10 ** len(decimals)
    value = int(match["mantissa"] + decimals) * step
    # Sites round or truncate, but none abbreviates 500 as `1K`.
    return Count(value, margin=min(step // 2, unit // 20) if value <= unit else step // 2)


def parse_nominal_count(value: Any) -> int | None:
    """Returns the first count in `value` without its margin: 1200 for `1,2 bin`."""
    if value is None:
        return None
    text = str(value)
    count = _parse_short_count(text) if len(text) <= _MAX_CACHED_LENGTH else parse_count(text)
    return count.value if count else None


# Each card has up to three counts, and most are small numbers.
_parse_short_count = lru_cache(maxsize=10_000)(parse_count)
