"""Logistic regression that runs on the latest scikit-learn and on the older one of a GPU host's image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def fit_logistic_regression(features: Any, labels: NDArray[Any], inverse_penalty: float, **options: Any) -> Any:
    """`inverse_penalty` is `C` before scikit-learn 1.10, and `1 / alpha` from then on.

    In both, weighting every sample by it has the same effect.
    """
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(**options).fit(features, labels, sample_weight=np.full(len(labels), inverse_penalty))
