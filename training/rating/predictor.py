"""A trained rating model, loaded from its run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from training.arrays import load_arrays
from training.rating.config import CONFIG_CLASSES, EncoderConfig, ForestConfig, LinearConfig, LstmConfig
from training.rating.label_scale import LabelScale
from training.rating.labels import PredictionArrays
from training.rating.models import forest, linear, stacked
from training.runs import Run

SCALE_FILENAME = "scale.json"
LABELS_FILENAME = "labels.json"
_BATCH_SIZE = 10_000  # bounds memory use


@dataclass(frozen=True)
class Prediction:
    predicted_rating: float
    predicted_positive: bool
    probability_positive: float
    predicted_label: str | None = None
    """Set by a model that was trained on labels."""


class Predictor:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._config = run.read_config("rating", CONFIG_CLASSES)
        self._rating_min, self._rating_max = run.read_json(SCALE_FILENAME)
        has_labels = (run.path / LABELS_FILENAME).is_file()
        self._label_scale = LabelScale(run.read_json(LABELS_FILENAME)) if has_labels else None
        self._predict_batch = self._load_model()

    def _load_model(self) -> Callable[[Sequence[str]], PredictionArrays]:
        if isinstance(self._config, LstmConfig | EncoderConfig):
            from training.rating.models.networks import NetworkPredictor  # only these models need torch

            return NetworkPredictor(self._config, self.run, self._rating_max).predict_ratings
        model = load_arrays(self.run)
        if isinstance(self._config, LinearConfig):
            return partial(linear.predict_ratings, self._config, model)
        if isinstance(self._config, ForestConfig):
            return partial(forest.predict_ratings, model)
        return partial(stacked.predict_ratings, model)

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        """Cleans raw `texts` with the export's recipe, and predicts a rating for each."""
        if not texts:
            return []
        cleaned_texts = self.run.info.export.clean_texts(texts, as_written=isinstance(self._config, EncoderConfig))
        return build_predictions(self.predict_cleaned_texts(cleaned_texts), self._label_scale)

    def predict_cleaned_texts(self, texts: Sequence[str]) -> PredictionArrays:
        batches = [
            self._predict_batch(texts[start : start + _BATCH_SIZE]) for start in range(0, len(texts), _BATCH_SIZE)
        ]
        ratings, positive_probabilities = map(np.concatenate, zip(*batches, strict=True))
        return PredictionArrays(ratings.clip(self._rating_min, self._rating_max), positive_probabilities)


def build_predictions(predicted: PredictionArrays, label_scale: LabelScale | None) -> list[Prediction]:
    predictions = []
    for rating, probability in zip(predicted.ratings.tolist(), predicted.positive_probabilities.tolist(), strict=True):
        is_positive = probability > 0.5
        label = label_scale.get_nearest_label(rating, is_positive=is_positive) if label_scale else None
        predictions.append(Prediction(round(rating, 3), is_positive, round(probability, 4), label))
    return predictions
