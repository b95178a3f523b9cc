"""Splits a review into sentences, and scores each as a self-contained quote that explains the review's polarity."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.polarity import NEGATIVE, POSITIVE
from training.recommendation.text.tagging import ADJECTIVE, UNKNOWN
from training.recommendation.text.terms import TermIndex
from turkish.casing import lower

_MAX_TEXT_LENGTH = 4000
_MIN_SENTENCE_LENGTH = 45
_MAX_SENTENCE_LENGTH = 190
_MIN_WORD_COUNT = 6
_MIN_SENTIMENT = 0.25
_MIN_SCORE = 0.6
_PRIOR_COUNT = 30  # pseudo-occurrences that shrink a term's log-odds toward 0
_BOUNDARY_PATTERN = re.compile(
    r"(?<![A-Z]\.)(?<!\b[MD][rs]\.)(?<=[^\d\s][.!?])\s+|\n+|(?<=[a-zçğıöşü]{2}[.!?])(?=[A-ZÇĞİÖŞÜ])"
)
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
_UNQUOTABLE_PATTERN = re.compile(
    r"""[<>*()\[\]"“”?;:/=_#]|\.\.|!!|[.!,][^\W\d]| [,.!]|  |\b[A-ZÇĞİÖŞÜ]{4}|(?i:spoil)"""
)
# A sentence that starts with one of these depends on the previous sentence.
_ANAPHORIC_WORDS = {
    *("and", "but", "also", "however", "so", "yet", "or", "he", "she", "they", "his", "her", "their", "that"),
    *("these", "those", "which", "because", "then", "plus", "still", "even", "both", "otherwise", "instead"),
    *("anyway", "besides", "not"),
    *("ama", "ancak", "fakat", "ve", "ayrıca", "çünkü", "yani", "lakin", "ki", "hatta", "zaten", "yine", "buna"),
    *("bunun", "onun", "o", "onlar", "bunlar", "oysa", "zira", "neyse", "hele"),
}
_CONTRAST_WORDS = {
    *("but", "although", "though", "however", "except", "despite", "if", "than", "unlike"),
    *("ama", "ancak", "fakat", "rağmen", "lakin", "dışında", "değil", "oysa"),
}
# These make a sentence about its author or about the reviews, rather than about the item.
_PERSONAL_WORDS = {
    *("i", "my", "me", "we", "our"),
    *("ben", "benim", "bana", "arkadaşlar", "yorum", "yorumlara", "yorumları", "puan", "puanım"),
}


class ScoredSentence(NamedTuple):
    score: float
    text: str
    review_index: int
    aspect_id: int


def split_quotable_sentences(text: str) -> list[str]:
    """Returns the sentences of `text` that have a suitable length, plain punctuation and no spoiler warning."""
    sentences = (sentence.strip() for sentence in _BOUNDARY_PATTERN.split(text[:_MAX_TEXT_LENGTH]))
    return [
        sentence
        for sentence in sentences
        if _MIN_SENTENCE_LENGTH <= len(sentence) <= _MAX_SENTENCE_LENGTH
        and sentence[0].isalpha()
        and not _UNQUOTABLE_PATTERN.search(sentence)
    ]


def _compute_log_odds_ratios(counts: sparse.csr_array, polarities: Array) -> list[float]:
    """For each term, the smoothed log of how much more likely it is in a positive review than in a negative one."""
    positive_counts = (polarities == POSITIVE).astype(np.float32) @ counts
    negative_counts = (polarities == NEGATIVE).astype(np.float32) @ counts
    positive_share = positive_counts.sum() / max(positive_counts.sum() + negative_counts.sum(), 1)
    negative_share = 1 - positive_share
    smoothed_positive = positive_counts + _PRIOR_COUNT * positive_share + 1e-9
    smoothed_negative = negative_counts + _PRIOR_COUNT * negative_share + 1e-9
    ratios = smoothed_positive * (negative_share + 1e-9) / smoothed_negative / (positive_share + 1e-9)
    log_ratios: list[float] = np.log(ratios).tolist()
    return log_ratios


class SentenceScorer:
    """`polarities` has an element for each row of `term_index.counts`."""

    def __init__(self, term_index: TermIndex, polarities: Array, language: str) -> None:
        self._term_index = term_index
        self._polarities = polarities
        self._to_lowercase = lower if language == "tr" else str.lower
        log_odds_ratios = _compute_log_odds_ratios(term_index.counts, polarities)
        self._sentiments = [
            ratio * (1 if tag == ADJECTIVE else 0.6)
            for ratio, tag in zip(log_odds_ratios, term_index.tags.tolist(), strict=True)
        ]
        document_frequencies = np.bincount(term_index.counts.indices, minlength=len(term_index.terms))
        self._review_shares = (document_frequencies / len(polarities)).tolist()

    def score_sentence(self, sentence: str, review_index: int, mentions: Mapping[int, float]) -> ScoredSentence | None:
        """Returns None if `sentence` is unsuitable as a quote.

        `mentions` maps a noun's term id to the number of reviews of the same item and polarity that contain it.
        """
        words = _WORD_PATTERN.findall(self._to_lowercase(sentence))
        if len(words) < _MIN_WORD_COUNT or words[0] in _ANAPHORIC_WORDS:
            return None
        term_ids_by_word = self._term_index.term_ids_by_word
        term_ids = {term_ids_by_word[word] for word in words if word in term_ids_by_word}
        aspects = [
            (self._score_aspect(term_id, mentions[term_id]), term_id)
            for term_id in term_ids
            if mentions.get(term_id) and len(self._term_index.terms[term_id]) > 2
        ]
        polarity = int(self._polarities[review_index])
        sentiments = sorted(polarity * self._sentiments[term_id] for term_id in term_ids)
        if not aspects or sentiments[-1] < _MIN_SENTIMENT:
            return None

        aspect_score, aspect_id = max(aspects)
        agreement = sum(min(sentiment, 1.2) for sentiment in sentiments[-3:])
        disagreement = -sum(sentiment for sentiment in sentiments if sentiment < -0.15)
        score = agreement - 2 * disagreement
        score += 0.35 * aspect_score + 0.004 * min(len(sentence), 120) - 0.7 * sentence[0].islower()
        score -= 1.2 * len(_CONTRAST_WORDS.intersection(words)) + 0.5 * len(_PERSONAL_WORDS.intersection(words))
        if score > _MIN_SCORE:  # tagging rare words is slow, and can only lower the score
            rare_words = (word for word in words if word not in term_ids_by_word)
            score -= 0.6 * sum(self._term_index.tag_word(word).tag == UNKNOWN for word in rare_words)
        return ScoredSentence(score, sentence, review_index, aspect_id) if score > _MIN_SCORE else None

    def _score_aspect(self, term_id: int, mention_count: float) -> float:
        """Discounts nouns that are in over a tenth of all reviews, such as "film"."""
        score: float = math.log1p(mention_count - 1) * min(1, 0.1 / self._review_shares[term_id])
        return score
