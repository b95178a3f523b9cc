"""Estimates the time that a stage has left."""

from collections import deque
from typing import NamedTuple

_WINDOW_SECONDS = 60
_MIN_OBSERVED_SECONDS = 3


class _Sample(NamedTuple):
    seconds: float
    done: int
    total: int


class TimeEstimator:
    """A crawl finds pages as it goes, so the known pages that are left give only a lower bound on its time."""

    def __init__(self) -> None:
        self._samples: deque[_Sample] = deque()

    def add_sample(self, seconds: float, done: int, total: int) -> None:
        self._samples.append(_Sample(seconds, done, total))
        while len(self._samples) > 2 and seconds - self._samples[1].seconds > _WINDOW_SECONDS:
            self._samples.popleft()

    def format_estimate(self) -> str | None:
        """Gives no time while the total grows at half the rate of progress or more."""
        first = self._samples[0]
        last = self._samples[-1]
        elapsed_seconds = last.seconds - first.seconds
        done_count = last.done - first.done
        added_count = last.total - first.total
        if elapsed_seconds < _MIN_OBSERVED_SECONDS or done_count <= 0 or last.done >= last.total:
            return None
        if added_count >= done_count / 2:
            return "time left unknown while the total grows"
        remaining_seconds = (last.total - last.done) * elapsed_seconds / done_count
        return f"{'at least' if added_count > 0 else 'about'} {format_duration(remaining_seconds)} left"


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
