"""The training reviews as tensors on the device, for a model that consults them while decoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from training.exports import Review
from training.generation.data.attributes import ITEM, RATING, Attributes
from training.generation.data.copy_detection import CopyDetector
from training.generation.data.spans import expand_spans
from training.generation.data.vocabulary import EOS, Tokenizer
from training.generation.data.word_ngrams import WordHasher
from training.generation.data.word_statistics import WordStatistics


@dataclass(frozen=True)
class TokenizedTexts:
    tokens: Tensor
    """The texts end to end."""
    lengths: Tensor
    ids: Tensor
    """The user, item and rating of each text."""

    @classmethod
    def build(cls, texts: Sequence[Sequence[int]], ids: Tensor, device: torch.device | str = "cpu") -> "TokenizedTexts":
        tokens = torch.from_numpy(np.fromiter(chain.from_iterable(texts), np.int64))
        lengths = torch.tensor([len(text) for text in texts], dtype=torch.long)
        return cls(tokens.to(device), lengths.to(device), ids.to(device))

    @cached_property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def owners(self) -> Tensor:
        """The index of each token's text."""
        return torch.repeat_interleave(self.lengths)

    def select(self, rows: Tensor) -> "TokenizedTexts":
        token_indices = expand_spans(self.starts[rows], self.lengths[rows])[1]
        return TokenizedTexts(self.tokens[token_indices], self.lengths[rows], self.ids[rows])

    def __add__(self, other: "TokenizedTexts") -> "TokenizedTexts":
        pairs = (self.tokens, other.tokens), (self.lengths, other.lengths), (self.ids, other.ids)
        return TokenizedTexts(*map(torch.cat, pairs))


class Corpus:
    def __init__(
        self,
        reviews: Sequence[Review],
        vocabulary: Tokenizer,
        attributes: Attributes,
        rating_max: float | None,
        device: torch.device,
    ) -> None:
        self.reviews = reviews
        self._vocabulary = vocabulary
        self.polarities = torch.tensor(attributes.get_polarities(rating_max), device=device)
        self.leanings = torch.tensor(attributes.get_leanings(rating_max), device=device)
        encoded = [[*text, EOS] for text in vocabulary.encode([review.text for review in reviews])]
        self.texts = TokenizedTexts.build(encoded, attributes.encode(reviews), device)
        self.token_counts = torch.bincount(self.texts.tokens, minlength=len(vocabulary))

    @cached_property
    def copy_detector(self) -> CopyDetector:
        return CopyDetector([review.text for review in self.reviews])

    @cached_property
    def word_hasher(self) -> WordHasher:
        return WordHasher(self._vocabulary.pieces, self.texts.tokens.device)

    @cached_property
    def word_statistics(self) -> WordStatistics:
        ids = self.texts.ids
        return WordStatistics(self.word_hasher, self.texts.tokens, ids[:, ITEM], self.polarities[ids[:, RATING]])
