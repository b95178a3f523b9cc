"""Asks a generator for the lowest and the highest rating, and has a rating model judge the texts."""

from dataclasses import replace
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
import torch

from training.arrays import Arrays
from training.exports import Splits
from training.generation.data.attributes import RATING
from training.generation.data.copy_detection import NgramSet
from training.generation.decoding.constraints import Control
from training.generation.generator import Generator
from training.rating.models import stacked

_TEXT_COUNT = 400  # for plain decoding and the run's own settings
_SWEEP_TEXT_COUNT = 100  # for each further setting
_ALPHAS = (0.3, 0.65, 0.9)
_DEFAULT_CONFIDENCE = 0.9


class _Setting(NamedTuple):
    name: str
    control: Control
    text_count: int


def measure_control(generator: Generator, splits: Splits, judge: Arrays) -> list[dict[str, Any]]:
    """A row per decoding setting. The judge is trained on real reviews, and has no part in decoding.

    All settings are decoded together, since on a GPU a batch takes as long as its longest text.
    """
    ratings, configured = generator.attributes.ratings, generator.control
    trigrams = NgramSet([review.text.split() for review in splits.train], 3)

    def measure_setting(setting: _Setting, texts: list[str]) -> dict[str, Any]:
        name, control, count = setting
        requested = np.array([ratings[0], ratings[-1]] * (count // 2))
        predicted = stacked.predict_ratings(judge, texts)
        matches, totals = trigrams.count_matches([text.split() for text in texts])
        is_correct = (predicted.positive_probabilities > 0.5) == (requested == ratings[-1])
        is_configured = (control.alpha, control.confidence) == (configured.alpha, configured.confidence)
        return {
            "name": f"{name}, as configured" if is_configured else name,
            "alpha": control.alpha,
            "confidence": control.confidence,
            "texts": count,
            "sentiment_accuracy": round(100 * float(is_correct.mean()), 2),
            "rating_error": round(float(np.abs(predicted.ratings - requested).mean()), 4),
            "fluency": round(100 * int(matches.sum()) / (int(totals.sum()) or 1), 2),
            "distinct": round(100 * len(set(texts)) / count, 2),
        }

    settings = _list_settings(generator, splits)
    reviews = [review for setting in settings for review in islice(cycle(splits.test), setting.text_count)]
    ids = generator.attributes.encode(reviews)
    ids[:, RATING] = torch.tensor([1, len(ratings)]).repeat(len(ids) // 2)
    controls = [setting.control for setting in settings for _ in range(setting.text_count)]
    texts = iter(generator.family.to_export_tokens(generator.write_texts(ids, control=controls)))
    return [measure_setting(setting, list(islice(texts, setting.text_count))) for setting in settings]


def count_texts(generator: Generator, splits: Splits) -> int:
    return sum(setting.text_count for setting in _list_settings(generator, splits))


def _list_settings(generator: Generator, splits: Splits) -> list[_Setting]:
    """Every count is even."""
    configured = generator.control
    batch_rows = generator.family.max_batch_rows[generator.device.torch_device.type]
    full_count = min(_TEXT_COUNT, batch_rows, 2 * (len(splits.test) // 8 + 1))
    sweep_count = min(_SWEEP_TEXT_COUNT, full_count)
    settings = [_Setting("plain", Control(), full_count)]
    for alpha in sorted({*_ALPHAS, configured.alpha} - {0}):
        settings.append(_Setting("mixed", Control(alpha), full_count if alpha == configured.alpha else sweep_count))
    if configured.confidence:
        return [*settings, _Setting("filtered", configured, full_count)]
    return [*settings, _Setting("filtered", replace(configured, confidence=_DEFAULT_CONFIDENCE), sweep_count)]
