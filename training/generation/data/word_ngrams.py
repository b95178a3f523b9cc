"""Hashes the words and word n-grams of texts that are tensors of subwords."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from training.generation.data.vocabulary import BOS, EOS, SPECIALS, is_sentence_end
from training.ngrams import extend_hash

# A word's stem is the first five letters of its first subword. If that has under four, the stem is the whole word.
_STEM_LETTERS = 5
_MIN_STEM_LETTERS = 4


def mark_word_starts(pieces: Sequence[str]) -> Tensor:
    """The special tokens count as whole words."""
    return torch.tensor([index < len(SPECIALS) or piece[:1] == " " for index, piece in enumerate(pieces)])


class Words(NamedTuple):
    """Each tensor has an entry per token. At a word's last token, the entry describes that word."""

    is_last: Tensor
    starts: Tensor
    """The position of the word's first token."""
    hashes: Tensor
    stems: Tensor
    """0 for numbers and punctuation."""

    def hash_ngrams(self, max_order: int, length: int) -> list[Tensor]:
        """For each order from 1, the n-grams that end at each of the last `length` tokens."""
        ngrams = [self.hashes[:, -length:]]
        starts = self.starts[:, -length:]
        for _ in range(max_order - 1):
            previous_ends = (starts - 1).clamp(min=0)
            ngrams.append(extend_hash(ngrams[-1], self.hashes.gather(1, previous_ends)))
            starts = self.starts.gather(1, previous_ends)
        return ngrams


class WordHasher:
    """The start of a text, its end and every sentence end hash as the same word."""

    def __init__(self, pieces: Sequence[str], device: torch.device) -> None:
        self.vocabulary_size = len(pieces)
        self._is_word_start = mark_word_starts(pieces).to(device)
        is_boundary = torch.tensor(
            [index in (BOS, EOS) or is_sentence_end(piece) for index, piece in enumerate(pieces)]
        )
        self._token_values = torch.arange(len(pieces)).masked_fill(is_boundary, BOS).to(device)
        self._is_letters = torch.tensor([piece.strip().isalpha() for piece in pieces], device=device)
        prefixes = [piece[1 : 1 + _STEM_LETTERS] for piece in pieces]
        stem_ids = {prefix: index for index, prefix in enumerate(prefixes, 1) if len(prefix) >= _MIN_STEM_LETTERS}
        self._stem_ids = torch.tensor([stem_ids.get(prefix, 0) for prefix in prefixes], device=device)

    def mark_boundaries(self, tokens: Tensor) -> Tensor:
        return self._token_values[tokens] == BOS

    def hash_words(self, tokens: Tensor) -> Words:
        is_start = self._is_word_start[tokens]
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        starts = (positions * is_start).cummax(dim=1).values
        token_hashes = extend_hash(extend_hash(extend_hash(0, self._token_values[tokens]), positions - starts), 0)
        sums = token_hashes.cumsum(dim=1)
        hashes = sums - (sums - token_hashes).gather(1, starts)
        first_tokens = tokens.gather(1, starts)
        stem_ids = self._stem_ids[first_tokens]
        stems = torch.where(stem_ids > 0, stem_ids, hashes) * self._is_letters[first_tokens]
        return Words(functional.pad(is_start, (-1, 1), value=True), starts, hashes, stems)
