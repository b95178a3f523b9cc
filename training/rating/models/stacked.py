"""The default model: ridge regressions on several feature sets, stacked under two logistic regressions.

A linear fit suits ratings badly, since they concentrate at the ends of the scale. So the meta-model predicts a
probability for each rating. It is fitted on out-of-fold scores, whose errors match those on new texts.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from derlem_core.events import Listener, Step, ignore_event
from training.arrays import Array, Arrays
from training.logistic import fit_logistic_regression
from training.polarity import NEGATIVE, POSITIVE
from training.rating.labels import LabeledReviews, PredictionArrays
from training.rating.models.classifiers import POLARITY_CLASSIFIER, RATING_CLASSIFIER, LinearClassifier
from training.rating.terms import TermExtractor, apply_term_weights, compute_document_frequencies, compute_idf

_FOLD_COUNT = 5
_SUFFIX_LENGTH = 40  # words
_MAX_TERMS = 1_500_000
_RIDGE_PENALTIES = (0.15, 0.4, 1.2)
_DISPERSION_EXPONENT = 1.5
_META_INVERSE_PENALTY = 3
_MAX_THREADS = 3

# The feature sets. Their values are the prefixes of stored array names.
_WORD_NGRAMS = "runs"
_CHARACTER_NGRAMS = "letters"
_SUFFIX_NGRAMS = "ending"


class _BaseModel(NamedTuple):
    feature_set: str
    target: str
    ratio_exponent: float
    """Terms are weighted by this power of their log-count ratio between polarities, as in NBSVM; at 0, by IDF."""


# A run stores each model's arrays under its index here.
_BASE_MODELS = (
    _BaseModel(_WORD_NGRAMS, "polarity", 1),
    _BaseModel(_WORD_NGRAMS, "rating", 0),
    _BaseModel(_WORD_NGRAMS, "extremity", 0),
    _BaseModel(_CHARACTER_NGRAMS, "rating", 0),
    _BaseModel(_CHARACTER_NGRAMS, "polarity", 0.5),
    _BaseModel(_SUFFIX_NGRAMS, "rating", 0),
    _BaseModel(_WORD_NGRAMS, "polarity", 0.5),
)


class _BaseParameters(NamedTuple):
    term_weights: Array
    coefficients: Array
    """One per term, followed by the intercept."""


def _count_feature_sets(extractor: TermExtractor, model: Arrays) -> dict[str, sparse.csr_array]:
    """Returns a matrix of texts by terms for each feature set. Adds to `model` the vocabularies that it lacks."""
    occurrences_by_set = {
        _WORD_NGRAMS: extractor.extract_word_ngrams(3),
        _CHARACTER_NGRAMS: extractor.extract_character_ngrams(),
        _SUFFIX_NGRAMS: extractor.extract_word_ngrams(2, suffix_length=_SUFFIX_LENGTH),
    }
    counts = {}
    for name, occurrences in occurrences_by_set.items():
        if f"{name}/terms" not in model:
            model[f"{name}/terms"] = occurrences.build_vocabulary(max_size=_MAX_TERMS)
        counts[name] = occurrences.count_terms(model[f"{name}/terms"])
    counts[_CHARACTER_NGRAMS] = extractor.count_words() @ counts[_CHARACTER_NGRAMS]
    return counts


def _compute_dispersion(counts: sparse.csr_array, item_ids: Array) -> Array:
    """For each term, the number of items that it occurs in, relative to the number expected by chance.

    It is low for a term that is specific to few items, such as an actor's name, which doesn't generalize.
    """
    review_count = len(item_ids)
    coordinates = item_ids, np.arange(review_count, dtype=np.int32)
    item_reviews = sparse.csr_array((np.ones(review_count, np.float32), coordinates))
    item_frequencies = compute_document_frequencies(item_reviews @ counts)
    grid = np.append(0, np.geomspace(1, review_count, 40))
    item_sizes = np.bincount(item_ids)
    expected_on_grid = [(1 - (1 - frequency / review_count) ** item_sizes).sum() for frequency in grid]
    expected_frequencies = np.interp(compute_document_frequencies(counts), grid, expected_on_grid)
    ratios: Array = ((item_frequencies + 0.5) / (expected_frequencies + 0.5)).clip(max=1)
    return (ratios**_DISPERSION_EXPONENT).astype(np.float32)


def _assign_folds(item_ids: Array, seed: int) -> Array:
    """Groups reviews by item, so that memorizing an item can't raise a model's score. A very large item is split."""
    rng = np.random.default_rng(seed)
    item_sizes = np.bincount(item_ids)
    is_large = item_sizes[item_ids] > len(item_ids) / (4 * _FOLD_COUNT)
    review_ranks = rng.permutation(len(item_ids))
    item_ranks = rng.permutation(len(item_sizes))
    return np.where(is_large, review_ranks, item_ranks[item_ids]) % _FOLD_COUNT


def _compute_log_count_ratios(counts: sparse.csr_array, polarities: Array) -> Array:
    entry_polarities = np.repeat(polarities, np.diff(counts.indptr))
    positive_counts, negative_counts = (
        1 + np.bincount(counts.indices[entry_polarities == polarity], minlength=counts.shape[1])
        for polarity in (POSITIVE, NEGATIVE)
    )
    ratios: Array = np.log(positive_counts / positive_counts.sum() * negative_counts.sum() / negative_counts)
    return ratios


def _fit_base_models(
    base: _BaseModel,
    counts: sparse.csr_array,
    targets: Array,
    polarities: Array,
    item_ids: Array,
    penalties: Sequence[float],
) -> list[_BaseParameters]:
    """One model per penalty, on features that are built once."""
    from sklearn.linear_model import Ridge

    if base.ratio_exponent:
        term_weights = (np.abs(_compute_log_count_ratios(counts, polarities)) ** base.ratio_exponent).astype(np.float32)
    else:
        term_weights = compute_idf(counts)
    if base.feature_set == _WORD_NGRAMS:
        term_weights *= _compute_dispersion(counts, item_ids)
    features = apply_term_weights(counts, term_weights, binary=bool(base.ratio_exponent))
    ridges = (Ridge(penalty, solver="sparse_cg", tol=3e-3).fit(features, targets) for penalty in penalties)
    return [
        _BaseParameters(term_weights, np.append(ridge.coef_, ridge.intercept_).astype(np.float32)) for ridge in ridges
    ]


def _compute_base_scores(base: _BaseModel, parameters: _BaseParameters, counts: sparse.csr_array) -> Array:
    features = apply_term_weights(counts, parameters.term_weights, binary=bool(base.ratio_exponent))
    scores: Array = features @ parameters.coefficients[:-1] + parameters.coefficients[-1]
    return scores


def _cross_validate_base_model(
    base: _BaseModel, counts: sparse.csr_array, targets: Array, polarities: Array, item_ids: Array, folds: Array
) -> tuple[Array, _BaseParameters]:
    """Tunes the penalty on fold 0. Returns the out-of-fold scores, and the parameters fitted on all folds."""

    def score_fold(fold: int, penalties: Sequence[float]) -> list[Array]:
        rows = folds != fold
        models = _fit_base_models(base, counts[rows], targets[rows], polarities[rows], item_ids[rows], penalties)
        held_out_counts = counts[~rows]
        return [_compute_base_scores(base, parameters, held_out_counts) for parameters in models]

    tuning_scores = score_fold(0, _RIDGE_PENALTIES)
    best_index = int(np.argmin([np.mean((scores - targets[folds == 0]) ** 2) for scores in tuning_scores]))
    best_penalty = _RIDGE_PENALTIES[best_index]
    out_of_fold_scores = np.zeros(len(targets))
    out_of_fold_scores[folds == 0] = tuning_scores[best_index]
    for fold in np.unique(folds[folds != 0]):
        [out_of_fold_scores[folds == fold]] = score_fold(fold, [best_penalty])
    [parameters] = _fit_base_models(base, counts, targets, polarities, item_ids, [best_penalty])
    return out_of_fold_scores, parameters


def _build_meta_features(base_scores: Sequence[Array], text_lengths: Array) -> Array:
    """Adds interactions with length, since short texts' scores vary more, and with the rating, to sign extremity."""
    scores = np.column_stack(base_scores)
    log_lengths = np.log1p(text_lengths)[:, None] / 2 - 2
    ratings = scores[:, [1]]
    length_interactions = scores * log_lengths
    rating_interactions = scores * ratings
    return np.hstack([scores, length_interactions, rating_interactions, log_lengths])


def _apply_meta_model(model: Arrays, meta_features: Array) -> PredictionArrays:
    level_probabilities = LinearClassifier.from_arrays(RATING_CLASSIFIER, model).predict_probabilities(meta_features)
    polarity_logits = LinearClassifier.from_arrays(POLARITY_CLASSIFIER, model).compute_logits(meta_features)
    return PredictionArrays(level_probabilities @ model["levels"], special.expit(polarity_logits[:, 0]))


def fit_model(
    train: LabeledReviews, validation: LabeledReviews, seed: int, on_event: Listener = ignore_event
) -> tuple[Arrays, PredictionArrays]:
    """Fits on both splits, tuned by cross-validation. Returns the model and its out-of-fold predictions of them."""
    labeled = train + validation
    model: Arrays = {}
    extractor = TermExtractor(labeled.texts)
    counts = _count_feature_sets(extractor, model)
    polarities = labeled.polarities
    ratings = labeled.ratings
    centered_ratings = 2 * (ratings - ratings.mean()) / labeled.rating_max
    targets = {"polarity": polarities, "rating": centered_ratings, "extremity": np.abs(centered_ratings)}
    item_keys = [f"{review.source} {review.item}" for review in labeled.reviews]
    item_ids = np.unique(item_keys, return_inverse=True)[1].astype(np.int32)
    folds = _assign_folds(item_ids, seed)

    def cross_validate(base: _BaseModel) -> tuple[Array, _BaseParameters]:
        base_targets = targets[base.target].astype(np.float32)
        return _cross_validate_base_model(base, counts[base.feature_set], base_targets, polarities, item_ids, folds)

    base_scores = []
    with ThreadPoolExecutor(min(cpu_count() or 1, _MAX_THREADS)) as pool:
        for index, (out_of_fold_scores, parameters) in enumerate(pool.map(cross_validate, _BASE_MODELS)):
            on_event(Step("Fitting", index + 1, len(_BASE_MODELS)))
            model[f"{index}/weights"] = parameters.term_weights
            model[f"{index}/line"] = parameters.coefficients
            base_scores.append(out_of_fold_scores)

    meta_features = _build_meta_features(base_scores, extractor.lengths)
    model["levels"], level_indices = np.unique(labeled.levels, return_inverse=True)
    rating_estimator = fit_logistic_regression(meta_features, level_indices, _META_INVERSE_PENALTY, max_iter=500)
    model |= LinearClassifier.from_estimator(rating_estimator).to_arrays(RATING_CLASSIFIER)
    is_polar = polarities != 0
    polarity_estimator = fit_logistic_regression(
        meta_features[is_polar], polarities[is_polar], _META_INVERSE_PENALTY, max_iter=500
    )
    model |= LinearClassifier(polarity_estimator.coef_, polarity_estimator.intercept_).to_arrays(POLARITY_CLASSIFIER)
    return model, _apply_meta_model(model, meta_features)


def predict_ratings(model: Arrays, texts: Sequence[str]) -> PredictionArrays:
    extractor = TermExtractor(texts)
    counts = _count_feature_sets(extractor, model)
    base_scores = []
    for index, base in enumerate(_BASE_MODELS):
        parameters = _BaseParameters(model[f"{index}/weights"], model[f"{index}/line"])
        base_scores.append(_compute_base_scores(base, parameters, counts[base.feature_set]))
    return _apply_meta_model(model, _build_meta_features(base_scores, extractor.lengths))
