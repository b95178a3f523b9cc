"""Computes a rating model's metrics, and formats them as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from training.arrays import Array
from training.bootstrap import compute_interval, format_score, resample_sums
from training.polarity import get_polarity_bounds
from training.rating.labels import LabeledReviews, PredictionArrays


def compute_metrics(test: LabeledReviews, predicted: PredictionArrays) -> dict[str, Any]:
    """Accuracy and F1 cover the positive and negative reviews, from 0 to 100. RMSE and MAE cover all reviews."""
    # Per review: its cell of the confusion matrix as four indicators, and its squared and absolute error.
    predicted_polarities = np.where(predicted.positive_probabilities > 0.5, 1, -1)
    true_polarities = test.polarities
    cells = [(true_polarities == row) & (predicted_polarities == column) for row in (-1, 1) for column in (-1, 1)]
    errors = predicted.ratings - test.ratings
    statistics = np.column_stack([*cells, errors**2, np.abs(errors)])

    def compute_scores(sums: Array) -> dict[str, float]:
        confusion = sums[:4].reshape(2, 2)
        f1 = 2 * confusion.diagonal() / (confusion.sum(axis=0) + confusion.sum(axis=1)).clip(min=1)
        return {
            "accuracy": 100 * confusion.trace() / (confusion.sum() or 1),
            "f1": 100 * f1.mean(),
            "rmse": (sums[4] / len(errors)) ** 0.5,
            "mae": sums[5] / len(errors),
        }

    sums = statistics.sum(axis=0)
    scores = {key: round(float(value), 4) for key, value in compute_scores(sums).items()}
    samples = list(map(compute_scores, resample_sums(statistics)))
    intervals = {f"{key}_interval": compute_interval([sample[key] for sample in samples]) for key in scores}
    levels, true_levels = np.unique(test.levels, return_inverse=True)
    nearest_levels = np.abs(predicted.ratings[:, None] - levels).argmin(axis=1)
    level_confusion = np.bincount(true_levels * len(levels) + nearest_levels, minlength=len(levels) ** 2)
    return {
        **scores,
        **intervals,
        "confusion": sums[:4].astype(int).reshape(2, 2).tolist(),
        "bounds": get_polarity_bounds(test.rating_max),
        "levels": levels.round(4).tolist(),
        "level_confusion": level_confusion.reshape(len(levels), -1).tolist(),
        "test_reviews": len(errors),
    }


def score_majority_class(train: LabeledReviews, test: LabeledReviews) -> dict[str, Any]:
    """The scores of always predicting the training split's majority polarity, and its mean rating."""
    ratings = np.full(len(test.reviews), train.ratings.mean())
    probabilities = np.full(len(test.reviews), float(train.polarities.sum() >= 0))
    return compute_metrics(test, PredictionArrays(ratings, probabilities))


def build_score_rows(results: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    """A row per run's metrics, then one for the majority class."""
    rows = [_format_scores(result["config"], result) for result in results]
    baselines = [result["majority_class"] for result in results if "majority_class" in result]
    if baselines:
        rows.append(_format_scores("majority class", baselines[0]))
    return rows


def _format_scores(name: str, metrics: Mapping[str, Any]) -> dict[str, str]:
    (true_negative, false_positive), (false_negative, true_positive) = metrics["confusion"]
    return {
        "Model": name,
        "Accuracy": format_score(metrics, "accuracy"),
        "F1": format_score(metrics, "f1"),
        **({"Label accuracy": format_score(metrics, "label_accuracy")} if "label_accuracy" in metrics else {}),
        "RMSE": format_score(metrics, "rmse", digits=3),
        "Negative: right / wrong": f"{true_negative} / {false_positive}",
        "Positive: right / wrong": f"{true_positive} / {false_negative}",
        "Seconds": format_score(metrics, "seconds", digits=0),
    }


def build_score_tables(metrics: Mapping[str, Any]) -> dict[str, list[dict[str, str]]]:
    labels = {round(rating, 4): label for label, rating in metrics.get("labels", {}).items()}
    names = [labels.get(level, f"{level:g}") for level in metrics["levels"]]
    rows = zip(names, metrics["level_confusion"], strict=True)
    max_negative, min_positive = metrics["bounds"]
    title = f"Scores, where negative is {max_negative:g} or less and positive is {min_positive:g} or more"
    return {
        title: build_score_rows([metrics]),
        "Reviews by true and nearest predicted rating": [
            {"True": name} | dict(zip(names, map(str, row), strict=True)) for name, row in rows
        ],
    }
