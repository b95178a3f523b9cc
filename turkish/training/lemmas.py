"""Trains the analyser by logistic regression. The targets are the analyses that agree best with a treebank."""

import json
import lzma
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from turkish.casing import lower
from turkish.letters import strip_circumflexes
from turkish.morphology.analyser import Analyser, Weights
from turkish.morphology.options import Analysis, build_options, get_context_features
from turkish.morphology.readings import readings
from turkish.training.treebanks import Word

Treebank = Sequence[Sequence[Word]]
_L2_PENALTY = 0.5
_MIN_WEIGHT = 0.03  # smaller weights are pruned
_OTHER_TREEBANK_WEIGHT = 0.4  # the sample weight of a word outside the first treebank
_MIN_AGREEMENT = 50  # only an analysis with the gold lemma reaches it
_SHARED = 0  # the owner of the weights that all treebanks use; treebanks are numbered from 1


def is_same_lemma(first: str, second: str) -> bool:
    return strip_circumflexes(lower(first)) == strip_circumflexes(lower(second))


def _score_agreement(analysis: Analysis, word: Word) -> float:
    gold = {f"{name}={value}" for name, value in word.features.items()}
    mismatch_count = len(gold.symmetric_difference(filter(None, analysis.features.split("|"))))
    has_ud_features = bool(word.features) and "PersonNumber" not in word.features
    return (
        100 * is_same_lemma(analysis.lemma, word.lemma)
        + 3.5 * (analysis.upos == word.upos)
        - mismatch_count * has_ud_features
    )


def train_analyser(treebanks: Sequence[Treebank]) -> bytes:
    """Treebanks disagree, so each has its own weights beside the shared ones. The model keeps the first one's."""
    get_options = cache(build_options)
    column_by_feature: dict[tuple[int, str, str], int] = {}  # the key is the owner, the context feature and the name
    # A CSR matrix with one row per option.
    columns: list[int] = []
    row_offsets = [0]
    is_target: list[bool] = []
    option_counts: list[int] = []
    sample_weights: list[float] = []
    for treebank_number, treebank in enumerate(treebanks, 1):
        for words in treebank:
            sentence = [get_options(word.form) for word in words]
            for index, word in enumerate(words):
                options = sentence[index].options
                agreements = [_score_agreement(option.analysis, word) for option in options]
                best_agreement = max(agreements)
                if min(agreements) == best_agreement or best_agreement < _MIN_AGREEMENT:
                    continue
                context_features = get_context_features(sentence, index)
                for option in options:
                    keys = [("", feature) for feature in option.features]
                    keys += [(feature, option.label) for feature in context_features]
                    for owner in (_SHARED, treebank_number):
                        columns += [column_by_feature.setdefault((owner, *key), len(column_by_feature)) for key in keys]
                    row_offsets.append(len(columns))
                option_counts.append(len(options))
                is_target += [agreement == best_agreement for agreement in agreements]
                sample_weights.append(1 if treebank_number == 1 else _OTHER_TREEBANK_WEIGHT)
    weights: Weights = {"": {}}
    if option_counts:
        shape = (len(row_offsets) - 1, len(column_by_feature))
        matrix = sparse.csr_array((np.ones(len(columns)), columns, row_offsets), shape)
        coefficients = _fit_coefficients(matrix, option_counts, np.array(is_target), np.array(sample_weights))
        for (owner, context_feature, name), coefficient in zip(column_by_feature, coefficients.tolist(), strict=True):
            if owner in (_SHARED, 1):
                table = weights.setdefault(context_feature, {})
                table[name] = table.get(name, 0) + coefficient
    return _serialize_weights(weights)


def _serialize_weights(weights: Weights) -> bytes:
    pruned: Weights = {}
    for context_feature, table in weights.items():
        kept = {name: round(weight, 2) for name, weight in sorted(table.items()) if abs(weight) > _MIN_WEIGHT}
        if kept or not context_feature:
            pruned[context_feature] = kept
    return lzma.compress(json.dumps(pruned, ensure_ascii=False).encode())


def _fit_coefficients(
    matrix: sparse.csr_array, option_counts: list[int], is_target: NDArray[np.bool], sample_weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Maximizes the probability of each word's target options, under a softmax over all its options."""
    word_of_row = np.repeat(np.arange(len(option_counts)), option_counts)
    first_rows = np.cumsum(option_counts) - option_counts

    def compute_loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = matrix @ weights
        odds = np.exp(scores - np.maximum.reduceat(scores, first_rows)[word_of_row]) + 1e-100
        total_odds = np.bincount(word_of_row, odds)
        target_odds = np.bincount(word_of_row, odds * is_target)
        residuals = odds / total_odds[word_of_row] - odds * is_target / target_odds[word_of_row]
        loss = sample_weights @ np.log(total_odds / target_odds) + _L2_PENALTY * weights @ weights
        gradient = matrix.T @ (residuals * sample_weights[word_of_row]) + 2 * _L2_PENALTY * weights
        return loss, gradient

    coefficients: NDArray[np.float64] = optimize.minimize(
        compute_loss, np.zeros(matrix.shape[1]), jac=True, method="L-BFGS-B", options={"maxiter": 70, "maxcor": 5}
    ).x
    return coefficients


def evaluate_analyser(analyser: Analyser, treebank: Treebank) -> dict[str, float]:
    """Returns percentages, excluding punctuation. A word is `analysed` if it has a reading with a known root."""
    pairs = [
        (analysis, word)
        for words in treebank
        for analysis, word in zip(analyser.analyze([word.form for word in words]), words, strict=True)
        if word.upos != "PUNCT"
    ]
    outcomes = {
        "lemmas": [is_same_lemma(analysis.lemma, word.lemma) for analysis, word in pairs],
        "upos": [analysis.upos == word.upos for analysis, word in pairs],
        "analysed": [not all(reading.guessed for reading in readings(word.form)) for _, word in pairs],
    }
    return {name: 100 * float(np.mean(values)) for name, values in outcomes.items()}
