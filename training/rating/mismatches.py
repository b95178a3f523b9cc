"""Finds reviews whose rating contradicts their text."""

from dataclasses import dataclass

from derlem_core.events import Listener, ignore_event
from training.exports import Export
from training.polarity import NEGATIVE
from training.rating.labels import LabeledReviews
from training.rating.models import stacked


@dataclass(frozen=True)
class Mismatch:
    review_id: str
    rating: float
    predicted_rating: float
    confidence: float
    """The probability that the text's polarity is the opposite of the rating's."""
    text: str


def find_mismatches(export: Export, confidence: float = 0.95, on_event: Listener = ignore_event) -> list[Mismatch]:
    """Returns the mismatches in the train and validation splits by out-of-fold predictions, most confident first.

    The test split is never read: excluding its hard cases would raise every score measured on it.
    """
    train = LabeledReviews.read_train_split(export)
    validation = train.read_held_out_split(export, "validation")
    _, predicted = stacked.fit_model(train, validation, seed=0, on_event=on_event)
    labeled = train + validation
    mismatches = []
    for review, polarity, predicted_rating, positive_probability in zip(
        labeled.reviews,
        labeled.polarities.tolist(),
        predicted.ratings.tolist(),
        predicted.positive_probabilities.tolist(),
        strict=True,
    ):
        probability = positive_probability if polarity == NEGATIVE else 1 - positive_probability
        if polarity and probability >= confidence:
            mismatches.append(
                Mismatch(
                    review.review_id, review.rating or 0, round(predicted_rating, 2), round(probability, 4), review.text
                )
            )
    return sorted(mismatches, key=lambda mismatch: -mismatch.confidence)
