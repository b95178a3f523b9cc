"""Linear classifiers as the arrays that a run stores: `NAME/slopes` and `NAME/offsets`."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from training.arrays import Array, Arrays

RATING_CLASSIFIER = "rating"
POLARITY_CLASSIFIER = "side"


class LinearClassifier(NamedTuple):
    coefficients: Array
    intercepts: Array

    @classmethod
    def from_estimator(cls, estimator: Any) -> Self:
        """Has a row per class. For two classes scikit-learn has one row, so a row of zeros is put before it."""
        if len(estimator.coef_) > 1:
            return cls(estimator.coef_, estimator.intercept_)
        return cls(np.vstack([0 * estimator.coef_, estimator.coef_]), np.pad(estimator.intercept_, (1, 0)))

    @classmethod
    def from_arrays(cls, name: str, arrays: Arrays) -> Self:
        return cls(arrays[f"{name}/slopes"], arrays[f"{name}/offsets"])

    def to_arrays(self, name: str) -> Arrays:
        return {f"{name}/slopes": self.coefficients, f"{name}/offsets": self.intercepts}

    def compute_logits(self, features: Any) -> Array:
        logits: Array = features @ self.coefficients.T + self.intercepts
        return logits

    def predict_probabilities(self, features: Any) -> Array:
        probabilities: Array = special.softmax(self.compute_logits(features), axis=1)
        return probabilities
