"""Eisner's algorithm: finds the highest-scoring projective dependency tree with a single root."""

import numpy as np
from numpy.typing import NDArray

# Which end of a span is its head.
_LEFT = 0
_RIGHT = 1


def decode_tree(scores: NDArray[np.float32]) -> list[int]:
    """Returns each word's head. In `scores[word, head]`, head 0 is the root and word n is head n + 1."""
    word_count = len(scores)
    arc_scores = scores[:, 1:]
    complete = np.zeros((2, word_count, word_count))
    incomplete = np.zeros((2, word_count, word_count))
    complete_splits = np.zeros((2, word_count, word_count), int)
    incomplete_splits = np.zeros((word_count, word_count), int)
    for width in range(1, word_count):
        starts = np.arange(word_count - width)
        ends = starts + width
        start_column = starts[:, None]
        end_column = ends[:, None]
        splits = start_column + np.arange(width)
        joined = complete[_LEFT, start_column, splits] + complete[_RIGHT, splits + 1, end_column]
        incomplete_splits[starts, ends] = starts + joined.argmax(axis=1)
        incomplete[_LEFT, starts, ends] = joined.max(axis=1) + arc_scores[ends, starts]
        incomplete[_RIGHT, starts, ends] = joined.max(axis=1) + arc_scores[starts, ends]
        left = incomplete[_LEFT, start_column, splits + 1] + complete[_LEFT, splits + 1, end_column]
        right = complete[_RIGHT, start_column, splits] + incomplete[_RIGHT, splits, end_column]
        complete[_LEFT, starts, ends] = left.max(axis=1)
        complete_splits[_LEFT, starts, ends] = starts + 1 + left.argmax(axis=1)
        complete[_RIGHT, starts, ends] = right.max(axis=1)
        complete_splits[_RIGHT, starts, ends] = starts + right.argmax(axis=1)

    root = int((scores[:, 0] + complete[_RIGHT, 0] + complete[_LEFT, :, -1]).argmax())
    heads = [0] * word_count
    stack = [(_RIGHT, 0, root), (_LEFT, root, word_count - 1)]
    while stack:
        side, start, end = stack.pop()
        if start < end:
            child = int(complete_splits[side, start, end])
            head = start if side == _LEFT else end
            heads[child] = head + 1
            arc_start, arc_end = sorted((head, child))
            split = int(incomplete_splits[arc_start, arc_end])
            stack += [(_LEFT, arc_start, split), (_RIGHT, split + 1, arc_end)]
            stack.append((_LEFT, child, end) if side == _LEFT else (_RIGHT, start, child))
    return heads
