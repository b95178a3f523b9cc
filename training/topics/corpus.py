"""The clauses of a batch of texts, and the terms of each clause."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.topics.clauses import split_clauses
from training.topics.terms import Word, analyze_text


@dataclass(frozen=True)
class ClauseTable:
    clauses: list[str]
    words: list[list[Word]]
    offsets: Array
    """The clauses of text `i` are `offsets[i]:offsets[i + 1]`. A text without words has none."""

    @classmethod
    def from_texts(cls, texts: Sequence[str], language: str) -> Self:
        clauses_by_text = list(map(split_clauses, texts))
        clauses = [clause for text_clauses in clauses_by_text for clause in text_clauses]
        offsets = np.cumsum([0, *map(len, clauses_by_text)])
        return cls(clauses, [analyze_text(clause, language) for clause in clauses], offsets)

    def list_terms(self) -> list[str]:
        return list(dict.fromkeys(word.term for words in self.words for word in words))

    def build_term_matrix(self, term_indices: Mapping[str, int]) -> sparse.csr_array:
        """Clauses by terms, with 1 where the clause contains the term. Other terms are ignored."""
        return _build_matrix(([word.term for word in words] for words in self.words), term_indices)

    def build_text_matrix(self) -> sparse.csr_array:
        """Texts by clauses, with 1 where the text contains the clause."""
        clause_count = len(self.clauses)
        parts = (np.ones(clause_count, np.float32), np.arange(clause_count), self.offsets)
        return sparse.csr_array(parts, shape=(len(self.offsets) - 1, clause_count))

    def match_phrases(self, phrases: Sequence[Sequence[str]]) -> Array:
        """Clauses by phrases, true where the clause contains all the terms of the phrase, which is not empty."""
        term_indices = {term: index for index, term in enumerate({term for phrase in phrases for term in phrase})}
        terms = ([term for word in words for term in (word.term, *word.alternative_terms)] for words in self.words)
        has_term = _build_matrix(terms, term_indices).toarray() > 0
        matches = np.zeros((len(self.clauses), len(phrases)), bool)
        for index, phrase in enumerate(phrases):
            matches[:, index] = has_term[:, [term_indices[term] for term in phrase]].all(axis=1)
        return matches


def _build_matrix(terms_by_clause: Iterable[list[str]], term_indices: Mapping[str, int]) -> sparse.csr_array:
    rows = [sorted({term_indices[term] for term in terms if term in term_indices}) for terms in terms_by_clause]
    indices = np.array([index for row in rows for index in row], np.int64)
    row_offsets = np.cumsum([0, *map(len, rows)])
    values = np.ones(len(indices), np.float32)
    return sparse.csr_array((values, indices, row_offsets), shape=(len(rows), len(term_indices)))


def reduce_rows_by_max(term_matrix: sparse.csr_array, term_scores: Array) -> Array:
    """For each row of `term_matrix`, the highest scores among its terms, and at least 0."""
    scores = np.zeros((term_matrix.shape[0], term_scores.shape[1]), np.float32)
    is_nonempty = np.diff(term_matrix.indptr) > 0
    if is_nonempty.any():
        scores[is_nonempty] = np.maximum.reduceat(
            term_scores[term_matrix.indices], term_matrix.indptr[:-1][is_nonempty]
        )
    return np.maximum(scores, 0)
