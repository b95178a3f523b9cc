"""Scores the candidates of each input, by their expected overlap with the real review."""

import torch
from torch import Tensor

from training.generation.data.attributes import ITEM, RATING, UNKNOWN, USER
from training.generation.data.corpus import Corpus
from training.generation.data.vocabulary import PAD
from training.generation.decoding.mbr import FeatureExtractor, OverlapTable, build_overlap_table, compute_gains
from training.generation.models.base import Family

# For each attribute, the most training reviews that serve as references, and the `prior_count` of their table.
_REFERENCE_LIMITS = {USER: (200, 1), ITEM: (200, 20), RATING: (3000, 0)}
_TABLE_CHUNK_TOKENS = 1_000_000


class CandidateScorer:
    """The references are the training reviews of the same user, item and rating, which predict the real review better
    than samples do. For a model that keeps no training reviews, they are the input's other candidates.
    """

    def __init__(self, family: Family, ids: Tensor) -> None:
        """`ids` is on the model's device."""
        self._config = family.config
        self._extractor = FeatureExtractor(family.vocabulary.pieces, ids.device)
        self._tables: dict[int, OverlapTable] = {}
        self.can_score_partial = family.corpus is not None
        if family.corpus:
            self._tables = {column: self._build_table(family.corpus, ids, column) for column in _REFERENCE_LIMITS}

    def compute_scores(self, tokens: Tensor, ids: Tensor, target_lengths: Tensor | None = None) -> Tensor:
        """Per token. A text below its target length counts as that long, so brevity doesn't pay.

        Without `target_lengths`, the texts are unfinished. With them, each input has `candidates` consecutive rows,
        and a target length of 0 stands for their mean length.
        """
        config = self._config
        lengths = (tokens != PAD).sum(dim=1) + 1
        divisors = lengths
        if target_lengths is not None:
            mean_lengths = lengths.view(-1, config.candidates).float().mean(dim=1).repeat_interleave(config.candidates)
            divisors = torch.maximum(lengths, torch.where(target_lengths > 0, target_lengths, mean_lengths))
        return self._compute_overlap(tokens, ids) / divisors

    def _compute_overlap(self, tokens: Tensor, ids: Tensor) -> Tensor:
        features = self._extractor.extract_padded(tokens)
        if not self._tables:
            inputs = torch.arange(len(tokens), device=tokens.device) // self._config.candidates
            return compute_gains(features, inputs, build_overlap_table(features, inputs))
        gains = [compute_gains(features, ids[:, column], table) for column, table in self._tables.items()]
        return torch.stack(gains).sum(dim=0)

    def _build_table(self, corpus: Corpus, ids: Tensor, column: int) -> OverlapTable:
        """In chunks of whole groups, since the features of a text take a hundred times its memory."""
        max_references, prior_count = _REFERENCE_LIMITS[column]
        all_groups = corpus.texts.ids[:, column]
        rows = (torch.isin(all_groups, ids[:, column]) & (all_groups != UNKNOWN)).nonzero()[:, 0]
        groups, order = all_groups[rows].sort(stable=True)
        group_starts = torch.searchsorted(groups, groups)
        strides = (torch.searchsorted(groups, groups, right=True) - group_starts) // max_references + 1
        is_kept = (torch.arange(len(rows), device=rows.device) - group_starts) % strides == 0
        rows, groups = rows[order][is_kept], groups[is_kept]
        chunk_indices = corpus.texts.lengths[rows].cumsum(0)[torch.searchsorted(groups, groups)] // _TABLE_CHUNK_TOKENS
        tables = [OverlapTable(rows[:0], rows[:0].float())]
        for chunk_index in chunk_indices.unique():
            texts = corpus.texts.select(rows[chunk_indices == chunk_index])
            features = self._extractor.extract(texts.tokens, texts.owners, len(texts.lengths))
            tables.append(build_overlap_table(features, texts.ids[:, column], prior_count))
        return OverlapTable(*map(torch.cat, zip(*tables, strict=True)))
