"""Assigns reviews to splits. The assignment depends on the review alone, so it is stable as the corpus grows."""

import datetime as dt
from collections.abc import Mapping
from typing import Any

import polars as pl

SPLIT_NAMES = ("train", "validation", "test")
SPLIT_DTYPE = pl.Enum(SPLIT_NAMES)


def assign_splits(settings: Mapping[str, Any]) -> pl.Expr:
    """An expression over the index, whose `split_hash` is the unkeyed hash of a review, user or item."""
    if settings["by"] == "time":
        validation_from = dt.date.fromisoformat(settings["validation_from"])
        test_from = dt.date.fromisoformat(settings["test_from"])
        return _split_by_thresholds(pl.col("date"), validation_from, test_from)

    validation_share = settings["validation_share"]
    test_share = settings["test_share"]
    hash_fraction = pl.col("split_hash").cast(pl.Float64) / 2.0**64
    hashed_split = _split_by_thresholds(hash_fraction, 1 - test_share - validation_share, 1 - test_share)
    if settings["by"] != "review":
        return hashed_split

    # A source that has its own split but no validation set gets one held out from its train set.
    own_split = pl.col("own_split")
    has_own_validation = (own_split == "validation").any().over("source")
    holdout_threshold = 1 - validation_share / (1 - test_share)
    is_held_out = (own_split == "train") & ~has_own_validation & (hash_fraction >= holdout_threshold)
    return pl.when(is_held_out).then(pl.lit("validation", SPLIT_DTYPE)).otherwise(own_split.fill_null(hashed_split))


def _split_by_thresholds(value: pl.Expr, validation_from: float | dt.date, test_from: float | dt.date) -> pl.Expr:
    return (
        pl.when(value >= test_from)
        .then(pl.lit("test", SPLIT_DTYPE))
        .when(value >= validation_from)
        .then(pl.lit("validation", SPLIT_DTYPE))
        .otherwise(pl.lit("train", SPLIT_DTYPE))
    )
