"""The rating scale, and which ratings are positive or negative: 4 and 2 of 5 stars, 7 and 4 of 10."""

import math
from collections.abc import Iterable

POSITIVE = 1
NEGATIVE = -1


def resolve_rating_max(rating_max: float | None, ratings: Iterable[float | None]) -> float:
    """Returns the export's `rating_max`. If it declares none, returns the highest of `ratings`, or else 1."""
    return rating_max or max(filter(None, ratings), default=1)


def get_polarity_bounds(rating_max: float) -> tuple[float, float]:
    """Returns the highest negative rating and the lowest positive rating."""
    if rating_max < 3:
        return 0.5 * rating_max, 0.7 * rating_max
    return math.floor(0.4 * rating_max), math.ceil(0.7 * rating_max - 1e-9)


def get_polarity(rating: float | None, rating_max: float) -> int:
    """Returns `POSITIVE`, `NEGATIVE`, or 0 for a neutral or missing rating."""
    if rating is None:
        return 0
    max_negative, min_positive = get_polarity_bounds(rating_max)
    return (rating >= min_positive) - (rating <= max_negative)
