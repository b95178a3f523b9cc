"""Plans the length of a review, from the lengths of its user's, item's and rating's training reviews."""

import torch
from torch import Tensor

from training.generation.data.attributes import ITEM, RATING, UNKNOWN, USER

# How many average reviews are pooled with an attribute's own. One review says much of a user, and little of an item.
_PRIOR_COUNTS = {RATING: 50.0, ITEM: 15.0, USER: 1.0}
_BACKFITTING_ROUNDS = 4


def predict_lengths(lengths: Tensor, training_ids: Tensor, ids: Tensor) -> Tensor:
    """For each row of `ids`, by an additive model of the log-lengths, scaled to the training reviews' total."""
    log_lengths = lengths.float().log()
    training_count = len(lengths)
    all_ids = torch.cat([training_ids, ids])
    effects = {column: torch.zeros(len(all_ids)) for column in _PRIOR_COUNTS}
    for _ in range(_BACKFITTING_ROUNDS):
        for column, prior_count in _PRIOR_COUNTS.items():
            other_effects = torch.stack([effects[other] for other in effects if other != column]).sum(dim=0)
            residuals = log_lengths - log_lengths.mean() - other_effects[:training_count]
            group_count = int(all_ids[:, column].max()) + 1
            sums = torch.bincount(training_ids[:, column], residuals, group_count)
            means = sums / (torch.bincount(training_ids[:, column], minlength=group_count) + prior_count)
            means[UNKNOWN] = 0
            effects[column] = means[all_ids[:, column]]
    relative_lengths = torch.stack(list(effects.values())).sum(dim=0).exp()
    return relative_lengths[training_count:] * lengths.sum() / relative_lengths[:training_count].sum()
