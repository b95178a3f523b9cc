"""Corpus scores of generated texts against whole references. Both are tokens joined by spaces.

BLEU and chrF are sacrebleu's, and tests hold them equal. Their n-grams are counted here with NumPy, once per text,
so that subsets and bootstrap samples cost only a sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import LCSseq
from sacrebleu import BLEU

from training.bootstrap import compute_interval, compute_p_value, resample_sums
from training.ngrams import Integers, encode_characters, encode_words, iterate_ngrams, truncate_hash

_BLEU_ORDER = 4
_CHRF_ORDER = 6
_CHRF_BETA = 2
_HASH_BITS = 40
_CHUNK_TEXTS = 2000


@dataclass(frozen=True)
class Statistics:
    """Each array has a row per text. Counts have the shape (texts, n-gram orders, 4).

    The last axis is the text's n-grams, the reference's, their clipped matches, and the text's distinct n-grams.
    """

    texts: Sequence[str]
    word_counts: Integers
    character_counts: Integers
    rouge_l: NDArray[np.float64]

    def select(self, rows: Sequence[int]) -> "Statistics":
        indices = np.array(rows, dtype=np.int64)
        texts = [self.texts[row] for row in rows]
        return Statistics(texts, self.word_counts[indices], self.character_counts[indices], self.rouge_l[indices])


def compute_statistics(texts: Sequence[str], references: Sequence[str]) -> Statistics:
    word_counts, character_counts, rouge_l = [], [], []
    for start in range(0, len(texts), _CHUNK_TEXTS):
        sides = [[text.split() for text in side[start : start + _CHUNK_TEXTS]] for side in (texts, references)]
        size = len(sides[0])
        word_counts.append(_count_ngrams([encode_words(side) for side in sides], size, _BLEU_ORDER))
        characters = [encode_characters(list(map("".join, side))) for side in sides]
        character_counts.append(_count_ngrams(characters, size, _CHRF_ORDER))
        rouge_l += [2 * LCSseq.similarity(a, b) / (len(a) + len(b) or 1) for a, b in zip(*sides, strict=True)]
    return Statistics(texts, np.concatenate(word_counts), np.concatenate(character_counts), np.array(rouge_l))


def _count_ngrams(sides: Sequence[tuple[Integers, Integers]], text_count: int, max_order: int) -> Integers:
    counts = np.zeros((text_count, max_order, 4), dtype=np.int64)
    for index, ngrams in enumerate(zip(*(iterate_ngrams(*side, max_order) for side in sides), strict=True)):
        (keys, key_counts), (reference_keys, reference_counts) = (
            np.unique(owners << _HASH_BITS | truncate_hash(hashes, _HASH_BITS), return_counts=True)
            for hashes, owners in ngrams
        )
        positions = np.searchsorted(reference_keys, keys)
        is_shared = np.append(reference_keys, -1)[positions] == keys
        matches = np.minimum(key_counts, np.append(reference_counts, 0)[positions]) * is_shared
        columns = (keys, key_counts), (reference_keys, reference_counts), (keys, matches), (keys, None)
        for column, (column_keys, weights) in enumerate(columns):
            counts[:, index, column] = np.bincount(column_keys >> _HASH_BITS, weights, text_count)
    return counts


def _compute_bleu(counts: NDArray[Any]) -> dict[str, float]:
    """With the export's own tokens and no smoothing, which is the thesis's formula."""
    totals, reference_totals, matches, _ = counts.T.astype(np.int64).tolist()
    bleu = BLEU.compute_bleu(matches, totals, totals[0], reference_totals[0], smooth_method="none")
    brevity_penalty = bleu.bp if totals[0] else 0
    return {
        "bleu1": brevity_penalty * bleu.precisions[0],
        "bleu4": bleu.score,
        "brevity_penalty": brevity_penalty,
        "length_ratio": bleu.ratio,
    }


def _compute_chrf(counts: Integers) -> float:
    # A text's n-grams don't count where its reference is too short to have any.
    totals = (counts[:, :, 0] * (counts[:, :, 1] > 0)).sum(axis=0)
    reference_totals, matches = counts[:, :, 1:3].sum(axis=0).T
    if not matches.any():
        return 0
    orders = totals > 0
    precision = np.mean(matches[orders] / totals[orders])
    recall = np.mean(matches[orders] / reference_totals[orders])
    return float(100 * (1 + _CHRF_BETA**2) * precision * recall / (_CHRF_BETA**2 * precision + recall))


def compute_bleu(texts: Sequence[str], references: Sequence[str]) -> dict[str, float]:
    sides = [encode_words([text.split() for text in side]) for side in (texts, references)]
    return _compute_bleu(_count_ngrams(sides, len(texts), _BLEU_ORDER).sum(axis=0))


def summarize_statistics(statistics: Statistics) -> dict[str, Any]:
    """Scores from 0 to 100, and two ratios. Empty output scores 0."""
    word_counts = statistics.word_counts.sum(axis=0)
    trigrams, _, _, distinct_trigrams = word_counts[2]
    scores = _compute_bleu(word_counts) | {
        "chrf": _compute_chrf(statistics.character_counts),
        "rouge_l": 100 * statistics.rouge_l.mean(),
        "distinct": 100 * len(set(statistics.texts) - {""}) / len(statistics.texts),
        "repetition": 100 * (trigrams - distinct_trigrams) / (trigrams or 1),
    }
    samples = list(map(_compute_bleu, resample_sums(statistics.word_counts)))
    intervals = {f"{key}_interval": compute_interval([sample[key] for sample in samples]) for key in ("bleu1", "bleu4")}
    return {key: round(float(value), 4) for key, value in scores.items()} | intervals


def score_texts(texts: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
    return summarize_statistics(compute_statistics(texts, references))


def compare_bleu4(first: Statistics, second: Statistics) -> float:
    """The p-value of the difference in BLEU-4 between two systems on the same references."""
    counts = np.stack([first.word_counts, second.word_counts], axis=1)

    def compute_difference(sums: NDArray[Any]) -> float:
        return _compute_bleu(sums[1])["bleu4"] - _compute_bleu(sums[0])["bleu4"]

    return compute_p_value(compute_difference(counts.sum(axis=0)), list(map(compute_difference, resample_sums(counts))))
