"""Sparse counts of word and character n-grams, and their TF-IDF weighting. A term is the hash of an n-gram."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.ngrams import HASH_MULTIPLIER, iterate_ngrams

_CHARACTER_ORDERS = (3, 4, 5)
_MAX_WORD_LENGTH = 30  # later characters yield no character n-grams


@dataclass(frozen=True)
class TermOccurrences:
    """The row index and the hash of each occurrence of a term."""

    rows: Array
    hashes: Array
    row_count: int

    def build_vocabulary(self, min_count: int = 2, max_size: int | None = None) -> Array:
        """Returns the sorted hashes of the most frequent terms. `min_count` is lowered if no term reaches it."""
        hashes, counts = np.unique(self.hashes, return_counts=True)
        indices = np.flatnonzero(counts >= min(min_count, int(counts.max(initial=0))))
        if max_size:
            by_frequency = np.argsort(-counts[indices], kind="stable")
            indices = np.sort(indices[by_frequency[:max_size]])
        vocabulary: Array = hashes[indices]
        return vocabulary

    def count_terms(self, vocabulary: Array) -> sparse.csr_array:
        """Returns a matrix of rows by the terms of `vocabulary`."""
        if len(self.hashes) * 20 < len(vocabulary):
            columns = np.searchsorted(vocabulary, self.hashes) % len(vocabulary)
            columns[vocabulary[columns] != self.hashes] = -1
        else:
            import pyarrow as pa  # for many occurrences, building a hash table is faster than binary search
            import pyarrow.compute as pc

            columns = pc.index_in(pa.array(self.hashes), pa.array(vocabulary)).fill_null(-1).to_numpy()
        is_known = columns >= 0
        ones = np.ones(int(is_known.sum()), np.float32)
        coordinates = self.rows[is_known], columns[is_known].astype(np.int32)
        return sparse.csr_array((ones, coordinates), shape=(self.row_count, len(vocabulary)))


def _hash_strings(strings: Sequence[str]) -> Array:
    return np.fromiter((zlib.crc32(string.encode(errors="replace")) for string in strings), np.uint64, len(strings))


def _extend_term_hash(hashes: Array, word_hashes: Array, prefix_length: int) -> Array:
    """Runs store their vocabularies as these hashes, so this formula is part of the run format."""
    extended_hashes: Array = (hashes + np.uint64(prefix_length)) * np.uint64(HASH_MULTIPLIER) + word_hashes
    return extended_hashes


class TermExtractor:
    """Extracts n-grams from texts whose tokens are separated by spaces."""

    def __init__(self, texts: Sequence[str]) -> None:
        ids_by_word: dict[str, int] = {}
        encoded_texts = [[ids_by_word.setdefault(word, len(ids_by_word)) for word in text.split()] for text in texts]
        self.distinct_words = list(ids_by_word)
        self.lengths = np.array([len(ids) for ids in encoded_texts], dtype=np.int64)
        self._word_ids = np.fromiter(chain.from_iterable(encoded_texts), np.int32, int(self.lengths.sum()))
        self._rows = np.repeat(np.arange(len(texts), dtype=np.int32), self.lengths)
        self._hashes = _hash_strings(self.distinct_words)[self._word_ids]

    def extract_word_ngrams(self, max_order: int, *, suffix_length: int | None = None) -> TermOccurrences:
        """With `suffix_length`, only that many words at the end of each text are read."""
        rows = self._rows
        hashes = self._hashes
        if suffix_length:
            is_in_suffix = np.cumsum(self.lengths)[rows] - np.arange(len(rows)) <= suffix_length
            rows = rows[is_in_suffix]
            hashes = hashes[is_in_suffix]
        ngrams = iterate_ngrams(hashes, rows, max_order, hash_step=_extend_term_hash)
        ngram_hashes, ngram_rows = map(np.concatenate, zip(*ngrams, strict=True))
        return TermOccurrences(ngram_rows, ngram_hashes, len(self.lengths))

    def extract_character_ngrams(self) -> TermOccurrences:
        """The result has a row for each of `distinct_words`, not for each text."""
        padded_words = [f" {word[:_MAX_WORD_LENGTH]} " for word in self.distinct_words]
        ngrams_by_word = [
            [word[start : start + order] for order in _CHARACTER_ORDERS for start in range(len(word) - order + 1)]
            for word in padded_words
        ]
        ngram_counts = np.array([len(ngrams) for ngrams in ngrams_by_word], dtype=int)
        rows = np.repeat(np.arange(len(padded_words), dtype=np.int32), ngram_counts)
        return TermOccurrences(rows, _hash_strings(list(chain.from_iterable(ngrams_by_word))), len(padded_words))

    def count_words(self) -> sparse.csr_array:
        """Returns a matrix of texts by `distinct_words`."""
        ones = np.ones(len(self._word_ids), np.float32)
        shape = len(self.lengths), len(self.distinct_words)
        return sparse.csr_array((ones, (self._rows, self._word_ids)), shape=shape)


def extract_unigrams(texts: Sequence[str]) -> TermOccurrences:
    return TermExtractor(texts).extract_word_ngrams(1)


def compute_document_frequencies(counts: sparse.csr_array) -> Array:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def compute_idf(counts: sparse.csr_array) -> Array:
    idf: Array = np.log((1 + counts.shape[0]) / (1 + compute_document_frequencies(counts))) + 1
    return idf.astype(np.float32)


def apply_term_weights(counts: sparse.csr_array, weights: Array, *, binary: bool = False) -> sparse.csr_array:
    """Multiplies sublinear term frequencies, or with `binary` ones, by `weights`, and L2-normalizes each row."""
    values = weights[counts.indices] * (1 if binary else 1 + np.log(counts.data))
    matrix = sparse.csr_array((values * values, counts.indices, counts.indptr), shape=counts.shape)
    norms = np.sqrt(matrix.sum(axis=1)) + 1e-6
    matrix.data = values / np.repeat(norms, np.diff(counts.indptr)).astype(np.float32)
    return matrix
