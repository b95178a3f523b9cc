"""Summarizes a stream of annotated reviews by topic, month and group. Memory grows only with the number of groups."""

import datetime as dt
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from training.topics.annotator import TopicLabel
from training.topics.quotes import Quote, QuoteCollector
from training.topics.sentiment import Sentiment

_TREND_MONTH_COUNT = 12
_MIN_TREND_MONTH_COUNT = 2
_SIGNIFICANT_Z_SCORE = 2
_MIN_TREND_REVIEW_COUNT = 5  # counted, and not counted; the test's normal approximation fails with fewer


@dataclass(frozen=True)
class Counts:
    """Of one topic, among some reviews."""

    mentions: int
    """The number of reviews that mention the topic."""
    share: float
    positive: int
    negative: int
    neutral: int
    mean_rating: float | None
    """Of the reviews that mention the topic."""


@dataclass(frozen=True)
class MonthCounts(Counts):
    month: str
    """As YYYY-MM."""
    reviews: int


@dataclass(frozen=True)
class Trend:
    """The least-squares slope of a share, over the 12 months that end with the newest review."""

    points_per_month: float
    direction: Literal["rising", "falling", "steady"]
    """`steady` if the slope is within two standard errors of zero, or rests on fewer than five reviews."""


@dataclass(frozen=True)
class TopicSummary(Counts):
    name: str
    trend: Trend | None
    """Of the share of reviews that mention the topic. None without reviews from two months."""
    complaint_trend: Trend | None
    """Of the share of reviews that mention it negatively."""
    months: list[MonthCounts]
    """The months that have reviews, oldest first."""
    quotes: list[Quote]


@dataclass(frozen=True)
class GroupSummary:
    name: str
    reviews: int
    mean_rating: float | None
    topics: dict[str, Counts]


@dataclass
class _Mean:
    total: float = 0
    count: int = 0

    def add(self, value: float | None) -> None:
        if value is not None:
            self.total += value
            self.count += 1

    def compute(self) -> float | None:
        return round(self.total / self.count, 3) if self.count else None


@dataclass
class _Tally:
    review_count: int = 0
    rating: _Mean = field(default_factory=_Mean)
    sentiments: Counter[tuple[str, Sentiment]] = field(default_factory=Counter)
    topic_ratings: dict[str, _Mean] = field(default_factory=lambda: defaultdict(_Mean))

    def add(self, rating: float | None, labels: Mapping[str, TopicLabel]) -> None:
        self.review_count += 1
        self.rating.add(rating)
        for name, label in labels.items():
            self.sentiments[name, label.sentiment] += 1
            self.topic_ratings[name].add(rating)

    def compute_counts(self, name: str) -> Counts:
        positive = self.sentiments[name, "positive"]
        negative = self.sentiments[name, "negative"]
        neutral = self.sentiments[name, "neutral"]
        mention_count = positive + negative + neutral
        share = round(mention_count / max(self.review_count, 1), 4)
        return Counts(mention_count, share, positive, negative, neutral, self.topic_ratings[name].compute())


class TopicStatistics:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._total = _Tally()
        self._months: dict[int, _Tally] = defaultdict(_Tally)  # by the number of months since January of year 0
        self._groups: dict[str, _Tally] = defaultdict(_Tally)
        self._quotes = QuoteCollector()

    @property
    def review_count(self) -> int:
        return self._total.review_count

    @property
    def mean_rating(self) -> float | None:
        return self._total.rating.compute()

    @property
    def group_count(self) -> int:
        return len(self._groups)

    def add_review(
        self,
        review_id: str,
        text: str,
        labels: Mapping[str, TopicLabel],
        *,
        rating: float | None = None,
        polarity: int = 0,
        date: dt.date | None = None,
        group: str | None = None,
    ) -> None:
        """`text` is the one that was annotated. All ratings must be on one scale."""
        self._total.add(rating, labels)
        if date is not None:
            self._months[12 * date.year + date.month - 1].add(rating, labels)
        if group is not None:
            self._groups[group].add(rating, labels)
        self._quotes.add_review(review_id, text, labels, polarity)

    def summarize_topics(self) -> list[TopicSummary]:
        """The most often mentioned first."""
        return sorted(map(self._summarize_topic, self._names), key=lambda summary: -summary.mentions)

    def summarize_groups(self, max_count: int) -> list[GroupSummary]:
        """The groups with the most reviews."""
        largest = heapq.nlargest(max_count, self._groups.items(), key=lambda entry: entry[1].review_count)
        return [
            GroupSummary(
                group,
                tally.review_count,
                tally.rating.compute(),
                {name: tally.compute_counts(name) for name in self._names},
            )
            for group, tally in largest
        ]

    def _summarize_topic(self, name: str) -> TopicSummary:
        months = {
            index: MonthCounts(
                **vars(tally.compute_counts(name)),
                month=f"{index // 12:04}-{index % 12 + 1:02}",
                reviews=tally.review_count,
            )
            for index, tally in sorted(self._months.items())
        }
        first_index = max(months, default=0) - _TREND_MONTH_COUNT + 1
        recent = {index: counts for index, counts in months.items() if index >= first_index}
        return TopicSummary(
            **vars(self._total.compute_counts(name)),
            name=name,
            trend=compute_trend([(index, counts.reviews, counts.mentions) for index, counts in recent.items()]),
            complaint_trend=compute_trend(
                [(index, counts.reviews, counts.negative) for index, counts in recent.items()]
            ),
            months=list(months.values()),
            quotes=self._quotes.list_quotes(name),
        )


def compute_trend(months: Sequence[tuple[int, int, int]]) -> Trend | None:
    """The Cochran-Armitage test. Each month is its index, its number of reviews, and the number that are counted."""
    if len(months) < _MIN_TREND_MONTH_COUNT:
        return None
    indices, review_counts, counts = np.array(months, float).T
    offsets = indices - np.average(indices, weights=review_counts)
    sum_of_squares = float(review_counts @ offsets**2)
    slope = float(counts @ offsets) / sum_of_squares
    share = counts.sum() / review_counts.sum()
    standard_error = math.sqrt(share * (1 - share) / sum_of_squares)
    is_testable = min(counts.sum(), (review_counts - counts).sum()) >= _MIN_TREND_REVIEW_COUNT
    if not is_testable or abs(slope) <= _SIGNIFICANT_Z_SCORE * standard_error:
        return Trend(round(100 * slope, 2), "steady")
    return Trend(round(100 * slope, 2), "rising" if slope > 0 else "falling")
