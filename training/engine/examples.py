"""Training data as the loop reads it: resident on the device, and gathered into batches there."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from training.engine.batching import Batch, Indices


class Examples(nn.Module):
    """Token sequences, stored end to end. Subclasses register further tensors as buffers, which `to` then moves.

    `model(**examples.gather_batch(rows, width))` is the loss summed over those rows. The row index -1 is an empty
    sequence that adds nothing to the loss.
    """

    tokens: Tensor
    spans: Tensor

    def __init__(self, sequences: Sequence[Sequence[int]], max_length: int | None = None) -> None:
        super().__init__()
        full_lengths = np.fromiter(map(len, sequences), np.int64, len(sequences))
        self.lengths: Indices = np.minimum(full_lengths, max_length or full_lengths)
        self.truncated_count = int((self.lengths < full_lengths).sum())
        self.epoch_rows: Indices = np.arange(len(sequences))
        """The rows of one epoch. A row may occur several times."""
        spans = np.column_stack([full_lengths.cumsum() - full_lengths, self.lengths])
        self.register_buffer("spans", torch.from_numpy(np.pad(spans, ((0, 1), (0, 0)))))
        self.register_buffer("tokens", torch.from_numpy(np.fromiter(chain.from_iterable(sequences), np.int64)))

    def locate_tokens(self, rows: Tensor, width: int) -> tuple[Tensor, Tensor]:
        """Indices into `tokens` of shape (rows, width), and the mask of those that are not padding."""
        starts, lengths = self.spans[rows, :, None].unbind(dim=1)
        positions = torch.arange(width, device=rows.device)
        mask = positions < lengths
        return (starts + positions) * mask, mask

    def gather_batch(self, rows: Tensor, width: int) -> dict[str, Tensor]:
        """Must not synchronize with the host, since it is captured in a CUDA graph."""
        raise NotImplementedError

    def count_tokens(self, batches: Sequence[Batch]) -> int:
        rows = np.concatenate([batch.rows for batch in batches])
        return int(self.lengths[rows[rows >= 0]].sum())

    def upload_batches(self, batches: Sequence[Batch]) -> Iterator[tuple[Tensor, int]]:
        """Each batch's rows on the device, and its width, with one transfer for all."""
        rows = torch.from_numpy(np.concatenate([batch.rows for batch in batches])).to(self.tokens.device)
        parts = torch.split(rows, [len(batch.rows) for batch in batches])
        return zip(parts, (batch.width for batch in batches), strict=True)
