"""Counts the stems and word n-grams of the training reviews, by the polarity of their rating."""

import torch
from torch import Tensor

from training.generation.data.copy_detection import COPY_ORDER
from training.generation.data.item_words import ItemWords
from training.generation.data.spans import count_keys, group_keys
from training.generation.data.vocabulary import EOS
from training.generation.data.word_ngrams import WordHasher

MAX_ORDER = 4
_POLARITY_COUNT = 3
_OPENER_PRIOR_COUNT = 5


class PolarityCounts:
    """Counts hashes in the negative, the neutral and the positive reviews."""

    def __init__(self, hashes: Tensor, polarities: Tensor) -> None:
        self._keys, indices, _ = group_keys(hashes)
        counts = torch.bincount(indices * _POLARITY_COUNT + polarities + 1, minlength=len(self._keys) * _POLARITY_COUNT)
        self._counts = counts.view(-1, _POLARITY_COUNT).int()

    def look_up(self, hashes: Tensor) -> Tensor:
        """The three counts of each hash, in a new last dimension."""
        indices = torch.searchsorted(self._keys, hashes.contiguous()).clamp(max=len(self._keys) - 1)
        return self._counts[indices] * (self._keys[indices] == hashes)[..., None]


class WordStatistics:
    def __init__(self, hasher: WordHasher, tokens: Tensor, items: Tensor, polarities: Tensor) -> None:
        """`tokens` holds the reviews end to end, each with its `EOS`. `items` and `polarities` are by review."""
        self.hasher = hasher
        words = self.hasher.hash_words(tokens[None])
        owners = (tokens == EOS).roll(1).cumsum(0)[words.is_last[0]] - 1
        polarities = polarities[owners]
        self.item_words = ItemWords(words.hashes[words.is_last], owners, items)
        self.word_count = len(polarities)
        self.polarity_shares = torch.bincount(polarities + 1, minlength=_POLARITY_COUNT) / self.word_count
        self.stems = PolarityCounts(words.stems[words.is_last], polarities)
        self.opener_dependences = _measure_opener_dependences(hasher, tokens)
        """By token."""
        ngrams = words.hash_ngrams(COPY_ORDER, len(tokens))
        self.ngrams = [PolarityCounts(hashes[words.is_last], polarities) for hashes in ngrams[:MAX_ORDER]]
        """By order, from 1."""
        long_ngrams, counts = count_keys(ngrams[-1][words.is_last])
        # The sentinel is above every key, so a search never ends past the last entry.
        self._unique_long_ngrams = torch.cat([long_ngrams[counts == 1], tokens.new_full((1,), 2**63 - 1)])

    def mark_copies(self, hashes: Tensor) -> Tensor:
        """Whether each n-gram of `COPY_ORDER` occurs exactly once. One that occurs more often is a stock phrase."""
        return self._unique_long_ngrams[torch.searchsorted(self._unique_long_ngrams, hashes)] == hashes


def _measure_opener_dependences(hasher: WordHasher, tokens: Tensor) -> Tensor:
    """The log-ratio by which a token opens later sentences more often than first ones, as "but" and "because" do."""
    openers = tokens[hasher.mark_boundaries(tokens).roll(1)]
    opener_counts = torch.bincount(openers, minlength=hasher.vocabulary_size)
    first_counts = torch.bincount(tokens[(tokens == EOS).roll(1)], minlength=hasher.vocabulary_size)
    expected_counts = opener_counts * first_counts.sum() / opener_counts.sum()
    return ((expected_counts + _OPENER_PRIOR_COUNT) / (first_counts + _OPENER_PRIOR_COUNT)).log().clamp(min=0)
