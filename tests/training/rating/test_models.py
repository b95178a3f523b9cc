"""The models that are stored as arrays agree with scikit-learn's estimators."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.naive_bayes import GaussianNB

from training.exports import open_export
from training.rating.config import load_config
from training.rating.labels import LabeledReviews
from training.rating.models import forest, linear
from training.rating.terms import apply_term_weights, compute_idf, extract_unigrams


@pytest.fixture(scope="module")
def train_split(export):
    return LabeledReviews.read_train_split(open_export(export))


@pytest.fixture(scope="module")
def counts(train_split):
    unigrams = extract_unigrams(train_split.texts)
    return unigrams.count_terms(unigrams.build_vocabulary())


@pytest.fixture(scope="module")
def tfidf(counts):
    return apply_term_weights(counts, compute_idf(counts)).toarray().astype(float)


def test_gaussian_naive_bayes_matches_scikit_learn(counts, tfidf):
    labels = np.random.default_rng(0).integers(3, size=len(tfidf))
    smoothing = 0.1 * max(tfidf[labels == label].var(axis=0).max() for label in range(3)) / tfidf.var(axis=0).max()
    expected = GaussianNB(var_smoothing=smoothing).fit(tfidf, labels).predict_proba(tfidf)
    features = linear.build_features("gaussian-nb", counts, compute_idf(counts))
    classifier = linear.fit_classifier("gaussian-nb", features, labels, 0.1)
    assert classifier.predict_probabilities(features) == pytest.approx(expected, abs=1e-3)


def test_the_stored_forest_matches_scikit_learn(train_split, tfidf, monkeypatch):
    estimators = []
    original_fit = RandomForestRegressor.fit

    def record_fit(estimator, *arguments):
        estimators.append(estimator)
        return original_fit(estimator, *arguments)

    monkeypatch.setattr(RandomForestRegressor, "fit", record_fit)
    model = forest.fit_model(load_config("forest", ["trees=5"]), train_split, train_split)
    expected = estimators[-1].predict(tfidf)[:, 0] * 2.5
    assert forest.predict_ratings(model, train_split.texts).ratings == pytest.approx(expected, abs=1e-4)
