import itertools

import numpy as np
import pytest

from turkish import parse
from turkish.syntax.eisner import decode_tree


def test_a_sentence_is_parsed():
    [tree] = parse("Küçük çocuklar elmayı yedi.")
    assert [(word.head, word.relation) for word in tree] == [
        (2, "amod"),
        (4, "nsubj"),
        (4, "obj"),
        (0, "root"),
        (4, "punct"),
    ]


def is_tree(heads):
    def get_depth(word, steps=0):
        return steps if not word or steps > len(heads) else get_depth(heads[word - 1], steps + 1)

    return heads.count(0) == 1 and all(get_depth(word) <= len(heads) for word in range(1, len(heads) + 1))


def test_a_very_long_sentence_is_one_tree():
    [tree] = parse("güzel film ve " * 120, tokenized=True)
    assert is_tree([word.head for word in tree])


@pytest.mark.parametrize("seed", range(12))
def test_decoding_finds_the_best_projective_tree(seed):
    count = seed % 4 + 1
    scores = np.random.default_rng(seed).normal(size=(count, count + 1)).astype(np.float32)

    def has_crossing_arcs(heads):
        arcs = [sorted(arc) for arc in enumerate(heads, 1)]
        return any(a < c < b < d for a, b in arcs for c, d in arcs)

    trees = [
        list(heads)
        for heads in itertools.product(range(count + 1), repeat=count)
        if is_tree(list(heads)) and not has_crossing_arcs(heads)
    ]
    assert decode_tree(scores) == max(trees, key=lambda heads: scores[range(count), heads].sum())
