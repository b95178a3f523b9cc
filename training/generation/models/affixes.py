"""Embeddings that subwords share by their first and last characters, such as a stem or a suffix's vowel."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn

_PREFIX_LENGTHS = (1, 2, 3, 4, 5, 6)
_SUFFIX_LENGTHS = (1, 2, 3, 4)


class AffixEmbeddings(nn.Module):
    _affix_ids: Tensor

    def __init__(self, pieces: Sequence[str], size: int) -> None:
        super().__init__()
        affixes = [
            [("prefix", piece[:length]) if len(piece) >= length else None for length in _PREFIX_LENGTHS]
            + [("suffix", piece[-length:]) if len(piece) >= length else None for length in _SUFFIX_LENGTHS]
            for piece in pieces
        ]
        counts = Counter(affix for row in affixes for affix in row)
        shared = (affix for affix, count in counts.items() if affix and count > 1)
        ids: dict[tuple[str, str] | None, int] = {affix: index for index, affix in enumerate(shared, 1)}
        affix_ids = torch.tensor([[ids.get(affix, 0) for affix in row] for row in affixes])
        self.register_buffer("_affix_ids", affix_ids, persistent=False)
        self.weight = nn.Parameter(torch.zeros(len(ids) + 1, size))

    def forward(self) -> Tensor:
        """The term to add to each subword's embedding, scaled down because up to ten affixes learn from it."""
        return 0.4 * nn.functional.embedding_bag(self._affix_ids, self.weight, mode="sum", padding_idx=0)
