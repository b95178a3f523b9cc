"""Scores the sentiment of a mention, from -1 to 1, by a linear function of its clause's embedding."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from training.arrays import Array
from training.topics.encoder import Encoder
from training.topics.prompts import embed_prompts, get_pronoun

Sentiment = Literal["positive", "negative", "neutral"]

_OPINIONS_PATH = Path(__file__).with_name("opinions.tsv")  # model-written pairs of opposite, generic opinions
_RIDGE_PENALTY = 1.0
_CONFIDENT_SCORE = 0.2
_CONTEXT_WEIGHT = 0.5
_MAX_CONTEXT_CLAUSES = 2
_RATING_WEIGHT = 0.35
_NEUTRAL_SCORE = 0.03


@dataclass(frozen=True)
class SentimentModel:
    weights: Array
    """One per dimension, and then the bias."""

    def score_mentions(self, encoder: Encoder, clauses: Sequence[str], candidates: Sequence[Sequence[int]]) -> Array:
        """`candidates` has, for each mention, the index of its clause and then those of its context, best first.

        The encoder takes nearly all the time, so it reads the context only where the clause itself is ambiguous.
        """
        scores = self.score_texts(encoder, [clauses[indices[0]] for indices in candidates])
        context = [
            (mention_index, clause_index)
            for mention_index in np.flatnonzero(np.abs(scores) < _CONFIDENT_SCORE).tolist()
            for clause_index in candidates[mention_index][1 : 1 + _MAX_CONTEXT_CLAUSES]
        ]
        context_scores = self.score_texts(encoder, [clauses[clause_index] for _, clause_index in context])
        np.add.at(scores, [mention_index for mention_index, _ in context], _CONTEXT_WEIGHT * context_scores)
        return scores

    def score_texts(self, encoder: Encoder, texts: Sequence[str]) -> Array:
        if not texts:
            return np.zeros(0)
        return np.asarray(encoder.encode(texts).astype(np.float64) @ self.weights[:-1] + self.weights[-1])


def fit_sentiment_model(
    encoder: Encoder, names: Sequence[str], language: str, labelled_clauses: Sequence[tuple[str, int]] = ()
) -> SentimentModel:
    """Ridge regression on generic opinions, on prompts with `names`, and on clauses with a polarity of 1 or -1."""
    with _OPINIONS_PATH.open(encoding="utf-8") as file:
        _, *pairs = csv.reader(file, delimiter="\t")
    opinions = encoder.encode([text for pair in pairs for text in pair])
    prompts = embed_prompts(encoder, [get_pronoun(language), *names], language)
    embeddings = np.concatenate([opinions, prompts.reshape(-1, opinions.shape[1])]).astype(np.float64)
    targets = np.tile([1, -1], len(embeddings) // 2)
    if labelled_clauses:
        embeddings = np.concatenate([embeddings, encoder.encode([clause for clause, _ in labelled_clauses])])
        targets = np.concatenate([targets, [polarity for _, polarity in labelled_clauses]])

    # Both classes get the same total weight, since complaints are the rarer class and the more useful one.
    sample_weights = len(targets) / 2 / np.where(targets > 0, (targets > 0).sum(), (targets < 0).sum())
    mean_embedding = np.average(embeddings, axis=0, weights=sample_weights)
    centered = embeddings - mean_embedding
    weighted = centered.T * sample_weights
    weights = np.linalg.solve(weighted @ centered + _RIDGE_PENALTY * np.eye(len(mean_embedding)), weighted @ targets)
    return SentimentModel(np.append(weights, -mean_embedding @ weights))


def classify_sentiment(score: float, rating_polarity: int = 0) -> Sentiment:
    """The review's rating decides a mention that states only a fact, such as "an advert after every song"."""
    score += _RATING_WEIGHT * rating_polarity
    if abs(score) < _NEUTRAL_SCORE:
        return "neutral"
    return "positive" if score > 0 else "negative"
