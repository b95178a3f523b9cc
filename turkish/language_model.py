"""Reads Zemberek's language model of 300,000 words and 19.5 million bigrams. Scores are base-10 log-probabilities.

The file is memory-mapped. Its bigrams are indexed by a minimal perfect hash, so a lookup touches two pages.
"""

import mmap
import re
import struct
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from turkish import letters, resources

UNKNOWN_ID = 0
START_ID = 1
END_ID = 2
_FNV_PRIME = 16777619
_FNV_BASIS = 2166136261
_HASH_MASK = 2**31 - 1
_HEADER_BYTES = 28  # version, type, logarithm base, order and counts
_unpack_record = struct.Struct(">I").unpack_from


class _BinaryReader:
    def __init__(self, data: mmap.mmap) -> None:
        self.data = memoryview(data)
        self.offset = 0

    def read_bytes(self, size: int) -> memoryview:
        self.offset += size
        return self.data[self.offset - size : self.offset]

    def read_ints(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f">{count}i", self.read_bytes(4 * count))

    def read_int(self) -> int:
        return self.read_ints(1)[0]

    def read_array(self, dtype: str) -> NDArray[Any]:
        """Reads a length-prefixed array."""
        return np.frombuffer(self.read_bytes(self.read_int() * np.dtype(dtype).itemsize), dtype)

    def read_records(self) -> memoryview:
        count, *field_widths = self.read_ints(4)
        return self.read_bytes(count * sum(field_widths))

    def read_hash_levels(self) -> list[tuple[int, memoryview, memoryview]]:
        """Reads each level's key count, its seed per bucket, and the slots that it leaves to the next level."""
        levels = []
        for _ in range(self.read_int()):
            key_count = self.read_int()
            seeds = self.read_bytes(self.read_int())
            free_slots = self.read_array(">i4").astype(np.int32).data
            levels.append((key_count, seeds, free_slots))
        return levels


class WordIndex:
    """Maps a key to the words that have it. Linked ids are built in a third of the time of a dict of lists."""

    def __init__(self, words: list[str], joined_words: str, compute_key: Callable[[str], str]) -> None:
        keys = compute_key(joined_words).split("\n")
        self._words = words
        self.last_ids = dict(zip(keys, range(len(keys)), strict=True))
        groups = np.fromiter(map(self.last_ids.__getitem__, keys), np.int32, len(keys))
        order = np.argsort(groups, kind="stable")
        previous_ids = np.full(len(keys), -1, np.int32)
        previous_ids[order[1:]] = np.where(np.diff(groups[order]) == 0, order[:-1], -1)
        self._previous_ids = previous_ids.data

    def __getitem__(self, key: str) -> list[str]:
        words = []
        word_id = self.last_ids.get(key, -1)
        while word_id >= 0:
            words.append(self._words[word_id])
            word_id = self._previous_ids[word_id]
        return words


class LanguageModel:
    def __init__(self) -> None:
        with resources.get_zemberek_path("lm.2gram.slm").open("rb") as file:
            reader = _BinaryReader(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        reader.read_bytes(_HEADER_BYTES)
        # Scores are quantized: a record holds a one-byte index into one of these tables.
        unigram_table = reader.read_array(">f8")
        self._bigram_table: list[float] = reader.read_array(">f8").tolist()
        backoff_table = reader.read_array(">f8")
        unigram_records = np.frombuffer(reader.read_records(), np.uint8).reshape(-1, 2)
        self.unigram_scores = unigram_table[unigram_records[:, 0]].astype(float).data
        self.backoff_scores = backoff_table[unigram_records[:, 1]].astype(float).data
        self._bigram_records = reader.read_records()  # three bytes of the hash, then the table index
        self._page_mask, _, self._page_shift, page_count = reader.read_ints(4)
        self._pages = [(offset, reader.read_hash_levels()) for offset in reader.read_ints(page_count)]
        # Each word follows its length in two bytes, the first of which is zero.
        self._joined_words = re.sub(b"(?s)\0.", b"\n", reader.data[reader.offset + 6 :]).decode(errors="replace")
        self.words = self._joined_words.split("\n")
        self.ids = dict(zip(self.words, range(len(self.words)), strict=True))

    def get_bigram_score(self, first_id: int, second_id: int) -> float | None:
        """Returns the score of `second_id` after `first_id`, or None if the model lacks that bigram."""
        fingerprint = ((_FNV_BASIS ^ first_id) * _FNV_PRIME ^ second_id) * _FNV_PRIME & _HASH_MASK
        offset, levels = self._pages[(fingerprint & self._page_mask) >> self._page_shift]
        available_slots = None
        for key_count, seeds, free_slots in levels:
            if seed := seeds[fingerprint % len(seeds)]:
                slot = (((seed ^ first_id) * _FNV_PRIME ^ second_id) * _FNV_PRIME & _HASH_MASK) % key_count
                if available_slots is not None:
                    slot = available_slots[slot]
                (record,) = _unpack_record(self._bigram_records, 4 * (offset + slot))
                return self._bigram_table[record & 0xFF] if record >> 8 == fingerprint & 0xFFFFFF else None
            available_slots = free_slots
        return None

    def get_word_score(self, word: str) -> float | None:
        word_id = self.ids.get(word)
        return None if word_id is None else self.unigram_scores[word_id]

    def score_transition(self, first_id: int, second_id: int, unigram_score: float) -> float:
        """Scores `second_id` after `first_id`, backing off to the second word's `unigram_score`."""
        if first_id == UNKNOWN_ID:
            return unigram_score
        bigram_score = second_id and self.get_bigram_score(first_id, second_id)
        return bigram_score or self.backoff_scores[first_id] + unigram_score

    @cached_property
    def folded_index(self) -> WordIndex:
        return WordIndex(self.words, self._joined_words, letters.fold_letters)

    @cached_property
    def consonant_index(self) -> WordIndex:
        return WordIndex(self.words, self._joined_words, letters.get_consonant_key)


@cache
def load_language_model() -> LanguageModel:
    return LanguageModel()
