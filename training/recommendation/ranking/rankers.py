"""Ranks items from their features: by interpolating the four profile similarities, or with boosted trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse, special

from training.arrays import Array, Arrays
from training.recommendation.config import ModelName
from training.recommendation.lightgbm_runtime import import_lightgbm
from training.recommendation.ranking.features import PROFILE_FEATURES, FeatureBuilder, Histories, divide_by_row_max

CANDIDATE_COUNT = 120
NEGATIVE_SAMPLING_RATE = 0.25  # the share of unreviewed candidates that the blend is trained on
_MIN_PARALLEL_ROWS = 2000  # for fewer, starting threads takes longer than predicting


def compute_features(model: ModelName, feature_builder: FeatureBuilder, histories: Histories) -> Arrays:
    if model == "blend":
        return feature_builder.compute_all_features(histories)
    return feature_builder.compute_content_features(histories)


def select_top_items(scores: Array, count: int, mask: Array | None = None) -> Array:
    """Returns the columns of each row's highest scores, in descending order. Columns outside `mask` come last."""
    if mask is not None:
        scores = np.where(mask, scores, -np.inf)
    count = min(count, scores.shape[1])
    columns = np.argpartition(-scores, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(scores, columns, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)


def retrieve_candidates(features: Arrays, is_eligible: Array) -> Array:
    """Returns the mask of the items that the trees score. An item with few ratings can qualify by its profile."""
    scores = divide_by_row_max(features["pos_pos"]) + 0.2 * features["liked_categories"]
    if "ease" in features:
        scores = (
            0.3 * scores
            + features["scaled_ease"]
            + 0.5 * divide_by_row_max(features["month_overlap"])
            + 0.3 * divide_by_row_max(features["item_knn"])
            + 0.5 * features["relevance_rate"]
            + 0.1 * divide_by_row_max(features["popularity"])
        )
    is_candidate = np.zeros_like(is_eligible)
    np.put_along_axis(is_candidate, select_top_items(scores, CANDIDATE_COUNT, is_eligible), True, axis=1)
    is_candidate &= is_eligible
    return is_candidate


def gather_feature_rows(features: Arrays, mask: Array) -> Array:
    """Returns a row of features for each (user, item) pair in `mask`."""
    users, items = np.nonzero(mask)
    columns = [np.broadcast_to(values, mask.shape)[users, items].astype(np.float32) for values in features.values()]
    return np.column_stack(columns)


def mask_unseen_items(seen: sparse.csr_array) -> Array:
    is_unseen: Array = seen.toarray() == 0
    return is_unseen


@dataclass
class Ranker:
    """Its score is a weighted sum of components. The fields are the keys of a run's ranker.json."""

    model: ModelName
    weights: Sequence[float]
    trees: Sequence[str] = ()
    """LightGBM models as text. The blend's predict whether a user reviews an item, and whether they then like it."""

    @cached_property
    def _boosters(self) -> list[Any]:
        lightgbm = import_lightgbm()
        return [lightgbm.Booster(model_str=text) for text in self.trees]

    def select_candidates(self, features: Arrays, is_eligible: Array) -> Array:
        return is_eligible if self.model == "interpolation" else retrieve_candidates(features, is_eligible)

    def compute_components(self, features: Arrays, mask: Array) -> Array:
        """Returns a row for each pair in `mask`: the four profile similarities, or each booster's output."""
        if self.model == "interpolation":
            return gather_feature_rows({name: features[name] for name in PROFILE_FEATURES}, mask)
        rows = gather_feature_rows(features, mask)
        if not len(rows):
            return np.zeros((0, len(self.trees)))
        thread_count = 1 if len(rows) < _MIN_PARALLEL_ROWS else 0  # 0 is LightGBM's default
        outputs = np.column_stack(
            [booster.predict(rows, raw_score=True, num_threads=thread_count) for booster in self._boosters]
        )
        if self.model != "blend":
            return outputs
        log_probabilities: Array = special.log_expit(outputs + np.log([NEGATIVE_SAMPLING_RATE, 1]))
        return log_probabilities

    def rank_items(self, components: Array, is_scored: Array, is_candidate: Array, count: int) -> tuple[Array, Array]:
        """Returns each user's top `count` candidates, and scores for `is_scored`, a superset of `is_candidate`.

        The blend selects its top items by both components. It orders the others only by the probability of being
        liked, since a user who compares such items has already found them.
        """
        scores = np.full(is_scored.shape, -np.inf, np.float32)
        scores[is_scored] = components @ np.array(self.weights, components.dtype)
        top_items = select_top_items(scores, count, is_candidate)
        if self.model == "blend":
            scores[is_scored] = components[:, 1]
            # These are positive, so they exceed every log-probability.
            rank_scores = np.arange(top_items.shape[1], 0, -1)
            top_scores = np.where(
                np.take_along_axis(is_candidate, top_items, axis=1),
                rank_scores,
                np.take_along_axis(scores, top_items, axis=1),
            )
            np.put_along_axis(scores, top_items, top_scores, axis=1)
        return top_items, scores
