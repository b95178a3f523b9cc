"""Detects generated texts that copy the training reviews."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from training.ngrams import Integers, encode_words, iterate_ngrams

COPY_ORDER = 8  # tokens; two people rarely share an n-gram this long by chance


class NgramSet:
    """The n-grams of one order in some texts."""

    def __init__(self, word_lists: Sequence[Sequence[str]], order: int) -> None:
        self._order = order
        [(hashes, _)] = iterate_ngrams(*encode_words(word_lists), order, order)
        self._hashes = np.sort(np.append(hashes, 0))

    @property
    def repeated_share(self) -> float:
        return int((np.diff(self._hashes) == 0).sum()) / len(self._hashes)

    def count_matches(self, word_lists: Sequence[Sequence[str]]) -> tuple[Integers, Integers]:
        """For each text, how many of its n-grams are in the set, and how many it has."""
        [(hashes, owners)] = iterate_ngrams(*encode_words(word_lists), self._order, self._order)
        is_match = self._hashes[np.searchsorted(self._hashes, hashes) % len(self._hashes)] == hashes
        return np.bincount(owners[is_match], minlength=len(word_lists)), np.bincount(owners, minlength=len(word_lists))


class CopyDetector:
    def __init__(self, training_texts: Sequence[str]) -> None:
        self._texts = set(training_texts)
        self._ngrams = NgramSet([text.split() for text in training_texts], COPY_ORDER)
        # Where most reviews consist of the same stock sentences, sharing them proves nothing.
        self._is_formulaic = self._ngrams.repeated_share > 0.5

    def detect_copies(self, texts: Sequence[str]) -> NDArray[np.bool_]:
        """Whether each text is a training review, or has most of its long n-grams in the training reviews."""
        matches, totals = self._ngrams.count_matches([text.split() for text in texts])
        is_verbatim = np.array([text in self._texts for text in texts], dtype=bool)
        return is_verbatim | ((2 * matches > totals) & (not self._is_formulaic))

    def compute_copy_percentage(self, texts: Sequence[str]) -> float:
        return round(100 * float(self.detect_copies(texts).mean()), 4)
