"""Proposes topics: the nouns about which reviewers most often state an opinion."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from training.polarity import NEGATIVE
from training.topics.clauses import split_clauses
from training.topics.encoder import Encoder, normalize_rows
from training.topics.nouns import is_generic_noun, is_main_complaint
from training.topics.prompts import compute_name_offsets
from training.topics.sample import Sample
from training.topics.sentiment import fit_sentiment_model
from training.topics.terms import Word, analyze_word, split_words
from turkish.casing import lower
from turkish.letters import fold_text

DISCOVERY_CHARACTER_COUNT = 1_500_000  # of the sample; only a few hundred words of it reach the encoder

_ADJECTIVE_COUNT = 300
_OPINION_SCORE = 0.5
_MIN_REVIEW_COUNT = 3
_CANDIDATES_PER_TOPIC = 4
_MENTION_WEIGHT = 0.05
_DUPLICATE_SIMILARITY = 0.8
_MAX_DEMONSTRATIVE_SHARE = 0.12
_PRODUCT_DOMINANCE = 2.5
_MIN_SHARED_PREFIX_LENGTH = 5
_MAX_CAPITALIZED_SHARE = 0.5
_COMPOUND_SHARE = 0.45
_DEMONSTRATIVES = frozenset(("this", "these", "bu"))
_ENGLISH_COPULAS = frozenset(("is", "are", "was", "were", "isn't", "aren't", "wasn't", "weren't"))
_MAX_PREDICATE_DISTANCE = 3


@dataclass
class _Candidate:
    review_count: int = 0
    negative_review_count: int = 0
    opinion_count: int = 0
    occurrence_count: int = 0
    capitalized_count: int = 0
    demonstrative_count: int = 0
    forms: Counter[str] = field(default_factory=Counter)
    compounds: Counter[str] = field(default_factory=Counter)


_Clause = list[tuple[str, Word]]  # each word as written, and its analysis


def propose_topics(sample: Sample, language: str, encoder: Encoder, topic_count: int) -> list[str]:
    """At most `topic_count` names, best first."""
    reviews = [[_analyze_clause(clause, language) for clause in split_clauses(text)] for text in sample.texts]
    opinion_terms = _find_opinion_terms(reviews, language, encoder)
    candidates = _count_candidates(reviews, sample.polarities, opinion_terms, language)
    dominant_term = _find_dominant_term(candidates)
    eligible = [
        candidate for term, candidate in candidates.items() if term != dominant_term and _is_eligible(term, candidate)
    ]
    negative_count = sample.polarities.count(NEGATIVE)
    ranking = sorted(eligible, key=_score_candidate, reverse=True)
    is_complaint_by_name = {}
    for rank, candidate in enumerate(ranking):
        # "Too many ads" has no adjective, but names a topic.
        negative_mentions = candidate.negative_review_count
        other_mentions = candidate.review_count - negative_mentions
        is_complaint = is_main_complaint(
            negative_mentions, negative_count, other_mentions, len(reviews) - negative_count
        )
        if is_complaint or rank < _CANDIDATES_PER_TOPIC * topic_count:
            is_complaint_by_name[_choose_name(candidate)] = is_complaint
    names = _remove_duplicates(list(is_complaint_by_name), language, encoder)
    return sorted(names, key=lambda name: not is_complaint_by_name[name])[:topic_count]


def _analyze_clause(clause: str, language: str) -> _Clause:
    return [(word, analyze_word(word, language)) for word in split_words(clause)]


def _find_opinion_terms(reviews: list[list[_Clause]], language: str, encoder: Encoder) -> set[str]:
    """The frequent adjectives that are clearly positive or negative."""
    words = Counter(word for review in reviews for clause in review for _, word in clause if word.is_adjective)
    adjectives = [word for word, _ in words.most_common(_ADJECTIVE_COUNT)]
    scores = fit_sentiment_model(encoder, [], language).score_texts(encoder, [word.lemma for word in adjectives])
    return {word.term for word, score in zip(adjectives, scores, strict=True) if abs(score) > _OPINION_SCORE}


def _count_candidates(
    reviews: list[list[_Clause]], polarities: Sequence[int], opinion_terms: set[str], language: str
) -> dict[str, _Candidate]:
    candidates: dict[str, _Candidate] = defaultdict(_Candidate)
    for review, polarity in zip(reviews, polarities, strict=True):
        has_opinion: dict[str, bool] = defaultdict(bool)
        for clause in review:
            for index, (_, word) in enumerate(clause):
                if word.is_noun and word.term not in opinion_terms:
                    _count_occurrence(candidates[word.term], clause, index, opinion_terms, language)
                    has_opinion[word.term] |= _is_opinion_subject(clause, index, opinion_terms, language)
        for term, is_subject in has_opinion.items():
            candidates[term].review_count += 1
            candidates[term].negative_review_count += polarity == NEGATIVE
            candidates[term].opinion_count += is_subject
    return candidates


def _count_occurrence(
    candidate: _Candidate, clause: _Clause, index: int, opinion_terms: set[str], language: str
) -> None:
    form, word = clause[index]
    candidate.occurrence_count += 1
    candidate.forms[word.lemma if language == "tr" else form.lower()] += 1
    if index:
        previous_form, previous_word = clause[index - 1]
        candidate.capitalized_count += form.istitle()
        candidate.demonstrative_count += previous_form.lower() in _DEMONSTRATIVES
        is_modifier = (previous_word.is_noun or previous_word.is_adjective) and previous_word.term not in opinion_terms
        if is_modifier and fold_text(previous_form) == previous_word.term:  # not inflected, as in "filmin müziği"
            compound = f"{previous_form} {form}"
            candidate.compounds[lower(compound) if language == "tr" else compound.lower()] += 1


def _is_opinion_subject(clause: _Clause, index: int, opinion_terms: set[str], language: str) -> bool:
    """True for "the sound is very good" and "müzikleri çok iyi". "A good" precedes products as well as aspects."""
    form, _ = clause[index]
    following = clause[index + 1 : index + 1 + _MAX_PREDICATE_DISTANCE + (language == "en")]
    if language == "en" and not (following and following[0][0].lower() in _ENGLISH_COPULAS):
        return False
    if language == "tr" and not _is_turkish_subject(lower(form)):
        return False
    for _, next_word in following:
        if next_word.term in opinion_terms:
            return True
        if next_word.is_noun and not is_generic_noun(next_word.term):
            return False
    return False


def _is_turkish_subject(form: str) -> bool:
    """A subject has no case suffix. The accusative often looks like the possessive, so it is allowed."""
    from turkish.morphology.analyser import load_analyser

    [analysis] = load_analyser().analyze([form])
    return not {"Dat", "Loc", "Abl", "Gen", "Ins"}.intersection(analysis.reading.tags)


def _find_dominant_term(candidates: dict[str, _Candidate]) -> str | None:
    """A noun that is far more frequent than any other, as `film` is, names the product and not an aspect of it."""
    counts = Counter(
        {term: candidate.occurrence_count for term, candidate in candidates.items() if not is_generic_noun(term)}
    )
    match counts.most_common(2):
        case [(term, count), (_, next_count)] if count > _PRODUCT_DOMINANCE * next_count:
            return term
    return None


def _is_eligible(term: str, candidate: _Candidate) -> bool:
    is_proper_noun = candidate.capitalized_count > _MAX_CAPITALIZED_SHARE * candidate.occurrence_count
    is_product = candidate.demonstrative_count > _MAX_DEMONSTRATIVE_SHARE * candidate.occurrence_count  # "this film"
    is_product |= term[-1].isdigit()  # a model number, such as SM58
    is_generic = is_generic_noun(term)
    return candidate.review_count >= _MIN_REVIEW_COUNT and not (is_proper_noun or is_product or is_generic)


def _score_candidate(candidate: _Candidate) -> float:
    opinion_rate = (candidate.opinion_count + 0.1) / (candidate.review_count + 5)
    return (candidate.opinion_count + _MENTION_WEIGHT * candidate.review_count) * math.sqrt(opinion_rate)


def _choose_name(candidate: _Candidate) -> str:
    """The most frequent form, or the compound in which it usually occurs, such as `battery life`."""
    for compound, count in candidate.compounds.most_common(1):
        if count > _COMPOUND_SHARE * candidate.occurrence_count and count >= 2 * _MIN_REVIEW_COUNT:
            return compound
    return candidate.forms.most_common(1)[0][0]


def _remove_duplicates(names: list[str], language: str, encoder: Encoder) -> list[str]:
    """Drops a name that is a near synonym of an earlier one, or shares its stem as `oyuncu` and `oyunculuk` do."""
    if not names:
        return []
    directions = normalize_rows(compute_name_offsets(encoder, names, language))
    kept_indices: list[int] = []
    for index, direction in enumerate(directions):
        is_synonym = np.max(directions[kept_indices] @ direction, initial=0) >= _DUPLICATE_SIMILARITY
        if not is_synonym and not any(_is_derived(names[index], names[kept_index]) for kept_index in kept_indices):
            kept_indices.append(index)
    return [names[index] for index in kept_indices]


def _is_derived(first_name: str, second_name: str) -> bool:
    shorter, longer = sorted((first_name, second_name), key=len)
    return shorter in longer.split() or (len(shorter) >= _MIN_SHARED_PREFIX_LENGTH and longer.startswith(shorter))
