"""Groups examples of similar length, so that little of a batch is padding."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
PADDING_ROW = -1
_MIN_WIDTH_STEP = 8


class Batch(NamedTuple):
    rows: Indices
    """Row indices. A static batch is filled to its row count with `PADDING_ROW`."""
    width: int


def build_batches(
    lengths: Indices, max_rows: int, max_tokens: int, rng: np.random.Generator | None = None, *, static: bool = False
) -> list[Batch]:
    """Every row once, in batches of at most `max_rows` rows and `max_tokens` padded tokens.

    A row longer than `max_tokens` gets its own batch. With `rng`, the batches come in random order, and a row has
    other neighbours in each epoch. With `static`, there are four widths per doubling of the length and one row count
    per width, so that a CUDA graph per shape covers all batches.
    """
    widths = _round_up_widths(lengths) if static else lengths
    if rng is None:
        sort_keys = widths.astype(float)
    elif static:
        sort_keys = widths + rng.random(len(lengths))
    else:
        sort_keys = widths * rng.uniform(0.9, 1.1, len(lengths))
    order = np.argsort(sort_keys, kind="stable")

    def get_capacity(width: int) -> int:
        return max(1, min(max_rows, max_tokens // max(width, 1)))

    def build_batch(rows: Indices, width: int) -> Batch:
        padding = get_capacity(width) - len(rows) if static else 0
        return Batch(np.pad(rows, (0, padding), constant_values=PADDING_ROW) if padding else rows, width)

    batches = []
    start = batch_width = 0
    for end, width in enumerate(widths[order].tolist()):
        if end - start >= get_capacity(max(batch_width, width)):
            batches.append(build_batch(order[start:end], batch_width))
            start = end
            batch_width = 0
        batch_width = max(batch_width, width)
    if len(order):
        batches.append(build_batch(order[start:], batch_width))
    if rng is not None:
        batches = [batches[index] for index in rng.permutation(len(batches))]
    return batches


def _round_up_widths(lengths: Indices) -> Indices:
    """Never above the longest row, which may be all that a pretrained model has positions for."""
    steps = np.maximum(2 ** np.log2(np.maximum(lengths - 1, 1)).astype(np.int64) // 4, _MIN_WIDTH_STEP)
    widths: Indices = np.minimum(-(-lengths // steps) * steps, lengths.max(initial=0))
    return widths
