"""Finds near-duplicate texts by MinHash, with a 128-byte signature per review."""

import string
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rensa import RMinHash

from turkish.letters import fold_letters

# Character shingles work for a five-word review, which has at most one shingle of five words.
_SHINGLE_BYTES = 5
# One byte of each minimum is kept. Collisions then add 1/256 to the similarity, well under its standard error of 0.035.
_PERMUTATION_COUNT = 128
_MINHASH_SEED = 1
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio
_COMPARISON_BATCH_SIZE = 100_000
# `fold_letters` as a table for Polars. Every letter that it changes is below U+0180.
_LETTER_FOLDS = {letter: fold_letters(letter) for letter in map(chr, range(0x180)) if fold_letters(letter) != letter}
_TEXT_DELIMITER = "\0"  # the text steps remove it from every text
_ASCII_SEPARATORS = (string.punctuation + string.whitespace).encode()


def compute_signatures(texts: pl.Series) -> pl.Series:
    """Ignores case, Turkish diacritics, spacing and punctuation."""
    folded = _fold_texts(texts)
    folded = folded.zip_with(folded != "", texts)  # a text of only symbols is compared as it is
    shingle_hashes, offsets = _hash_shingles(folded.str.pad_end(_SHINGLE_BYTES, " "))
    minima = RMinHash.digest_matrix_from_flat_token_hashes(shingle_hashes, offsets, _PERMUTATION_COUNT, _MINHASH_SEED)
    values = np.fromiter(chain.from_iterable(minima.to_rows()), np.uint32, len(texts) * _PERMUTATION_COUNT)
    return pl.Series(values.astype(np.uint8).reshape(-1, _PERMUTATION_COUNT))


def find_near_duplicates(index: pl.DataFrame, threshold: float, signature_shards: Iterable[pl.Series]) -> pl.Series:
    """The `row_index` of each review whose similarity to an earlier row of its `group` is at least `threshold`.

    `signature_shards` has the signature of every review read, in `row_index` order.
    """
    if index.is_empty():
        return index["row_index"]
    groups = index["group"].to_numpy()
    signatures = _gather_signatures(index["row_index"].to_numpy(), signature_shards)
    is_duplicate = np.zeros(index.height, bool)
    for later, earlier in _iter_similar_pairs(signatures, groups, is_duplicate, threshold):
        is_same_group = groups[later] == groups[earlier]
        duplicate_rows = later[is_same_group]
        is_duplicate[duplicate_rows] = True
    return index["row_index"].filter(pl.Series(is_duplicate))


def find_similar_across_splits(
    signatures: NDArray[np.uint8], split_numbers: NDArray[np.integer], is_ignored: NDArray[np.bool_], threshold: float
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Whether each row is similar to any earlier row, and to a row of an earlier split. Rows are sorted by split."""
    is_similar = np.zeros(len(signatures), bool)
    is_similar_across_splits = is_similar.copy()
    is_decided = is_ignored.copy()
    for later, earlier in _iter_similar_pairs(signatures, is_ignored.astype(np.uint32), is_decided, threshold):
        is_across = split_numbers[later] > split_numbers[earlier]
        is_similar[later] = True
        is_similar_across_splits[later[is_across]] = True
        is_in_first_split = split_numbers[later] == split_numbers[0]
        decided_rows = later[is_across | is_in_first_split]
        is_decided[decided_rows] = True
    return is_similar, is_similar_across_splits


def _fold_texts(texts: pl.Series) -> pl.Series:
    lowercase = texts.str.to_lowercase().str.replace_many(list(_LETTER_FOLDS), list(_LETTER_FOLDS.values()))
    # A pattern costs per match, and nearly all matches are ASCII, which `bytes.translate` deletes much faster.
    joined = lowercase.str.join(_TEXT_DELIMITER).cast(pl.Binary).item().translate(None, _ASCII_SEPARATORS)
    compact = pl.Series(joined.split(_TEXT_DELIMITER.encode()), dtype=pl.Binary).cast(pl.String)
    return compact.str.replace_all(r"[^\p{L}\p{N}]+", "")


def _iter_similar_pairs(
    signatures: NDArray[np.uint8], groups: NDArray[np.uint32], is_decided: NDArray[np.bool_], threshold: float
) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.uint32]]]:
    """Yields batches of later and earlier rows. The caller marks in `is_decided` the rows that need no more pairs."""
    # 32 bands of 4 bytes: texts with a similarity of 0.8 share no band with a probability of 1 in 20 million.
    for band in signatures.view(np.uint32).T:
        for later, earlier in _iter_candidate_pairs(band ^ groups, is_decided):
            match_counts = (signatures[later] == signatures[earlier]).sum(axis=1)
            is_similar = match_counts >= threshold * _PERMUTATION_COUNT
            yield later[is_similar], earlier[is_similar]


def _hash_shingles(texts: pl.Series) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """The hashes of all texts' shingles, concatenated, and the offsets that delimit each text's."""
    data = np.frombuffer(texts.str.join("").cast(pl.Binary).item() + bytes(8), np.uint8)
    text_ends = texts.str.len_bytes().cast(pl.Int64).cum_sum().to_numpy()
    byte_count = text_ends[-1]
    # A stride of one byte gives the 8-byte window at every offset without a copy.
    windows: NDArray[np.uint64] = np.ndarray((byte_count,), "<u8", data, strides=(1,))
    is_within_text = np.ones(byte_count, bool)
    is_within_text[text_ends[:, None] - np.arange(1, _SHINGLE_BYTES)] = False
    hashes = windows[is_within_text] & np.uint64(256**_SHINGLE_BYTES - 1)
    hashes *= _HASH_MULTIPLIER
    hashes ^= hashes >> np.uint64(32)
    shingle_ends = text_ends - np.arange(1, len(text_ends) + 1) * (_SHINGLE_BYTES - 1)
    return hashes, np.append(0, shingle_ends).astype(np.uint64)


def _iter_candidate_pairs(
    bucket_keys: NDArray[np.uint32], is_decided: NDArray[np.bool_]
) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.uint32]]]:
    """Yields batches of rows not yet marked in `is_decided`, each row paired with an earlier row of its bucket.

    A row is paired with its bucket's first row and with its predecessor. All pairs would be quadratic in a bucket of
    repeated spam.
    """
    positions = np.arange(len(bucket_keys))
    # One sort orders by bucket, in the high 32 bits, and then by row, in the low 32.
    packed = np.sort(bucket_keys.astype(np.uint64) << np.uint64(32) | positions.astype(np.uint64))
    sorted_rows = packed.astype(np.uint32)
    is_bucket_start = np.append(True, np.diff(packed >> np.uint64(32)) != 0)
    bucket_starts = np.maximum.accumulate(np.where(is_bucket_start, positions, 0))
    candidates = np.flatnonzero(~is_bucket_start & ~is_decided[sorted_rows])
    for start in range(0, len(candidates), _COMPARISON_BATCH_SIZE):
        batch = candidates[start : start + _COMPARISON_BATCH_SIZE]
        first_positions = bucket_starts[batch]
        yield sorted_rows[batch], sorted_rows[first_positions]
        yield sorted_rows[batch], sorted_rows[batch - 1]


def _gather_signatures(row_indices: NDArray[np.uint32], signature_shards: Iterable[pl.Series]) -> NDArray[np.uint8]:
    """The signatures at `row_indices`, reading one shard at a time."""
    signatures = np.empty((len(row_indices), _PERMUTATION_COUNT), np.uint8)
    sort_order = np.argsort(row_indices)
    sorted_indices = row_indices[sort_order]
    shard_offset = 0
    for shard in signature_shards:
        start, end = np.searchsorted(sorted_indices, [shard_offset, shard_offset + len(shard)])
        signatures[sort_order[start:end]] = shard.to_numpy()[sorted_indices[start:end] - shard_offset]
        shard_offset += len(shard)
    return signatures
