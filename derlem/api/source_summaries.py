"""A source's statistics, and the indexes of its items and authors. One scan computes them for each revision."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from derlem.api.base import ProjectBase
from derlem.api.display import Result, Table
from derlem.api.name_index import NameIndex
from derlem.api.periods import select_scale

if TYPE_CHECKING:
    from db.connection import Connection
    from db.source_statistics import Group
    from db.sources import Source

_MAX_INLINE_REVIEWS = 5000  # the scan takes about 8 µs a review
_MAX_CACHED_SOURCES = 10_000
_MAX_LISTED_GROUPS = 10
_MAX_RATING_LEVELS = 11


@dataclass(frozen=True)
class ReviewGroup(Result):
    label: str
    reviews: int
    mean_rating: float | None
    key: str | None = None
    """An item's id."""


@dataclass(frozen=True)
class SourceStatistics(Result):
    revision: int
    """The revision that was counted."""
    reviews: int
    items: int
    authors: int
    mean_rating: float | None
    undated_reviews: int
    period: str | None
    """The length of each of `periods`, from `day` upwards. None if no review has a date."""
    periods: Table[ReviewGroup]
    ratings: Table[ReviewGroup]
    labels: Table[ReviewGroup]
    top_items: Table[ReviewGroup]


@dataclass(frozen=True)
class RankedNames:
    """The items or the authors of a source, by descending review count."""

    index: NameIndex
    row_ids: Sequence[int]
    review_counts: Sequence[int]


@dataclass(frozen=True)
class SourceSummary:
    statistics: SourceStatistics
    items: RankedNames
    authors: RankedNames


def _merge_groups(label: str, groups: Sequence[Group], key: str | None = None) -> ReviewGroup:
    rated_count = sum(group.rated_count for group in groups)
    mean_rating = round(sum(group.rating_sum for group in groups) / rated_count, 3) if rated_count else None
    return ReviewGroup(label, sum(group.review_count for group in groups), mean_rating, key)


def _build_periods(groups: Sequence[Group]) -> tuple[str | None, Table[ReviewGroup]]:
    if not groups:
        return None, Table()
    scale = select_scale(min(group.key for group in groups), max(group.key for group in groups))
    groups_by_number = defaultdict(list)
    for group in groups:
        groups_by_number[scale.get_number(group.key)].append(group)
    numbers = range(min(groups_by_number), max(groups_by_number) + 1)
    return scale.unit, Table(_merge_groups(scale.format_label(number), groups_by_number[number]) for number in numbers)


def _build_rating_levels(groups: Sequence[Group]) -> Table[ReviewGroup]:
    """A finer scale, such as 0 to 100, is divided into tenths of its highest rating."""
    groups = sorted(groups, key=lambda group: group.key, reverse=True)
    if len(groups) <= _MAX_RATING_LEVELS:
        return Table(_merge_groups(f"{group.key:g}", [group]) for group in groups)
    step = max(abs(group.key) for group in groups) / 10
    groups_by_label = defaultdict(list)
    for group in groups:
        groups_by_label[f"≤ {math.ceil(round(group.key / step, 6)) * step:.3g}"].append(group)
    return Table(_merge_groups(label, level_groups) for label, level_groups in groups_by_label.items())


def _sort_by_size(groups: Iterable[Group]) -> list[Group]:
    return sorted((group for group in groups if group.key is not None), key=lambda group: (-group[1], group.key))


def _index_authors(conn: Connection, source: Source) -> RankedNames:
    from db.source_statistics import Name, iter_ranked_authors

    row_ids = array("q")
    review_counts = array("q")

    def iter_names() -> Iterator[Name]:
        for author_id, review_count, name in iter_ranked_authors(conn, source):
            row_ids.append(author_id)
            review_counts.append(review_count)
            yield name

    return RankedNames(NameIndex(iter_names()), row_ids, review_counts)


def _compute_summary(conn: Connection, source: Source) -> SourceSummary:
    from db.source_statistics import count_groups, get_item_names

    groups = count_groups(conn, source)
    item_names = get_item_names(conn, [group.key for group in groups["item_id"]])
    item_groups = _sort_by_size(group for group in groups["item_id"] if group.key in item_names)
    authors = _index_authors(conn, source)
    total = _merge_groups("", groups["date"])
    period, periods = _build_periods([group for group in groups["date"] if group.key])
    statistics = SourceStatistics(
        revision=source.revision,
        reviews=total.reviews,
        items=len(item_groups),
        authors=len(authors.row_ids),
        mean_rating=total.mean_rating,
        undated_reviews=sum(group.review_count for group in groups["date"] if not group.key),
        period=period,
        periods=periods,
        ratings=_build_rating_levels([group for group in groups["rating"] if group.key is not None]),
        labels=Table(
            _merge_groups(group.key, [group]) for group in _sort_by_size(groups["label"])[:_MAX_LISTED_GROUPS]
        ),
        top_items=Table(
            _merge_groups(name.label or name.key, [group], name.key)
            for group in item_groups[:_MAX_LISTED_GROUPS]
            for name in [item_names[group.key]]
        ),
    )
    items = RankedNames(
        NameIndex(item_names[group.key] for group in item_groups),
        array("q", (group.key for group in item_groups)),
        array("q", (group.review_count for group in item_groups)),
    )
    return SourceSummary(statistics, items, authors)


def load_summary(project: ProjectBase, conn: Connection, source: Source, *, wait: bool) -> SourceSummary | None:
    """Without `wait`, a large source is not scanned: the result is that of an earlier revision, or None."""
    from db.source_statistics import has_more_reviews

    cache = project.get_cache("source summaries", _MAX_CACHED_SOURCES)
    summary: SourceSummary | None = cache.get(source.id)
    if summary and summary.statistics.revision >= source.revision:
        return summary
    if wait or not has_more_reviews(conn, source, _MAX_INLINE_REVIEWS):
        summary = _compute_summary(conn, source)
        cache.put(source.id, summary)
    return summary


class SourceSummaryMethods(ProjectBase):
    def get_source_statistics(self, source: str, *, wait: bool = True) -> SourceStatistics | None:
        """The source's current reviews by period, rating, label and item.

        With `wait=False`, a large source that has changed gives the statistics of an earlier revision, or None.
        """
        from db import sources

        with self.connect() as conn:
            summary = load_summary(self, conn, sources.get_source(conn, source), wait=wait)
        return summary.statistics if summary else None
