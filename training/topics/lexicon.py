"""Learns, from unlabelled clauses, how strongly each term indicates each topic.

A topic is a direction in the embedding space. A term's score is the mean projection on it of the clauses that contain
the term, so `waiter` comes to indicate `service`. Detection then needs only the terms, and no encoder.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.topics.corpus import ClauseTable, reduce_rows_by_max
from training.topics.encoder import Encoder, normalize_rows
from training.topics.prompts import compute_name_offsets, embed_prompts, get_pronoun
from training.topics.terms import analyze_text, is_turkish_name

NAME_SCORE = 5.0  # of a clause that contains the name; scores are scaled so that 1 is the threshold

# The constants are the same for every topic, domain and language. docs/topics.md says how they were chosen.
_THRESHOLD = 0.43  # a term's projection, relative to that of the clauses that contain the name
_FREQUENT_NOUN_COUNT = 40
_SYNONYM_SIMILARITY = 0.9
_SUBSTITUTE_SIMILARITY = 0.7
_UNRELATED_SIMILARITY = 0.4
_PRODUCT_NOUN_COUNT = 2
_PRODUCT_REMOVAL = 0.3
_MIN_TOPIC_COUNT = 5
_MIN_COMPETITOR_SCORE = 0.03
_SEED_WEIGHT = 0.3  # `life` occurs mostly beside `battery`, which shows little about what it means alone
_TERM_PRIOR_COUNT = 0.5
_DIRECTION_PRIOR_COUNT = 2
_SCALE_PRIOR_COUNT = 5
_SCALE_PRIOR = 0.35
_TYPICAL_SPECIFICITY = 0.76
_MAX_NAME_TERM_SCORE = 2.3  # a higher one means that the threshold is so low that unrelated terms would pass it
_TYPICAL_SHARE = 0.03
_SHARE_EXPONENT = 0.1

_Phrases = list[list[str]]  # the terms of a topic's name, and of each synonym


@dataclass(frozen=True)
class Lexicon:
    terms: list[str]
    term_scores: Array
    """Terms by topics."""
    phrases: list[_Phrases]

    def build_term_matrix(self, table: ClauseTable) -> sparse.csr_array:
        return table.build_term_matrix({term: index for index, term in enumerate(self.terms)})

    def score_clauses(self, table: ClauseTable) -> Array:
        """Clauses by topics. A clause mentions a topic if its score is above 1."""
        scores = reduce_rows_by_max(self.build_term_matrix(table), self.term_scores)
        return np.where(_match_topics(table, self.phrases), NAME_SCORE, np.minimum(scores, NAME_SCORE - 1))


def fit_lexicon(
    names: Sequence[str], table: ClauseTable, embeddings: Array, encoder: Encoder, language: str
) -> Lexicon:
    """`embeddings` are those of the clauses of `table`."""
    topic_count = len(names)
    noun_counts = Counter(word.lemma for words in table.words for word in words if word.is_noun)
    labels = [*names, *(lemma for lemma, _ in noun_counts.most_common(_FREQUENT_NOUN_COUNT))]
    phrases = [[[word.term for word in analyze_text(label, language)]] for label in labels]
    counts = _match_topics(table, phrases).sum(axis=0)
    offsets = compute_name_offsets(encoder, labels, language)
    for index, name in enumerate(names):
        # The encoder reads "delivery harika" well, but not "The kargo is great".
        if language != "tr" and not counts[index] and is_turkish_name(name):
            [offsets[index]] = compute_name_offsets(encoder, [name], "tr")
    directions = normalize_rows(offsets)
    roles = _assign_noun_roles(directions, phrases, counts, topic_count)
    for noun_index, topic_index in roles.synonyms.items():
        phrases[topic_index] += phrases[noun_index]

    indices = [*range(topic_count), *roles.products, *roles.unrelated]
    seeds = _match_topics(table, [phrases[index] for index in indices]).astype(np.float32)
    product = normalize_rows(directions[roles.products].sum(axis=0))
    prompts = embed_prompts(encoder, [get_pronoun(language), *labels], language)
    sentiment = normalize_rows((prompts[:, :, 0] - prompts[:, :, 1]).mean(axis=(0, 1)))
    directions = _adapt_directions(directions[indices], seeds, embeddings)
    directions[:topic_count] -= _PRODUCT_REMOVAL * np.outer(np.maximum(directions[:topic_count] @ product, 0), product)
    directions = normalize_rows(directions - np.outer(directions @ sentiment, sentiment))

    terms = table.list_terms()
    term_matrix = table.build_term_matrix({term: index for index, term in enumerate(terms)})
    term_scores = _subtract_competitors(_score_terms(term_matrix, embeddings @ directions.T, seeds), topic_count)
    # A vague name such as `service` moves its prompts less than `keyboard` does, and needs weaker evidence.
    specificities = np.clip(np.linalg.norm(offsets[:topic_count], axis=1) / _TYPICAL_SPECIFICITY, 0.75, 1.25)
    term_scores /= _THRESHOLD * specificities
    term_scores *= _estimate_priors(term_matrix, term_scores, seeds[:, :topic_count])
    for index, [name_terms, *_] in enumerate(phrases[:topic_count]):
        name_score = min(term_scores[terms.index(term), index] if term in terms else 0 for term in name_terms)
        term_scores[:, index] /= max(name_score / _MAX_NAME_TERM_SCORE, 1)
    return Lexicon(terms, term_scores, phrases[:topic_count])


@dataclass
class _NounRoles:
    """What the frequent nouns are to the topics. Those that are not synonyms compete with the topics for terms."""

    synonyms: dict[int, int] = field(default_factory=dict)
    """The index of the topic, by that of the noun."""
    products: list[int] = field(default_factory=list)
    """Such as `laptop`. Without it, a rare name such as `software` would get every clause about the product."""
    unrelated: list[int] = field(default_factory=list)
    """They stand in for the other topics when the user names few."""


def _assign_noun_roles(directions: Array, phrases: Sequence[_Phrases], counts: Array, topic_count: int) -> _NounRoles:
    """The first three arguments list the topics, and then the nouns by decreasing frequency."""
    roles = _NounRoles()
    for index in range(topic_count, len(phrases)):
        if phrases[index] in phrases[:topic_count]:
            continue
        similarities = directions[:topic_count] @ directions[index]
        topic_index = int(similarities.argmax())
        needs_substitute = counts[index] > counts[topic_index] and topic_index not in roles.synonyms.values()
        if similarities.max() >= _SYNONYM_SIMILARITY:
            roles.synonyms[index] = topic_index
        elif len(roles.products) < _PRODUCT_NOUN_COUNT:
            roles.products.append(index)
        elif similarities.max() >= _SUBSTITUTE_SIMILARITY and needs_substitute:
            roles.synonyms[index] = topic_index
        elif similarities.max() < _UNRELATED_SIMILARITY and topic_count + len(roles.unrelated) < _MIN_TOPIC_COUNT:
            roles.unrelated.append(index)
    return roles


def _match_topics(table: ClauseTable, phrases: Sequence[_Phrases]) -> Array:
    """Clauses by topics, true where the clause contains one of the topic's phrases."""
    matches = table.match_phrases([phrase for topic_phrases in phrases for phrase in topic_phrases])
    return np.logical_or.reduceat(matches, np.cumsum([0, *map(len, phrases[:-1])]), axis=1)


def _adapt_directions(directions: Array, seeds: Array, embeddings: Array) -> Array:
    """Moves each direction toward the clauses that contain the name, which show what it means in this corpus."""
    seed_counts = seeds.sum(axis=0)[:, None]
    seed_directions = normalize_rows(seeds.T @ (embeddings - embeddings.mean(axis=0)))
    return normalize_rows(directions + seed_directions * seed_counts / (seed_counts + _DIRECTION_PRIOR_COUNT))


def _score_terms(term_matrix: sparse.csr_array, projections: Array, seeds: Array) -> Array:
    """The mean projection of each term's clauses, from 0 for a typical clause to 1 for one that contains the name."""
    projections = projections - np.median(projections, axis=0)
    weights = np.where(seeds > 0, _SEED_WEIGHT, 1)
    means = (term_matrix.T @ (projections * weights)) / (term_matrix.T @ weights + _TERM_PRIOR_COUNT)
    seed_sums = np.maximum((projections * seeds).sum(axis=0), 0)
    scales = (seed_sums + _SCALE_PRIOR * _SCALE_PRIOR_COUNT) / (seeds.sum(axis=0) + _SCALE_PRIOR_COUNT)
    return np.asarray(means / np.maximum(scales, _SCALE_PRIOR / 2), np.float32)


def _subtract_competitors(term_scores: Array, topic_count: int) -> Array:
    """Penalizes a term by its best other topic, so that `wine` indicates `drinks` and not `food` as well."""
    scores = np.empty((len(term_scores), topic_count), np.float32)
    for index in range(topic_count):
        competitors = np.delete(term_scores, index, axis=1).max(axis=1, initial=_MIN_COMPETITOR_SCORE)
        scores[:, index] = term_scores[:, index] - competitors / 2
    return scores


def _estimate_priors(term_matrix: sparse.csr_array, term_scores: Array, seeds: Array) -> Array:
    """A factor for each topic. Weaker evidence suffices for one that is often mentioned without its name."""
    shares = ((reduce_rows_by_max(term_matrix, term_scores) > 1) & (seeds == 0)).mean(axis=0)
    return np.asarray((shares / _TYPICAL_SHARE + 0.1) ** _SHARE_EXPONENT, np.float32)
