"""A biaffine parser (Dozat and Manning, 2017) over each word's lemma and suffixes.

The network's attribute names and the feature strings are keys in `parser.model`.
"""

import torch
from torch import Tensor, nn

from turkish.casing import lower
from turkish.morphology.options import Analysis

MAX_FEATURES = 12  # per word
_EMBEDDING_SIZE = 96
_HIDDEN_SIZE = 128
_ARC_SIZE = 128
_LABEL_SIZE = 64
_MAX_DISTANCE = 12


def extract_features(analysis: Analysis) -> list[str]:
    word = lower(analysis.word)
    tags = analysis.reading.tags
    features = [
        f"u {analysis.upos}",
        f"k {analysis.reading.kind}{analysis.word[0].isupper()}",
        f"w {word}",
        f"l {lower(analysis.lemma)}",
        f"e {word[-3:]}",
        f"z {analysis.upos}{''.join(tags[-1:])}",
        *(f"t {tag}" for tag in reversed(tags)),
    ]
    return features[:MAX_FEATURES]


class BiaffineNetwork(nn.Module):
    def __init__(self, feature_count: int, treebank_count: int, relation_count: int) -> None:
        super().__init__()
        self.signs = nn.EmbeddingBag(feature_count, _EMBEDDING_SIZE, mode="sum", padding_idx=0)
        self.treebanks = nn.Embedding(treebank_count, _EMBEDDING_SIZE)
        self.lstm = nn.LSTM(_EMBEDDING_SIZE, _HIDDEN_SIZE, 2, batch_first=True, bidirectional=True, dropout=0.33)
        self.root = nn.Parameter(torch.zeros(1, 1, 2 * _HIDDEN_SIZE))
        self.roles = nn.Sequential(
            nn.Dropout(0.3), nn.Linear(2 * _HIDDEN_SIZE, 2 * _ARC_SIZE + 2 * _LABEL_SIZE), nn.LeakyReLU(0.1)
        )
        self.arc = nn.Linear(_ARC_SIZE, _ARC_SIZE)
        self.distance = nn.Linear(_ARC_SIZE, 2 * _MAX_DISTANCE + 1)
        self.relation = nn.Linear(3 * _LABEL_SIZE, relation_count)
        nn.init.normal_(self.signs.weight, std=0.15)
        nn.init.zeros_(self.treebanks.weight)
        nn.init.zeros_(self.arc.weight)

    def forward(self, feature_ids: Tensor, treebank_ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns each word's head scores, and the inputs of `score_relations`. Sentences must have equal lengths."""
        batch_size, length, _ = feature_ids.shape
        if self.training:
            feature_ids = feature_ids * (torch.rand(feature_ids.shape) > 0.15)
        inputs = (
            self.signs(feature_ids.flatten(0, 1)).view(batch_size, length, -1) + self.treebanks(treebank_ids)[:, None]
        )
        states = torch.cat([self.root.expand(batch_size, 1, -1), self.lstm(inputs)[0]], dim=1)
        child, head, child_label, head_label = self.roles(states).split(
            [_ARC_SIZE, _ARC_SIZE, _LABEL_SIZE, _LABEL_SIZE], dim=2
        )
        distances = (torch.arange(length + 1) - torch.arange(1, length + 1)[:, None]).clamp(
            -_MAX_DISTANCE, _MAX_DISTANCE
        ) + _MAX_DISTANCE
        distances[:, 0] = _MAX_DISTANCE
        child = child[:, 1:]
        arc_scores = self.arc(child) @ head.mT
        distance_scores = self.distance(child).gather(2, distances.expand(batch_size, -1, -1))
        return arc_scores + distance_scores, child_label[:, 1:], head_label

    def score_relations(self, child: Tensor, head: Tensor, heads: Tensor) -> Tensor:
        head = head.gather(1, heads[:, :, None].expand(-1, -1, _LABEL_SIZE))
        scores: Tensor = self.relation(torch.cat([child, head, child * head], dim=2))
        return scores
