"""Naive Bayes and logistic regression on unigrams. Each is stored as a linear classifier."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse

from training.arrays import Array, Arrays
from training.logistic import fit_logistic_regression
from training.rating.config import LinearConfig
from training.rating.labels import LabeledReviews, PredictionArrays
from training.rating.models.classifiers import POLARITY_CLASSIFIER, RATING_CLASSIFIER, LinearClassifier
from training.rating.terms import apply_term_weights, compute_idf, extract_unigrams

# The smoothing of naive Bayes, or the inverse penalty of logistic regression.
_HYPERPARAMETER_GRIDS = {
    "gaussian-nb": (1e-6, 1e-4, 1e-3, 1e-2, 1e-1),
    "multinomial-nb": (0.1, 0.3, 1, 3, 10),
    "bernoulli-nb": (0.01, 0.1, 0.3, 1, 3),
    "logistic": (1, 4, 16),
}


def build_features(model_name: str, counts: sparse.csr_array, idf: Array) -> sparse.csr_array:
    if model_name == "multinomial-nb":
        return counts
    if model_name == "bernoulli-nb":
        return counts.sign()
    tfidf = apply_term_weights(counts, idf)
    if model_name == "gaussian-nb":  # its log-likelihood is linear in the features and their squares
        return sparse.hstack([tfidf, tfidf.power(2)], format="csr")
    return tfidf


def fit_classifier(
    model_name: str, features: sparse.csr_array, labels: Array, hyperparameter: float
) -> LinearClassifier:
    from sklearn import naive_bayes

    if model_name == "logistic":
        return LinearClassifier.from_estimator(fit_logistic_regression(features, labels, hyperparameter, max_iter=300))
    if model_name == "multinomial-nb":
        estimator = naive_bayes.MultinomialNB(alpha=hyperparameter).fit(features, labels)
        return LinearClassifier(estimator.feature_log_prob_, estimator.class_log_prior_)
    if model_name == "bernoulli-nb":
        estimator = naive_bayes.BernoulliNB(alpha=hyperparameter).fit(features, labels)
        absent_log_probs = np.log1p(-np.exp(estimator.feature_log_prob_))
        return LinearClassifier(
            estimator.feature_log_prob_ - absent_log_probs, estimator.class_log_prior_ + absent_log_probs.sum(axis=1)
        )
    return _fit_gaussian_naive_bayes(features, labels, hyperparameter)


def _fit_gaussian_naive_bayes(features: sparse.csr_array, labels: Array, smoothing: float) -> LinearClassifier:
    """scikit-learn's `GaussianNB` needs a dense matrix. The class means of `features` give the same two moments."""
    classes, class_sizes = np.unique(labels, return_counts=True)
    moments = np.array([features[labels == label].mean(axis=0) for label in classes], dtype=float)
    means, mean_squares = np.hsplit(moments, 2)
    variances = (mean_squares - means**2).clip(min=0)
    variances += smoothing * variances.max() + 1e-12
    coefficients = np.hstack([means / variances, -0.5 / variances])
    intercepts = np.log(class_sizes) - 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
    return LinearClassifier(coefficients, intercepts)


def fit_model(config: LinearConfig, train: LabeledReviews, validation: LabeledReviews) -> Arrays:
    """Fits a polarity classifier and a classifier with a class per rating, and tunes each separately."""
    unigrams = extract_unigrams(train.texts)
    vocabulary = unigrams.build_vocabulary(max_size=config.max_terms)
    counts = unigrams.count_terms(vocabulary)
    idf = compute_idf(counts)
    train_features = build_features(config.model, counts, idf)
    validation_features = build_features(config.model, extract_unigrams(validation.texts).count_terms(vocabulary), idf)

    def tune_classifier(
        features: sparse.csr_array, labels: Array, compute_error: Callable[[Array], float]
    ) -> LinearClassifier:
        grid = _HYPERPARAMETER_GRIDS[config.model]
        candidates = (fit_classifier(config.model, features, labels, value) for value in grid)
        return min(
            candidates, key=lambda candidate: compute_error(candidate.predict_probabilities(validation_features))
        )

    polarities = train.polarities
    is_polar = polarities != 0
    polarity_classifier = tune_classifier(
        train_features[is_polar],
        polarities[is_polar],
        lambda probabilities: -validation.compute_accuracy(probabilities[:, 1]),
    )
    levels, level_indices = np.unique(train.levels, return_inverse=True)
    rating_classifier = tune_classifier(
        train_features, level_indices, lambda probabilities: validation.compute_rmse(probabilities @ levels)
    )
    return {
        "terms": vocabulary,
        "idf": idf,
        "levels": levels,
        **polarity_classifier.to_arrays(POLARITY_CLASSIFIER),
        **rating_classifier.to_arrays(RATING_CLASSIFIER),
    }


def predict_ratings(config: LinearConfig, model: Arrays, texts: Sequence[str]) -> PredictionArrays:
    features = build_features(config.model, extract_unigrams(texts).count_terms(model["terms"]), model["idf"])
    level_probabilities = LinearClassifier.from_arrays(RATING_CLASSIFIER, model).predict_probabilities(features)
    polarity_probabilities = LinearClassifier.from_arrays(POLARITY_CLASSIFIER, model).predict_probabilities(features)
    return PredictionArrays(level_probabilities @ model["levels"], polarity_probabilities[:, 1])
