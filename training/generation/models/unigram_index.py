"""Scores every token by how much more often one user's or one item's training reviews have it than others do."""

import torch
from torch import Tensor, nn

from training.generation.data.attributes import ITEM, UNKNOWN, USER
from training.generation.data.corpus import TokenizedTexts
from training.generation.data.spans import count_keys

COLUMNS = (USER, ITEM)
_PRIOR_COUNT = 0.5


class UnigramIndex(nn.Module):
    """Counts reviews, not occurrences, so that one review's repetitions don't dominate."""

    _keys: Tensor
    _counts: Tensor
    _shares: Tensor

    def __init__(self, texts: TokenizedTexts, vocabulary_size: int) -> None:
        super().__init__()
        pairs = count_keys(texts.owners * vocabulary_size + texts.tokens)[0]
        owners, tokens = pairs // vocabulary_size, pairs % vocabulary_size
        groups = texts.ids[owners, : len(COLUMNS)]
        keys, counts = count_keys(self._build_keys(groups, tokens[:, None], vocabulary_size)[groups != UNKNOWN])
        # The sentinel is above every key, so a search never ends past the last entry.
        self.register_buffer("_keys", torch.cat([keys, keys.new_full((1,), torch.iinfo(torch.int64).max)]))
        self.register_buffer("_counts", torch.cat([counts, counts.new_zeros(1)]).float())
        totals = torch.bincount(tokens, minlength=vocabulary_size) + 1
        self.register_buffer("_shares", totals / totals.sum())

    @staticmethod
    def _build_keys(groups: Tensor, tokens: Tensor, vocabulary_size: int) -> Tensor:
        return (groups * len(COLUMNS) + torch.arange(len(COLUMNS), device=groups.device)) * vocabulary_size + tokens

    def compute_scores(self, ids: Tensor, excluded_tokens: Tensor | None = None) -> Tensor:
        """The log-ratio of observed to expected counts, with the shape (rows, `COLUMNS`, vocabulary size).

        `excluded_tokens` has the tokens of each row's own review, if that is in the index.
        """
        vocabulary_size = len(self._shares)
        first_keys = self._build_keys(ids[:, : len(COLUMNS)], ids.new_zeros(()), vocabulary_size)
        keys = first_keys[:, :, None] + torch.arange(vocabulary_size, device=ids.device)
        entries = torch.searchsorted(self._keys, keys)
        counts = self._counts[entries] * (self._keys[entries] == keys)
        if excluded_tokens is not None:
            is_excluded = counts.new_zeros(len(ids), vocabulary_size).scatter_(1, excluded_tokens, 1)
            counts = (counts - is_excluded[:, None]).clamp(min=0)
        expected_counts = counts.sum(dim=2, keepdim=True) * self._shares
        return ((counts + _PRIOR_COUNT) / (expected_counts + _PRIOR_COUNT)).log()
