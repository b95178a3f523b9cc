"""Reviews as the tensors of next-token prediction."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor
from torch.nn import functional

from training.engine.examples import Examples
from training.generation.data.vocabulary import BOS, EOS, PAD, UNK

_MAX_REPEATS = 10


class TextExamples(Examples):
    conditions: Tensor

    def __init__(self, texts: Sequence[Sequence[int]], conditions: Tensor, max_length: int) -> None:
        """A text of over `max_length` tokens is truncated, and so has no end token."""
        super().__init__([[*text, EOS] for text in texts], max_length)
        self.register_buffer("conditions", conditions)

    @property
    def unknown_share(self) -> float:
        return int((self.tokens == UNK).sum()) / len(self.tokens)

    def gather_batch(self, rows: Tensor, width: int) -> dict[str, Tensor]:
        indices, mask = self.locate_tokens(rows, width)
        targets = self.tokens[indices].masked_fill(~mask, PAD)
        tokens = shift_right(targets).masked_fill(~mask, PAD)
        return {"conditions": self.conditions[rows], "tokens": tokens, "targets": targets}

    def rebalance(self, ratings: Tensor, strength: float) -> None:
        """Repeats the reviews of rare ratings in each epoch. At a `strength` of 1, all ratings are equally frequent."""
        counts = np.bincount(ratings.numpy())
        repeats = np.minimum((counts.max() / counts[ratings.numpy()]) ** strength, _MAX_REPEATS)
        ends = np.cumsum(repeats).round().astype(np.int64)
        self.epoch_rows = np.repeat(np.arange(len(repeats)), np.diff(ends, prepend=0))


def shift_right(targets: Tensor) -> Tensor:
    """The inputs from which a model predicts `targets`."""
    return functional.pad(targets, (1, -1), value=BOS)
