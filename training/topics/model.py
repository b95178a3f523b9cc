"""Fits, applies and serializes the model of one list of topics on one corpus."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import safetensors.numpy

from training.arrays import Array
from training.topics.classifier import Classifier, fit_classifier
from training.topics.corpus import ClauseTable
from training.topics.encoder import Encoder
from training.topics.lexicon import Lexicon, fit_lexicon
from training.topics.sentiment import Sentiment, SentimentModel, fit_sentiment_model

_LENGTH_PENALTY = 0.2
_MAX_LENGTH_PENALTY = 1.6
_POLARITIES = {"positive": 1, "negative": -1}


class Example(NamedTuple):
    text: str
    topics: Mapping[str, Sentiment]
    """The sentiment of every topic that the text mentions."""


class Mention(NamedTuple):
    topic_index: int
    clause_index: int
    """The clause of the text that indicates the topic most strongly."""
    strength: float
    """Above 1."""
    sentiment_score: float


@dataclass(frozen=True)
class TopicModel:
    language: str
    lexicon: Lexicon
    sentiment: SentimentModel
    classifier: Classifier | None = None

    def find_mentions(self, encoder: Encoder, texts: Sequence[str]) -> list[list[Mention]]:
        """For each text, at most one mention per topic. The result for a text doesn't depend on the others."""
        table = ClauseTable.from_texts(texts, self.language)
        mentions: list[list[Mention]] = [[] for _ in texts]
        if not table.clauses:
            return mentions
        scores = self.lexicon.score_clauses(table) / _compute_length_penalties(table)[:, None]
        if self.classifier:
            learned_scores = self.classifier.score_clauses(self.lexicon, table, encoder.encode(table.clauses))
            scores = np.where(self.classifier.has_examples, learned_scores, scores)
        detections = [
            (text_index, topic_index, _rank_clauses(scores, topic_index, start, end))
            for text_index, (start, end) in enumerate(pairwise(table.offsets.tolist()))
            for topic_index in np.flatnonzero((scores[start:end] > 1).any(axis=0)).tolist()
        ]
        sentiment_scores = self.sentiment.score_mentions(
            encoder, table.clauses, [ranking for *_, ranking in detections]
        )
        for (text_index, topic_index, ranking), sentiment_score in zip(detections, sentiment_scores, strict=True):
            clause_index = ranking[0] - int(table.offsets[text_index])
            strength = round(float(scores[ranking[0], topic_index]), 3)
            mentions[text_index].append(Mention(topic_index, clause_index, strength, round(float(sentiment_score), 3)))
        return mentions

    def to_bytes(self) -> bytes:
        header = {"language": self.language, "terms": self.lexicon.terms, "phrases": self.lexicon.phrases}
        arrays = {
            "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
            "term_scores": self.lexicon.term_scores,
            "sentiment": self.sentiment.weights,
        }
        if self.classifier:
            arrays |= vars(self.classifier)
        return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        arrays = safetensors.numpy.load(content)
        header = json.loads(arrays["header"].tobytes())
        classifier_arrays = {field.name: arrays[field.name] for field in fields(Classifier) if field.name in arrays}
        return cls(
            header["language"],
            Lexicon(header["terms"], arrays["term_scores"], header["phrases"]),
            SentimentModel(arrays["sentiment"]),
            Classifier(**classifier_arrays) if classifier_arrays else None,
        )


def fit_topic_model(
    encoder: Encoder, names: Sequence[str], texts: Sequence[str], language: str, examples: Sequence[Example] = ()
) -> TopicModel:
    """`texts` are unlabelled reviews. Each name must contain a word."""
    example_texts = [example.text for example in examples]
    # A corpus without a word has no clauses, so the names take their place.
    table = ClauseTable.from_texts(list(dict.fromkeys([*texts, *example_texts])), language)
    if not table.clauses:
        table = ClauseTable.from_texts([f"{name} topic" for name in names], language)
    lexicon = fit_lexicon(names, table, encoder.encode(table.clauses), encoder, language)

    example_table = ClauseTable.from_texts(example_texts, language)
    if not example_table.clauses:
        return TopicModel(language, lexicon, fit_sentiment_model(encoder, names, language))
    embeddings = encoder.encode(example_table.clauses)
    labels = np.array([[name in example.topics for name in names] for example in examples])
    classifier = fit_classifier(lexicon, example_table, embeddings, labels)
    scores = classifier.score_clauses(lexicon, example_table, embeddings)
    labelled_clauses = [
        (example_table.clauses[start + scores[start:end, topic_index].argmax()], polarity)
        for example, (start, end) in zip(examples, pairwise(example_table.offsets), strict=True)
        for topic_index, name in enumerate(names)
        if end > start and (polarity := _POLARITIES.get(example.topics.get(name, "neutral")))
    ]
    return TopicModel(language, lexicon, fit_sentiment_model(encoder, names, language, labelled_clauses), classifier)


def _compute_length_penalties(table: ClauseTable) -> Array:
    """For each clause. Every clause is a chance of a false match, so a long text needs stronger evidence."""
    clause_counts = np.diff(table.offsets)
    penalties = 1 + _LENGTH_PENALTY * np.log(np.maximum(clause_counts, 1) / 2)
    return np.repeat(np.minimum(penalties, _MAX_LENGTH_PENALTY), clause_counts)


def _rank_clauses(scores: Array, topic_index: int, start: int, end: int) -> list[int]:
    """The clauses from `start` to `end` that mention the topic, best first, then its neighbours with no topic."""
    indices = (start + np.flatnonzero(scores[start:end, topic_index] > 1)).tolist()
    ranking = sorted(indices, key=lambda index: -scores[index, topic_index])
    neighbours = (ranking[0] + 1, ranking[0] - 1)
    return ranking + [index for index in neighbours if start <= index < end and scores[index].max() <= 1]
