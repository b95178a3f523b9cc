"""The labels that a rating model learns from, and the type of its output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from training.arrays import Array
from training.errors import TrainingError
from training.exports import Export, ManifestSummary, Review, Split
from training.polarity import NEGATIVE, POSITIVE, get_polarity, get_polarity_bounds, resolve_rating_max
from training.rating.label_scale import LABEL_RATING_MAX, LabelScale

_MAX_LEVELS = 12
_MIN_REVIEWS_PER_POLARITY = 5


class PredictionArrays(NamedTuple):
    ratings: Array
    positive_probabilities: Array
    """The probability that a review is positive, given that it is not neutral."""


@dataclass(frozen=True)
class LabeledReviews:
    """Reviews that have a rating, and the maximum of their rating scale."""

    reviews: Sequence[Review]
    rating_max: float
    label_scale: LabelScale | None = None
    """Set if the ratings stand for labels."""

    @classmethod
    def from_reviews(cls, reviews: Sequence[Review], manifest: ManifestSummary) -> Self:
        """Drops the reviews that have no rating."""
        rated_reviews = [review for review in reviews if review.rating is not None]
        return cls(rated_reviews, resolve_rating_max(manifest.rating_max, (review.rating for review in reviews)))

    @classmethod
    def read_train_split(cls, export: Export, *, label_order: str = "", as_written: bool = False) -> Self:
        """The reviews' labels replace their ratings if `label_order` is given, or if no review has a rating."""
        reviews = export.read_split("train", as_written=as_written)
        labels = [review.label for review in reviews if review.label]
        if label_order or (labels and all(review.rating is None for review in reviews)):
            template = cls([], LABEL_RATING_MAX, LabelScale.build(labels, label_order))
        else:
            template = cls.from_reviews(reviews, export.manifest)
        train = template._with_reviews(reviews, f"No train review of {export.manifest.name} has a rating or a label.")
        if not train.has_both_polarities:
            if train.label_scale:
                raise TrainingError("Training needs five reviews with a negative label, and five with a positive one.")
            max_negative, min_positive = get_polarity_bounds(train.rating_max)
            raise TrainingError(
                f"Training needs five reviews rated {max_negative:g} or less, and five rated {min_positive:g} or more."
            )
        return train

    def read_held_out_split(self, export: Export, split: Split, *, as_written: bool = False) -> Self:
        """On the scale of this train split. If the export declares none, the split's own could differ."""
        message = f"No {split} review of {export.manifest.name} has a {'label' if self.label_scale else 'rating'}."
        return self._with_reviews(export.read_split(split, as_written=as_written), message)

    def _with_reviews(self, reviews: Sequence[Review], empty_message: str) -> Self:
        if self.label_scale:
            ratings = self.label_scale.get_ratings(review.label for review in reviews)
            reviews = [review._replace(rating=rating) for review, rating in zip(reviews, ratings, strict=True)]
        if not (rated_reviews := [review for review in reviews if review.rating is not None]):
            raise TrainingError(empty_message)
        return replace(self, reviews=rated_reviews)

    def __add__(self, other: "LabeledReviews") -> "LabeledReviews":
        return replace(self, reviews=[*self.reviews, *other.reviews])

    @property
    def texts(self) -> list[str]:
        return [review.text for review in self.reviews]

    @property
    def ratings(self) -> Array:
        return np.array([review.rating for review in self.reviews], dtype=float)

    @property
    def polarities(self) -> Array:
        return np.array([get_polarity(review.rating, self.rating_max) for review in self.reviews])

    @property
    def has_both_polarities(self) -> bool:
        polarities = self.polarities
        return all((polarities == polarity).sum() >= _MIN_REVIEWS_PER_POLARITY for polarity in (NEGATIVE, POSITIVE))

    @property
    def levels(self) -> Array:
        """The ratings as class labels. A fine scale, such as 0 to 100, is rounded to tenths of its maximum."""
        ratings = self.ratings
        if len(set(ratings)) <= _MAX_LEVELS:
            return ratings
        step = self.rating_max / 10
        levels: Array = (ratings / step).round() * step
        return levels

    def compute_accuracy(self, positive_probabilities: Array) -> float:
        """The share of non-neutral reviews whose polarity is predicted correctly."""
        polarities = self.polarities
        is_polar = polarities != 0
        if not is_polar.any():
            return 0
        return float(np.mean((positive_probabilities[is_polar] > 0.5) == (polarities[is_polar] == POSITIVE)))

    def compute_rmse(self, predicted_ratings: Array) -> float:
        return float(np.sqrt(np.mean((predicted_ratings - self.ratings) ** 2)))
