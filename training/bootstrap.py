"""The bootstrap over test reviews or users, for scores that are functions of their summed statistics."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SAMPLE_COUNT = 1000


def resample_sums(statistics: NDArray[Any]) -> NDArray[np.float64]:
    """Returns the sum over the first axis in each bootstrap sample. The samples depend only on the number of rows."""
    row_count = len(statistics)
    rng = np.random.default_rng(0)
    columns = statistics.reshape(row_count, -1).astype(np.float64)
    draws = (rng.integers(row_count, size=row_count) for _ in range(_SAMPLE_COUNT))
    sums = np.array([np.bincount(rows, minlength=row_count) @ columns for rows in draws])
    return sums.reshape(_SAMPLE_COUNT, *statistics.shape[1:])


def compute_interval(samples: Sequence[float] | NDArray[np.float64]) -> list[float]:
    """Returns the 95% percentile interval of a score's bootstrap samples."""
    interval: list[float] = np.percentile(samples, [2.5, 97.5]).round(4).tolist()
    return interval


def compute_p_value(difference: float, samples: Sequence[float]) -> float:
    """Two-sided, from paired bootstrap samples of the difference, shifted to a mean of 0 as the null hypothesis."""
    deviations = np.abs(np.array(samples) - np.mean(samples))
    extreme_count = int((deviations >= abs(difference)).sum())
    return round((1 + extreme_count) / (1 + len(samples)), 4)


def format_score(scores: Mapping[str, Any], key: str, digits: int = 2) -> str:
    """Formats `scores[key]`, followed by `±` and the half-width of its interval if `scores` has one."""
    if scores.get(key) is None:
        return "-"
    text = f"{scores[key]:.{digits}f}"
    if interval := scores.get(f"{key}_interval"):
        low, high = interval
        text += f" ±{(high - low) / 2:.{digits}f}"
    return text
