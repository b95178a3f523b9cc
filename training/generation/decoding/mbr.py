"""Minimum Bayes risk: scores a text by its expected overlap with the unseen review.

Overlap is counted in word n-grams, as in BLEU, and in character n-grams, as in chrF. All of it is tensor operations.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from training.generation.data.spans import count_keys, expand_spans
from training.generation.data.vocabulary import SPECIALS
from training.ngrams import encode_characters, extend_hash, iterate_ngrams, truncate_hash

# Index 0 is for character n-grams, without which "bir film ." outscores any informative word. The others are by word
# n-gram order: longer ones match more rarely, and BLEU multiplies the four precisions.
_FEATURE_WEIGHTS = (1.0, 1.0, 3.0, 8.0, 16.0)
_CHARACTER_ORDER = 5

# A key is the index of a text or a group, the feature's index in `_FEATURE_WEIGHTS`, and the hash of the n-gram.
_HASH_BITS = 37
_FEATURE_BITS = _HASH_BITS + 3
_SPACE = ord(" ")


class Features(NamedTuple):
    keys: Tensor
    owners: Tensor
    """The index of each key's text."""
    text_count: int


class OverlapTable(NamedTuple):
    """The expected gain of each feature against a text of each group of references."""

    keys: Tensor
    """Sorted."""
    gains: Tensor


class FeatureExtractor:
    """Spells out token ids on their device."""

    def __init__(self, pieces: Sequence[str], device: torch.device) -> None:
        spellings = [""] * len(SPECIALS) + list(pieces[len(SPECIALS) :])
        self._code_points = torch.from_numpy(encode_characters(spellings)[0]).to(device)
        self._lengths = torch.tensor(list(map(len, spellings)), device=device)
        self._starts = self._lengths.cumsum(0) - self._lengths

    def extract(self, tokens: Tensor, owners: Tensor, text_count: int) -> Features:
        """`tokens` holds texts end to end, and `owners` the index of each token's text."""
        token_indices, offsets = expand_spans(self._starts[tokens], self._lengths[tokens])
        return _extract_features(self._code_points[offsets], owners[token_indices], text_count)

    def extract_padded(self, tokens: Tensor) -> Features:
        owners = torch.arange(len(tokens), device=tokens.device).repeat_interleave(tokens.shape[1])
        return self.extract(tokens.flatten(), owners, len(tokens))


def extract_text_features(texts: Sequence[str], *, with_characters: bool = True) -> Features:
    code_points, owners = map(torch.from_numpy, encode_characters(texts))
    features = _extract_features(code_points, owners, len(texts))
    is_kept = (features.keys >> _HASH_BITS > 0) | with_characters
    return Features(features.keys[is_kept], features.owners[is_kept], len(texts))


def _extract_features(code_points: Tensor, owners: Tensor, text_count: int) -> Features:
    is_letter = code_points != _SPACE
    follows_boundary = ~is_letter.roll(1) | (owners != owners.roll(1))
    follows_boundary[:1].fill_(True)
    letter_indices = is_letter.nonzero()[:, 0]
    letters, letter_owners, is_word_start = (part[letter_indices] for part in (code_points, owners, follows_boundary))
    word_starts = is_word_start.nonzero()[:, 0]
    word_indices = is_word_start.cumsum(0) - 1
    positions = torch.arange(len(letters), device=letters.device) - word_starts[word_indices]
    letter_hashes = extend_hash(extend_hash(extend_hash(letters * 0, letters), positions), 0)
    words = torch.zeros_like(word_starts).index_add_(0, word_indices, letter_hashes)

    ngrams = [
        *iterate_ngrams(letters, letter_owners, _CHARACTER_ORDER, _CHARACTER_ORDER),
        *iterate_ngrams(words, letter_owners[word_starts], len(_FEATURE_WEIGHTS) - 1),
    ]
    keys = [
        text_indices << _FEATURE_BITS | kind << _HASH_BITS | truncate_hash(hashes, _HASH_BITS - 1)
        for kind, (hashes, text_indices) in enumerate(ngrams)
    ]
    # An n-gram's repeats get consecutive keys. That turns clipped matching into counting, so repetition gains little.
    numbered_keys = expand_spans(*count_keys(torch.cat(keys)))[1]
    return Features(numbered_keys & (2**_FEATURE_BITS - 1), numbered_keys >> _FEATURE_BITS, text_count)


def build_overlap_table(references: Features, groups: Tensor, prior_count: float = 0) -> OverlapTable:
    """`groups` has each reference's group. `prior_count` empty references join each group, to discount a small one.

    A feature's first occurrence doesn't count: few that occur once occur again, and it may be the scored text itself.
    """
    keys, counts = count_keys(groups[references.owners] << _FEATURE_BITS | references.keys)
    keys, counts = keys[counts > 1], counts[counts > 1]
    weights = torch.tensor(_FEATURE_WEIGHTS, device=keys.device)[(keys >> _HASH_BITS) & 7]
    group_sizes = torch.bincount(groups)[keys >> _FEATURE_BITS]
    return OverlapTable(keys, weights * (counts - 1) / (group_sizes + prior_count))


def compute_gains(texts: Features, groups: Tensor, table: OverlapTable) -> Tensor:
    """Each text's expected overlap with a reference of its group."""
    if not len(table.keys):
        return torch.zeros(texts.text_count, device=groups.device)
    keys = groups[texts.owners] << _FEATURE_BITS | texts.keys
    indices = torch.searchsorted(table.keys, keys).clamp(max=len(table.keys) - 1)
    gains = table.gains[indices] * (table.keys[indices] == keys)
    return gains.new_zeros(texts.text_count).index_add_(0, texts.owners, gains)
