"""Builds the summary of an annotation."""

import json
from contextlib import closing
from dataclasses import dataclass

from derlem.api.annotation import Annotation
from derlem.api.display import Result, render_rows
from derlem.api.review_inputs import InputReview
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError
from training.topics.report import CorpusSummary
from training.topics.statistics import TopicStatistics
from turkish.letters import fold_text

_MAX_SUGGESTED_KEYS = 20


@dataclass(frozen=True)
class TopicReport(CorpusSummary, Result):
    def _repr_html_(self) -> str:
        topics = render_rows(
            f"Topics of {format_count(self.reviews, 'review')} of {self.name}", self.format_topic_rows()
        )
        return topics + (render_rows(f"By {self.group_by}", self.format_group_rows()) if self.groups else "")


def summarize_annotation(annotation: Annotation, group_by: str | None, max_group_count: int) -> TopicReport:
    """Ratings are converted to the scale of the first rated review."""
    if group_by is not None:
        _check_group_key(annotation, group_by)
    statistics = TopicStatistics(annotation.annotator.names)
    rating_max = None
    for batch in annotation.iter_batches():
        for annotated in batch:
            review = annotated.review
            rating = None
            if review.rating is not None and review.rating_max:
                rating_max = rating_max or review.rating_max
                rating = review.rating * rating_max / review.rating_max
            statistics.add_review(
                review.id,
                annotated.prepared_text,
                annotated.labels,
                rating=rating,
                polarity=review.polarity,
                date=review.date,
                group=None if group_by is None else _get_group(review, group_by),
            )
    return TopicReport(
        name=annotation.input.name,
        language=annotation.language,
        reviews=statistics.review_count,
        mean_rating=statistics.mean_rating,
        rating_max=rating_max,
        proposed=annotation.has_proposed_topics,
        topics=statistics.summarize_topics(),
        group_by=group_by,
        groups=statistics.summarize_groups(max_group_count),
        group_count=statistics.group_count,
    )


def _get_group(review: InputReview, group_by: str) -> str | None:
    if group_by == "item":
        has_title = review.item_title not in (None, review.item)
        return f"{review.item_title} ({review.item})" if has_title else review.item
    if group_by == "rating":
        return None if review.rating is None else f"{review.rating:g}"
    if group_by == "year":
        return None if review.date is None else str(review.date.year)
    key = fold_text(group_by.removeprefix("extra."))
    value = next((value for name, value in (review.extra or {}).items() if fold_text(name) == key), None)
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _check_group_key(annotation: Annotation, group_by: str) -> None:
    """Reads up to the first review that has the key, so that a wrong key fails before the annotation."""
    extra_keys: dict[str, None] = {}
    with closing(annotation.input.iter_reviews()) as reviews:
        for review in reviews:
            if _get_group(review, group_by) is not None:
                return
            if len(extra_keys) < _MAX_SUGGESTED_KEYS:
                extra_keys |= dict.fromkeys(review.extra or {})
    choices = [key for key in ("item", "rating", "year", *extra_keys) if key != group_by][:_MAX_SUGGESTED_KEYS]
    raise DerlemError(f"no review of {annotation.input.name} has {group_by!r}: --by takes {', '.join(choices)}")
