"""Hashes n-grams. Only operators are used, so the same code serves NumPy arrays and torch tensors of int64."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

HASH_MULTIPLIER = 0x2545F4914F6CDD1D
Integers = NDArray[np.int64]


def extend_hash(hashes: Any, values: Any) -> Any:
    """The hashes of sequences that are one value longer. The high bits are the well mixed ones."""
    return ((hashes ^ (hashes >> 31)) + values + 1) * HASH_MULTIPLIER


def truncate_hash(hashes: Any, bits: int) -> Any:
    return (hashes >> (64 - bits)) & (2**bits - 1)


def iterate_ngrams(
    values: Any,
    owners: Any,
    max_order: int,
    min_order: int = 1,
    *,
    hash_step: Callable[[Any, Any, int], Any] = lambda hashes, values, _: extend_hash(hashes, values),
) -> Iterator[tuple[Any, Any]]:
    """For each order, the hashes of the n-grams that lie within one text, and the indices of their texts.

    `values` holds the texts end to end, and `owners` the index of each value's text. `hash_step` maps the
    hashes of prefixes, the values that follow them and the prefixes' length to the hashes of the longer n-grams.
    """
    hashes = values * 0
    for offset in range(max_order):
        hashes = hash_step(hashes[: max(len(values) - offset, 0)], values[offset:], offset)
        if offset + 1 >= min_order:
            is_within = owners[: len(hashes)] == owners[offset:]
            yield hashes[is_within], owners[offset:][is_within]


def encode_words(word_lists: Sequence[Sequence[str]]) -> tuple[Integers, Integers]:
    """`values` and `owners` for `iterate_ngrams`. The values are comparable within one process."""
    values = np.fromiter(map(hash, chain.from_iterable(word_lists)), np.int64)
    return values, _repeat_indices([len(words) for words in word_lists])


def encode_characters(texts: Sequence[str]) -> tuple[Integers, Integers]:
    code_points = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
    return code_points.astype(np.int64), _repeat_indices([len(text) for text in texts])


def _repeat_indices(lengths: Sequence[int]) -> Integers:
    return np.repeat(np.arange(len(lengths)), np.array(lengths, dtype=np.int64))
