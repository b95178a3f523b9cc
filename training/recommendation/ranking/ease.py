"""EASE (Steck, 2019): each item is predicted from the others by ridge regression.

Its weight matrix is dense, so only the head, the most reviewed items, are predictors. The tail is predicted from
the head through the users, which needs no further dense matrix.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg, sparse

from training.arrays import Array

MAX_HEAD_ITEMS = 6000


@dataclass
class Ease:
    head_items: Array
    inverse_gram: Array
    user_items: sparse.csr_array

    def __post_init__(self) -> None:
        self._tail_items = np.setdiff1d(np.arange(self.user_items.shape[1]), self.head_items)
        self._user_head = self.user_items[:, self.head_items]
        self._tail_user = self.user_items[:, self._tail_items].T.tocsr()

    @classmethod
    def fit_model(cls, user_items: sparse.csr_array, penalty: float) -> Self:
        review_counts = np.bincount(user_items.indices, minlength=user_items.shape[1])
        head_items = np.sort(np.argsort(-review_counts, kind="stable")[:MAX_HEAD_ITEMS])
        user_head = user_items[:, head_items]
        gram = (user_head.T @ user_head).toarray()
        gram[np.diag_indices_from(gram)] += penalty
        inverse_gram = linalg.inv(gram, overwrite_a=True, check_finite=False)
        return cls(head_items, np.ascontiguousarray(inverse_gram), user_items)

    def score_items(self, histories: sparse.csr_array) -> Array:
        """`histories` and the result are matrices of users by items."""
        head_histories = histories[:, self.head_items]
        projections = head_histories @ self.inverse_gram
        scores = np.empty(histories.shape, np.float32)
        scores[:, self.head_items] = head_histories.toarray() - projections / self.inverse_gram.diagonal()
        if len(self._tail_items):
            scores[:, self._tail_items] = (self._tail_user @ (self._user_head @ projections.T)).T
        return scores
