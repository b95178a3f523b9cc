"""Quotes each item's main complaints, which are often only in sentences too short to be scored: "Too many ads!"."""

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.recommendation.text.sentences import ScoredSentence
from training.recommendation.text.terms import TermIndex
from training.topics.clauses import split_sentences
from training.topics.nouns import MIN_COMPLAINT_COUNT, is_generic_noun, is_main_complaint
from training.topics.terms import analyze_word, split_words
from turkish.casing import lower

_MAX_COMPLAINTS = 2
_IDEAL_LENGTH = 70
_MAX_LENGTH = 190


class ComplaintCollector:
    """Group `2 * item` has an item's positive reviews, and the next its negative ones."""

    def __init__(self, term_index: TermIndex, mentions: sparse.csr_array, group_sizes: Array, language: str) -> None:
        self._term_index = term_index
        self._to_lowercase = lower if language == "tr" else str.lower
        self._best: dict[int, dict[int, ScoredSentence | None]] = {}
        for group in np.flatnonzero(group_sizes[1::2] >= MIN_COMPLAINT_COUNT) * 2 + 1:
            positive_counts, negative_counts = mentions[[group - 1, group]].toarray()
            term_ids = [
                int(term_id)
                for term_id in np.flatnonzero(negative_counts >= MIN_COMPLAINT_COUNT)
                if is_main_complaint(
                    negative_counts[term_id], group_sizes[group], positive_counts[term_id], group_sizes[group - 1]
                )
                and not is_generic_noun(analyze_word(term_index.terms[term_id], language).lemma)
            ]
            # Without positive reviews to compare with, every frequent noun would be a complaint.
            if group_sizes[group - 1] >= MIN_COMPLAINT_COUNT:
                term_ids.sort(key=lambda term_id: -negative_counts[term_id])
                self._best[int(group)] = dict.fromkeys(term_ids[:_MAX_COMPLAINTS])

    def add_review(self, group: int, review_index: int, text: str) -> None:
        best_by_term = self._best.get(group)
        if not best_by_term:
            return
        for sentence in split_sentences(text):
            words = split_words(self._to_lowercase(sentence)) if len(sentence) <= _MAX_LENGTH else []
            for term_id in best_by_term.keys() & map(self._term_index.term_ids_by_word.get, words):
                candidate = ScoredSentence(-abs(len(sentence) - _IDEAL_LENGTH), sentence, review_index, term_id)
                best_by_term[term_id] = max(best_by_term[term_id] or candidate, candidate)

    def list_groups(self) -> list[int]:
        return list(self._best)

    def list_quotes(self, group: int) -> list[ScoredSentence]:
        """The most frequent complaint first."""
        return list(filter(None, self._best.get(group, {}).values()))
