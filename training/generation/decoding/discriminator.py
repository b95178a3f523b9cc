"""Estimates, token by token, how likely a text is to be positive, and steers decoding with that.

A generator with no discriminator of its own gets a linear one on token unigrams and bigrams. It trains in seconds,
and on a small corpus it is more accurate than a network.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Protocol

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from training.arrays import Array
from training.generation.data.examples import shift_right
from training.generation.data.vocabulary import BOS, PAD, UNK
from training.generation.decoding.search import State
from training.logistic import fit_logistic_regression

_BIGRAM_BUCKETS = 2**18
_LENGTH_OFFSET = 9  # the summed evidence is divided by the square root of this plus the length
_RESCORED_TOKENS = 16
_PLAUSIBLE_LOG_RATIO = 3  # a token that is e³ times less likely than the best gets no boost, or grammar suffers


class Discriminator(Protocol):
    def start(self, row_count: int) -> State: ...

    def read_tokens(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        """The log-odds of positive after each row's token, and the new state."""

    def compute_log_odds(self, tokens: Tensor) -> Tensor:
        """The log-odds of positive for each padded row of `tokens`."""


def _hash_bigrams(previous: Any, tokens: Any) -> Any:
    """Part of the run format: stored weights are indexed by it."""
    return (previous * 1_000_003 + tokens * 7919) % 2_147_483_647 % _BIGRAM_BUCKETS


class LinearDiscriminator:
    def __init__(self, weights: Tensor) -> None:
        self._weights = weights

    def start(self, row_count: int) -> State:
        zeros = self._weights.new_zeros(row_count)
        return zeros.long() + BOS, zeros, zeros

    def read_tokens(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        previous, total, length = state
        total = total + self._look_up_weights(previous, tokens)
        return total / (length + 1 + _LENGTH_OFFSET).sqrt(), (tokens, total, length + 1)

    def compute_log_odds(self, tokens: Tensor) -> Tensor:
        is_token = tokens != PAD
        weights = self._look_up_weights(shift_right(tokens), tokens) * is_token
        return weights.sum(dim=1) / (is_token.sum(dim=1) + _LENGTH_OFFSET).sqrt()

    def _look_up_weights(self, previous: Tensor, tokens: Tensor) -> Tensor:
        return self._weights[_hash_bigrams(previous, tokens)] + self._weights[_BIGRAM_BUCKETS + tokens]


def fit_linear_weights(texts: Sequence[Sequence[int]], polarities: Sequence[int], vocabulary_size: int) -> Array:
    """Both classes weigh the same, so a neutral text gets even odds. With only one class, every text does."""
    feature_count = _BIGRAM_BUCKETS + vocabulary_size
    if len(set(polarities)) < 2:
        return np.zeros(feature_count, np.float32)
    tokens = np.fromiter(chain.from_iterable(texts), np.int64)
    previous = np.fromiter(chain.from_iterable([BOS, *text][:-1] for text in texts), np.int64)
    lengths = np.array([len(text) for text in texts])
    columns = np.column_stack([_hash_bigrams(previous, tokens), _BIGRAM_BUCKETS + tokens]).ravel().astype(np.int32)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), 2 * lengths)
    values = (lengths[rows] + _LENGTH_OFFSET) ** -0.5
    features = sparse.csr_array((values, (rows, columns)), shape=(len(texts), feature_count))
    model = fit_logistic_regression(
        features, np.array(polarities), 8, fit_intercept=False, class_weight="balanced", solver="newton-cg", tol=1e-5
    )
    weights: Array = model.coef_[0].astype(np.float32)
    return weights


class DiscriminatorGuidance:
    """Reweights the likeliest tokens by the discriminator's probability of the rating's polarity.

    Greedy and beam decoding maximize `alpha * p_disc + (1 - alpha) * p_dec`. Sampling from that sum would be almost
    uniform, so with `in_log_space` the same mixture is taken of the logarithms.
    """

    def __init__(self, discriminator: Discriminator, polarities: Tensor, alphas: Tensor, *, in_log_space: bool) -> None:
        """`polarities` and `alphas` have an entry for each row that decoding starts with."""
        self._discriminator = discriminator
        self._polarities = polarities
        self._alphas = alphas
        self._in_log_space = in_log_space

    def start(self, attributes: Tensor) -> State:
        return self._polarities[:, None], self._alphas[:, None], *self._discriminator.start(len(attributes))

    def apply(self, logits: Tensor, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        polarities, alphas = state[:2]
        previous_state = state[2:]
        is_start = tokens == BOS
        next_state = tuple(
            torch.where(is_start.view(-1, *[1] * (old.ndim - 1)), old, new)
            for old, new in zip(previous_state, self._discriminator.read_tokens(tokens, previous_state)[1], strict=True)
        )
        for token in (PAD, UNK, BOS):
            logits[:, token].fill_(-torch.inf)
        log_probabilities = logits.log_softmax(dim=1)
        top, candidates = log_probabilities.topk(min(_RESCORED_TOKENS, logits.shape[1] - 3))
        repeated_state = tuple(part.repeat_interleave(top.shape[1], dim=0) for part in next_state)
        log_odds = self._discriminator.read_tokens(candidates.flatten(), repeated_state)[0].view_as(top)
        agreement = functional.logsigmoid(polarities * log_odds)
        if self._in_log_space:
            shifts = agreement * alphas / (1 - alphas)
        else:
            shifts = ((alphas * agreement.exp() + (1 - alphas) * top.exp()).log() - top).masked_fill(alphas == 0, 0)
        lowest_shift = shifts.amin(dim=1, keepdim=True)
        shifts = torch.where(top > top[:, :1] - _PLAUSIBLE_LOG_RATIO, shifts, lowest_shift)
        guided_logits = (log_probabilities + lowest_shift).scatter_(1, candidates, top + shifts)
        return guided_logits, (polarities, alphas, *next_state)
