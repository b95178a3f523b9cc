"""A ranker's features. Each is a matrix of users by items, or a row or column that broadcasts to one."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse

from training.arrays import Array, Arrays
from training.catalogue import Item
from training.recommendation.corpus import ANONYMOUS_USER, NO_DATE, Interactions
from training.recommendation.ranking.ease import Ease
from training.recommendation.ranking.profiles import OpinionProfiles

PROFILE_FEATURES = ("pos_pos", "pos_neg", "neg_pos", "neg_neg")  # the user's polarity, then the item's
_MONTH_COUNT = 480  # counted back from the newest review
_MONTH_SMOOTHING_SIGMA = 6
_PRIOR_COUNT = 5  # pseudo-ratings at the global mean, which shrink an item's statistics
_RESIDUAL_SCALE = 4
_RESIDUAL_EASE_PENALTY = 150
# The prefixes of stored array names.
_SEEN_EASE = "ease"
_RESIDUAL_EASE = "taste"


class Histories(NamedTuple):
    """A row per user. The matrices have a column per item, except `month_counts`."""

    seen: sparse.csr_array
    liked: sparse.csr_array
    disliked: sparse.csr_array
    residuals: sparse.csr_array
    """The rating, less the item's mean and the user's bias."""
    user_bias: Array
    month_counts: sparse.csr_array

    def select_users(self, users: Array) -> "Histories":
        return Histories(*(field[users] for field in self))


def normalize_rows(matrix: sparse.csr_array, power: float = 0.5) -> sparse.csr_array:
    """Divides each row by its sum of squares raised to `power`. The default gives unit L2 norms."""
    scales = np.maximum(matrix.power(2).sum(axis=1), 1e-9) ** -power
    return (sparse.diags_array(scales) @ matrix).astype(np.float32).tocsr()


def divide_by_row_max(scores: Array) -> Array:
    """Makes users comparable: the magnitude of a user's scores grows with the length of their history."""
    scaled_scores: Array = scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-9)
    return scaled_scores


class FeatureBuilder:
    """Computes features from `interactions`. EASE models are read from `stored_arrays` if present, or else fitted."""

    def __init__(
        self,
        interactions: Interactions,
        user_count: int,
        items: Sequence[Item],
        profiles: OpinionProfiles,
        ease_penalty: float,
        stored_arrays: Arrays | None = None,
    ) -> None:
        self._interactions = interactions
        self._items = items
        self.profiles = profiles
        self.ease_penalty = ease_penalty
        self._stored_arrays = stored_arrays or {}
        self._newest_month = interactions.month.max(initial=0)
        self.popularity = np.bincount(interactions.item, minlength=len(items)).astype(np.float32)

        rated = interactions.select_rows(interactions.has_rating)
        global_mean = rated.scaled_rating.mean() if len(rated.scaled_rating) else 0.5
        smoothed_counts = np.bincount(rated.item, minlength=len(items)).astype(np.float32) + _PRIOR_COUNT
        rating_sums = np.bincount(rated.item, rated.scaled_rating, len(items))
        relevant_counts = np.bincount(rated.item, rated.is_relevant, len(items))
        self.mean_rating = (rating_sums + _PRIOR_COUNT * global_mean) / smoothed_counts
        self._relevance_rate = (relevant_counts + _PRIOR_COUNT * 0.5) / smoothed_counts
        self.histories = self.build_histories(interactions, user_count)

    def build_histories(self, interactions: Interactions, user_count: int) -> Histories:
        interactions = interactions.select_rows(interactions.user != ANONYMOUS_USER)
        shape = user_count, len(self._items)
        item_means = self.mean_rating[interactions.item]
        differences = interactions.scaled_rating - item_means
        deviations = np.nan_to_num(differences)
        smoothed_counts = np.bincount(interactions.user, minlength=user_count) + _PRIOR_COUNT / 2
        user_bias = np.bincount(interactions.user, deviations, user_count) / smoothed_counts
        residuals = _RESIDUAL_SCALE * (deviations - user_bias[interactions.user]) * interactions.has_rating
        return Histories(
            seen=interactions.to_matrix(1, shape),
            liked=interactions.to_matrix(interactions.polarity > 0, shape),
            disliked=interactions.to_matrix(interactions.polarity < 0, shape),
            residuals=interactions.to_matrix(residuals, shape),
            user_bias=user_bias.astype(np.float32),
            month_counts=self._count_by_month(interactions.month, interactions.user, user_count),
        )

    def _count_by_month(self, months: Array, rows: Array, row_count: int) -> sparse.csr_array:
        has_date = months != NO_DATE
        ages = (self._newest_month - months[has_date]).clip(0, _MONTH_COUNT - 1)
        ones = np.ones(len(ages), np.float32)
        return sparse.csr_array((ones, (rows[has_date], ages)), shape=(row_count, _MONTH_COUNT))

    def _load_or_fit_ease(self, name: str, user_items: sparse.csr_array, penalty: float) -> Ease:
        if f"{name}/head" in self._stored_arrays:
            return Ease(self._stored_arrays[f"{name}/head"], self._stored_arrays[f"{name}/inverse"], user_items)
        return Ease.fit_model(user_items, penalty)

    @cached_property
    def ease(self) -> Ease:
        return self._load_or_fit_ease(_SEEN_EASE, self.histories.seen, self.ease_penalty)

    @cached_property
    def _residual_ease(self) -> Ease:
        return self._load_or_fit_ease(_RESIDUAL_EASE, self.histories.residuals, _RESIDUAL_EASE_PENALTY)

    def get_ease_arrays(self) -> Arrays:
        """The arrays that a run stores, because they are slow to recompute."""
        arrays = {}
        for name, model in ((_SEEN_EASE, self.ease), (_RESIDUAL_EASE, self._residual_ease)):
            arrays[f"{name}/head"] = model.head_items
            arrays[f"{name}/inverse"] = model.inverse_gram
        return arrays

    @cached_property
    def item_categories(self) -> sparse.csr_array:
        """Items by categories, with unit rows."""
        category_indices: dict[str, int] = {}
        coordinates = [
            (item_index, category_indices.setdefault(name, len(category_indices)))
            for item_index, item in enumerate(self._items)
            for name in item.categories
        ]
        rows, columns = np.array(coordinates, np.int32).reshape(-1, 2).T
        shape = len(self._items), len(category_indices) + 1
        return normalize_rows(sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape))

    @cached_property
    def _damped_user_items(self) -> sparse.csr_array:
        """Users by items, where a user with many reviews has less weight."""
        return normalize_rows(self.histories.seen, 0.25)

    @cached_property
    def item_users(self) -> sparse.csr_array:
        """Items by users, with unit rows."""
        return normalize_rows(self._damped_user_items.T.tocsr())

    @cached_property
    def _unit_user_columns(self) -> sparse.csr_array:
        """Items by users, with unit columns."""
        return normalize_rows(self.histories.seen).T.tocsr()

    @cached_property
    def _month_items(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Months by items: each item's share of the month's reviews, and each month's share of the item's reviews."""
        counts = self._count_by_month(self._interactions.month, self._interactions.item, len(self._items))
        shares_of_month = counts / np.maximum(counts.sum(axis=0), 1).reshape(1, -1)
        shares_of_item = counts / np.maximum(counts.sum(axis=1), 1).reshape(-1, 1)
        return shares_of_month.T.tocsr(), shares_of_item.T.tocsr()

    def compute_content_features(self, histories: Histories) -> Arrays:
        """The similarities of opinion profiles and of categories."""
        similarities = self.profiles.compute_similarities(histories.liked, histories.disliked)
        features = dict(zip(PROFILE_FEATURES, similarities, strict=True))
        for name, items in (("liked_categories", histories.liked), ("disliked_categories", histories.disliked)):
            features[name] = (normalize_rows(items @ self.item_categories) @ self.item_categories.T).toarray()
        return features

    def compute_all_features(self, histories: Histories) -> Arrays:
        """Stored trees refer to a feature by its position, so the order is part of the run format."""
        features = self.compute_content_features(histories)
        features |= {name: divide_by_row_max(features[name]) for name in PROFILE_FEATURES}
        ease_scores = self.ease.score_items(histories.seen)
        user_similarities = (normalize_rows(histories.seen) @ self._unit_user_columns).power(3)
        user_similarities.data[user_similarities.data > 0.999] = 0  # excludes the user's own row
        month_shares = histories.month_counts.toarray() / np.maximum(histories.month_counts.sum(axis=1), 1)[:, None]
        smoothed_month_shares = ndimage.gaussian_filter1d(month_shares, _MONTH_SMOOTHING_SIGMA, axis=1, mode="constant")
        shares_of_month, shares_of_item = self._month_items
        predicted_residuals = self._residual_ease.score_items(histories.residuals)
        user_bias = histories.user_bias[:, None]
        review_counts = histories.seen.sum(axis=1)
        return features | {
            "ease": ease_scores,
            "scaled_ease": divide_by_row_max(ease_scores),
            "liked_ease": self.ease.score_items(histories.liked),
            "user_knn": (user_similarities @ self._damped_user_items).toarray(),
            "item_knn": ((normalize_rows(histories.seen, 1) @ self.item_users) @ self.item_users.T).toarray(),
            "month_overlap": month_shares @ shares_of_month,
            "smoothed_month_overlap": smoothed_month_shares @ shares_of_month,
            "item_lifetime_overlap": smoothed_month_shares @ shares_of_item,
            "predicted_residual": predicted_residuals,
            "predicted_rating": self.mean_rating + user_bias + predicted_residuals / _RESIDUAL_SCALE,
            "popularity": self.popularity[None] / self.popularity.mean(),
            "mean_rating": self.mean_rating[None],
            "relevance_rate": self._relevance_rate[None],
            "user_bias": user_bias,
            "review_count": review_counts[:, None],
            "liked_share": (histories.liked.sum(axis=1) / np.maximum(review_counts, 1))[:, None],
        }
