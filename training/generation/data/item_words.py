"""Finds the words that belong to particular items, such as the names of a film's cast."""

import torch
from torch import Tensor

from training.generation.data.spans import count_keys, group_keys

# Added to both counts of a ratio. The share is of the word's reviews, so that "film" is specific to no film.
_PRIOR_COUNT = 1
_PRIOR_SHARE = 0.003


class ItemWords:
    """A word is specific if the reviews that use it share an item more often than chance would have it."""

    def __init__(self, hashes: Tensor, owners: Tensor, items: Tensor) -> None:
        """`hashes` has the reviews' words, `owners` the review of each word, and `items` the item of each review."""
        self._hashes, words, _ = group_keys(hashes)
        word_count = len(self._hashes)
        uses = count_keys(owners * word_count + words)[0]
        self._pairs, pair_counts = count_keys(items[uses // word_count] * word_count + uses % word_count)
        review_counts = torch.bincount(uses % word_count, minlength=word_count)
        # The reviews that are the only one of their item to use the word.
        sole_counts = torch.bincount(self._pairs[pair_counts == 1] % word_count, minlength=word_count)
        expected_sole_counts = review_counts * _compute_absence_probabilities(review_counts - 1, items)
        prior_counts = _PRIOR_COUNT + _PRIOR_SHARE * review_counts
        ratios = (expected_sole_counts + prior_counts) / (sole_counts + prior_counts)
        self._specificities = ratios.log().clamp(min=0)

    def measure_foreignness(self, hashes: Tensor, items: Tensor) -> Tensor:
        """Each word's specificity as a log-ratio, or 0 if a review of its row's item has the word, or none does."""
        words = torch.searchsorted(self._hashes, hashes.contiguous()).clamp(max=len(self._hashes) - 1)
        pairs = items[:, None] * len(self._hashes) + words
        is_own = self._pairs[torch.searchsorted(self._pairs, pairs).clamp(max=len(self._pairs) - 1)] == pairs
        return self._specificities[words] * ((self._hashes[words] == hashes) & ~is_own)


def _compute_absence_probabilities(use_counts: Tensor, items: Tensor) -> Tensor:
    """For each of `use_counts`, the probability that none of so many other reviews shares a random review's item."""
    sizes, item_counts = count_keys(torch.bincount(items))
    counts, indices, _ = group_keys(use_counts)
    by_size = (1 - (sizes - 1).clamp(min=0) / len(items)) ** counts[:, None]
    return (by_size * (sizes * item_counts / len(items))).sum(dim=1)[indices]
