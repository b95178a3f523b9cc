"""A random forest on TF-IDF. scikit-learn can only pickle trees, so they are stored and traversed as arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from training.arrays import Array, Arrays
from training.rating.config import ForestConfig
from training.rating.labels import LabeledReviews, PredictionArrays
from training.rating.terms import apply_term_weights, compute_idf, extract_unigrams

_MIN_LEAF_SIZES = (1, 3, 8)
_POLARITY_THRESHOLDS = np.linspace(-0.6, 0.6, 61)
_BATCH_SIZE = 1000


def fit_model(config: ForestConfig, train: LabeledReviews, validation: LabeledReviews) -> Arrays:
    """Each tree has two outputs: the rating, scaled to a maximum of 2, and the polarity."""
    from sklearn.ensemble import RandomForestRegressor

    unigrams = extract_unigrams(train.texts)
    vocabulary = unigrams.build_vocabulary(max_size=config.max_terms)
    counts = unigrams.count_terms(vocabulary)
    idf = compute_idf(counts)
    train_features = sparse.csc_array(apply_term_weights(counts, idf))
    validation_features = apply_term_weights(extract_unigrams(validation.texts).count_terms(vocabulary), idf)
    targets = np.column_stack([2 * train.ratings / train.rating_max, train.polarities])

    def fit_forest(tree_count: int, min_leaf_size: int) -> RandomForestRegressor:
        estimator = RandomForestRegressor(
            tree_count, min_samples_leaf=min_leaf_size, max_features="sqrt", random_state=config.seed, n_jobs=-1
        )
        return estimator.fit(train_features, targets)

    def compute_validation_rmse(min_leaf_size: int) -> float:
        outputs = fit_forest(config.trees // 5 + 1, min_leaf_size).predict(validation_features)
        return validation.compute_rmse(outputs[:, 0] * train.rating_max / 2)

    forest = fit_forest(config.trees, min(_MIN_LEAF_SIZES, key=compute_validation_rmse))
    threshold = _tune_polarity_threshold(forest.predict(validation_features)[:, 1], validation)
    trees = [estimator.tree_ for estimator in forest.estimators_]
    values = np.concatenate([tree.value[:, :, 0] for tree in trees]) * [train.rating_max / 2, 1] - [0, threshold]
    return {"terms": vocabulary, "idf": idf, "value": values.astype(np.float32)} | _flatten_trees(trees)


def _tune_polarity_threshold(polarity_scores: Array, validation: LabeledReviews) -> float:
    """On an imbalanced corpus, leaf values are biased toward the majority polarity. Ties go to the nearest to 0."""

    def rank_threshold(threshold: float) -> tuple[float, float]:
        return validation.compute_accuracy(polarity_scores - threshold + 0.5), -abs(threshold)

    return float(max(_POLARITY_THRESHOLDS, key=rank_threshold))


def _flatten_trees(trees: Sequence[Any]) -> Arrays:
    """Concatenates the trees' nodes. A leaf has a negative `feature`."""
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    children = [
        np.column_stack([tree.children_left, tree.children_right]) + root
        for tree, root in zip(trees, roots, strict=True)
    ]
    return {
        "roots": roots,
        "children": np.concatenate(children).astype(np.int32),
        "feature": np.concatenate([tree.feature for tree in trees]).astype(np.int32),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
    }


def _find_leaves(model: Arrays, features: Array) -> Array:
    """Returns the leaf index for each row of `features` and each tree."""
    split_features = model["feature"]
    tree_count = len(model["roots"])
    nodes = np.tile(model["roots"], len(features))
    active = np.flatnonzero(split_features[nodes] >= 0)
    while len(active):
        parents = nodes[active]
        goes_right = features[active // tree_count, split_features[parents]] > model["threshold"][parents]
        nodes[active] = model["children"][parents, goes_right.astype(np.int8)]
        active = active[split_features[nodes[active]] >= 0]
    return nodes.reshape(len(features), tree_count)


def predict_ratings(model: Arrays, texts: Sequence[str]) -> PredictionArrays:
    features = apply_term_weights(extract_unigrams(texts).count_terms(model["terms"]), model["idf"])
    outputs = []
    for start in range(0, len(texts), _BATCH_SIZE):
        leaves = _find_leaves(model, features[start : start + _BATCH_SIZE].toarray())
        outputs.append(model["value"][leaves].mean(axis=1))
    ratings, polarity_scores = np.concatenate(outputs).T
    return PredictionArrays(ratings, ((polarity_scores + 1) / 2).clip(0, 1))
