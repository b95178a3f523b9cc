"""The rating model that judges generated texts. It depends only on the export, so it is cached."""

import hashlib
import json
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

import safetensors.numpy
from safetensors import SafetensorError

from derlem_core.events import Event
from training.arrays import Arrays
from training.exports import ManifestSummary, Splits
from training.rating.labels import LabeledReviews
from training.rating.models import stacked

_MAX_TRAINING_REVIEWS = 16_000
_MAX_VALIDATION_REVIEWS = 2000
_MAX_CACHED_JUDGES = 4
_CACHE_VERSION = 1  # raise it when `stacked.fit_model` changes


def load_or_fit_judge(
    splits: Splits, export: ManifestSummary, cache_directory: Path | None, is_cancelled: threading.Event | None
) -> Arrays | None:
    """None if the export has too few positive or negative reviews."""
    train = LabeledReviews.from_reviews(splits.train[:: len(splits.train) // _MAX_TRAINING_REVIEWS + 1], export)
    validation = LabeledReviews.from_reviews(splits.validation[:_MAX_VALIDATION_REVIEWS], export)
    if not (train.has_both_polarities and validation.reviews):
        return None
    inputs = [(review.source, review.item, review.rating, review.text) for review in (train + validation).reviews]
    name = hashlib.sha256(json.dumps([_CACHE_VERSION, train.rating_max, inputs]).encode()).hexdigest()
    if cache_directory:
        with suppress(OSError, SafetensorError):
            return safetensors.numpy.load_file(cache_directory / name)

    def raise_if_cancelled(event: Event) -> None:
        if is_cancelled and is_cancelled.is_set():
            raise CancelledError

    model = stacked.fit_model(train, validation, seed=0, on_event=raise_if_cancelled)[0]
    model = {key: array.copy(order="C") for key, array in model.items()}
    if cache_directory:
        # A file cut short fails to load, and is written again. A run doesn't depend on its cache being writable.
        with suppress(OSError):
            cache_directory.mkdir(parents=True, exist_ok=True)
            (cache_directory / name).write_bytes(safetensors.numpy.save(model))
            for file in sorted(cache_directory.iterdir(), key=lambda file: file.stat().st_mtime)[:-_MAX_CACHED_JUDGES]:
                file.unlink()
    return model
