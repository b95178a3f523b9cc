"""Biases decoding against common tokens, and against tokens that are rare at the requested rating."""

from collections.abc import Sequence

import torch
from torch import Tensor

from training.generation.data.attributes import RATING
from training.generation.data.corpus import Corpus
from training.generation.data.vocabulary import EOS
from training.generation.decoding.search import State

_COMMON_SHARE = 3e-4  # of all tokens; rarer ones have no penalty
_RATING_BANDWIDTH = 0.15  # of the highest rating
_PRIOR_COUNT = 5


class RatingBias:
    """A low temperature favours stock phrases, and then "I never saw so bad a film" occurs at five stars too."""

    def __init__(self, corpus: Corpus, ratings: Sequence[float], rating_guidance: float, common_penalty: float) -> None:
        texts, vocabulary_size = corpus.texts, len(corpus.token_counts)
        levels = torch.tensor([torch.inf, *ratings], device=texts.tokens.device)
        cells = texts.ids[texts.owners, RATING] * vocabulary_size + texts.tokens
        counts = torch.bincount(cells, minlength=len(levels) * vocabulary_size).view(-1, vocabulary_size).float()
        distances = (levels[:, None] - levels) / (_RATING_BANDWIDTH * (max(ratings, default=0) or 1))
        nearby_counts = (-(distances**2)).exp().nan_to_num(0) @ counts
        shares = corpus.token_counts / corpus.token_counts.sum().clamp(min=1)
        expected_counts = nearby_counts.sum(dim=1, keepdim=True) * shares
        log_ratios = ((nearby_counts + _PRIOR_COUNT) / (expected_counts + _PRIOR_COUNT)).log().clamp(max=0)
        commonness = (shares / _COMMON_SHARE).log().clamp(min=0)
        commonness[EOS] = commonness.max()  # like a full stop, with which it competes
        self.biases = rating_guidance * log_ratios - common_penalty * commonness
        """A row per rating id."""

    def start(self, attributes: Tensor) -> State:
        return (attributes[:, RATING],)

    def apply(self, logits: Tensor, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        return logits.add_(self.biases[state[0]]), state
