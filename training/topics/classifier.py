"""Learns to detect topics from reviews that the user labelled.

A label belongs to a review, but its evidence is in one clause. So each clause gets a logistic model, and a review
mentions a topic unless none of its clauses does (noisy OR). The prior is the lexicon, so a few examples change little.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from training.arrays import Array
from training.topics.corpus import ClauseTable
from training.topics.lexicon import NAME_SCORE, Lexicon

_THRESHOLD = 0.35  # F1 is highest at about half its own value
_CONTEXT_WEIGHT = 0.7
_PRIOR_SLOPE = 2.0
_PRIOR_BIAS = -1.0
# The standard deviations of the Gaussian prior of each weight.
_EMBEDDING_DEVIATION = 2.5
_TERM_DEVIATION = 1.0
_TOPIC_DEVIATIONS = (1.0, 1.4, 2.0)  # of the weights of the lexicon's score, the name, and the bias
_MAX_ITERATIONS = 60


@dataclass(frozen=True)
class _Features:
    dense: Array
    """Clauses by dimensions: the embedding of the clause, and the mean of those of its review."""
    terms: sparse.csr_array
    by_topic: Array
    """The shape is (3, clauses, topics)."""
    texts: sparse.csr_array

    def compute_logits(self, weights: Array) -> Array:
        topic_weights, dense_weights, term_weights = np.split(weights, [3, 3 + self.dense.shape[1]])
        logits = self.dense @ dense_weights.astype(np.float32) + self.terms @ term_weights
        logits += (self.by_topic * topic_weights[:, None]).sum(axis=0)
        return np.asarray(logits + _PRIOR_SLOPE * self.by_topic[0] + _PRIOR_BIAS)

    def compute_gradient(self, logit_gradient: Array) -> Array:
        topic_gradient = (self.by_topic * logit_gradient).sum(axis=1)
        dense_gradient = self.dense.T @ logit_gradient.astype(np.float32)
        return np.concatenate([topic_gradient, dense_gradient, self.terms.T @ logit_gradient])


@dataclass(frozen=True)
class Classifier:
    mean_embedding: Array
    weights: Array
    """Features by topics."""
    has_examples: Array
    """For each topic. The weights of one that no example mentions would reject even its name."""

    def score_clauses(self, lexicon: Lexicon, table: ClauseTable, embeddings: Array) -> Array:
        """Clauses by topics, as `Lexicon.score_clauses`. The best clause of a text carries the text's probability."""
        features = _build_features(lexicon, table, embeddings - self.mean_embedding)
        logits = features.compute_logits(self.weights)
        probabilities = expit(logits)
        text_probabilities = -np.expm1(-(features.texts @ np.logaddexp(0, logits)))
        for text_index, topic_index in np.argwhere(text_probabilities > _THRESHOLD):
            column = probabilities[table.offsets[text_index] : table.offsets[text_index + 1], topic_index]
            column[column.argmax()] = text_probabilities[text_index, topic_index]
        return np.asarray(probabilities / _THRESHOLD)


def fit_classifier(lexicon: Lexicon, table: ClauseTable, embeddings: Array, labels: Array) -> Classifier:
    """`labels` is texts by topics, true where the text mentions the topic."""
    mean_embedding = embeddings.mean(axis=0)
    features = _build_features(lexicon, table, embeddings - mean_embedding)
    deviations = np.concatenate(
        [
            _TOPIC_DEVIATIONS,
            np.full(features.dense.shape[1], _EMBEDDING_DEVIATION),
            np.full(features.terms.shape[1], _TERM_DEVIATION),
        ]
    )[:, None]
    topic_count = labels.shape[1]

    def compute_loss(standardized_weights: Array) -> tuple[float, Array]:
        logits = features.compute_logits(standardized_weights.reshape(-1, topic_count) * deviations)
        rates = features.texts @ np.logaddexp(0, logits) + 1e-9  # minus the log probability of no mention
        loss = np.where(labels, -np.log(-np.expm1(-rates)), rates).sum()
        rate_gradient = np.where(labels, -1 / np.expm1(np.minimum(rates, 50)), 1)
        gradient = features.compute_gradient((features.texts.T @ rate_gradient) * expit(logits)) * deviations
        return loss + standardized_weights @ standardized_weights / 2, gradient.ravel() + standardized_weights

    options = {"maxiter": _MAX_ITERATIONS, "maxcor": 5}
    result = minimize(
        compute_loss, np.zeros(len(deviations) * topic_count), jac=True, method="L-BFGS-B", options=options
    )
    weights = (result.x.reshape(-1, topic_count) * deviations).astype(np.float32)
    return Classifier(mean_embedding, weights, np.asarray(labels.any(axis=0)))


def _build_features(lexicon: Lexicon, table: ClauseTable, centered_embeddings: Array) -> _Features:
    texts = table.build_text_matrix()
    clause_counts = np.maximum(np.diff(table.offsets), 1).astype(np.float32)[:, None]
    context = texts.T @ (texts @ centered_embeddings / np.sqrt(clause_counts))
    scores = lexicon.score_clauses(table)
    evidence = np.interp(scores, [0, 1, 3], [-2.5, 0, 2]).astype(np.float32)  # 0 at the lexicon's threshold
    by_topic = np.stack([evidence, scores >= NAME_SCORE, np.ones_like(scores)])
    dense = np.hstack([centered_embeddings, _CONTEXT_WEIGHT * context])
    return _Features(dense, lexicon.build_term_matrix(table), by_topic, texts)
