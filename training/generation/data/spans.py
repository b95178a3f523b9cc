"""Operations on ranges of a flat tensor."""

import torch
from torch import Tensor


def expand_spans(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """For each element of the given ranges, the index of its range and its own value."""
    span_indices = torch.repeat_interleave(lengths)
    shifts = starts + lengths - lengths.cumsum(0)
    return span_indices, torch.arange(len(span_indices), device=starts.device) + shifts[span_indices]


def count_keys(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct keys in ascending order, and their counts. May reorder `keys`."""
    if keys.is_cpu:
        keys.numpy().sort()  # vectorized, and several times faster than torch's
    else:
        keys = keys.sort().values
    distinct_keys, counts = keys.unique_consecutive(return_counts=True)
    return distinct_keys, counts


def sort_keys(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The sorted keys, and their indices. Equal keys are in no particular order."""
    order = torch.from_numpy(keys.numpy().argsort()) if keys.is_cpu else keys.argsort()
    return keys[order], order


def group_keys(keys: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """As `torch.unique`: the distinct keys in ascending order, each key's index among them, and their counts."""
    sorted_keys, order = sort_keys(keys)
    distinct_keys, groups, counts = sorted_keys.unique_consecutive(return_inverse=True, return_counts=True)
    return distinct_keys, torch.empty_like(groups).index_copy_(0, order, groups), counts
