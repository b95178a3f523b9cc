"""Item-to-item similarity, from review terms, reviewers and categories. It explains a recommendation."""

from functools import cached_property

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.recommendation.ranking.features import FeatureBuilder, normalize_rows
from training.recommendation.ranking.profiles import keep_top_terms

_MIN_SIMILARITY = 0.09
_MAX_TOPIC_TERMS = 400
_REVIEWER_WEIGHT = 0.3
_CATEGORY_WEIGHT = 0.06


class ItemSimilarity:
    def __init__(self, feature_builder: FeatureBuilder) -> None:
        self._feature_builder = feature_builder

    @cached_property
    def _item_topics(self) -> sparse.csr_array:
        """Items by terms: how far a term's count in the item's positive reviews exceeds its expected count."""
        matrix = keep_top_terms(self._feature_builder.profiles.term_counts[0], _MAX_TOPIC_TERMS)
        term_shares = matrix.sum(axis=0) / matrix.sum()
        expected_counts = np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr)) * term_shares[matrix.indices]
        matrix.data = np.log((matrix.data + 1) / (expected_counts + 2)).clip(min=0) ** 2
        return normalize_rows(matrix)

    def find_most_similar(self, items: Array, candidates: Array) -> list[int | None]:
        """For each of `items`, returns the most similar of `candidates`, or None if it is below the threshold."""
        if not len(candidates) or not len(items):
            return [None] * len(items)

        def compute_cosines(item_vectors: sparse.csr_array) -> Array:
            cosines: Array = (item_vectors[items] @ item_vectors[candidates].T).toarray()
            return cosines

        similarities = (
            compute_cosines(self._item_topics)
            + _REVIEWER_WEIGHT * compute_cosines(self._feature_builder.item_users)
            + _CATEGORY_WEIGHT * compute_cosines(self._feature_builder.item_categories)
        )
        return [int(candidates[row.argmax()]) if row.max() >= _MIN_SIMILARITY else None for row in similarities]
