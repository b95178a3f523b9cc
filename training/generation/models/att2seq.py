"""The thesis's model: Att2Seq (Dong et al., 2017), with optional residual context.

The attention's result never re-enters the recurrence. So a batch takes one fused call per LSTM layer, and decoding
is the same code called with one token.
"""

import torch
from torch import Tensor, nn

from training.engine.recurrent import run_recurrent
from training.generation.config import Att2SeqConfig
from training.generation.data.attributes import UNKNOWN
from training.generation.data.vocabulary import PAD
from training.generation.decoding.search import State
from training.generation.models import layers


class Att2Seq(nn.Module):
    def __init__(self, config: Att2SeqConfig, vocabulary_size: int, attribute_counts: tuple[int, ...]) -> None:
        super().__init__()
        self.config = config
        context_size = config.attribute_size * len(attribute_counts)
        self.attributes = nn.ModuleList(nn.Embedding(count, config.attribute_size) for count in attribute_counts)
        self.encoder = nn.Linear(context_size, config.layers * config.hidden_size)
        self.words = nn.Embedding(vocabulary_size, config.word_size)
        self.lstm = layers.build_lstm(config.word_size + (context_size if config.residual else 0), config)
        self.dropout = nn.Dropout(config.dropout)
        # The attention score w · [h; g] as two terms, so that no (token, attribute) pair is ever built.
        self.score_state = nn.Linear(config.hidden_size, 1, bias=False)
        self.score_attribute = nn.Linear(config.attribute_size, 1, bias=False)
        self.mix = nn.Linear(config.attribute_size + config.hidden_size, config.hidden_size)
        self.output = nn.Linear(config.hidden_size, vocabulary_size)
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.08, 0.08)

    def start(self, conditions: Tensor) -> State:
        """Each row's attribute vectors, initial hidden state and initial cell state."""
        if self.training:
            dropped = torch.rand(conditions.shape, device=conditions.device) < self.config.attribute_dropout
            conditions = conditions.masked_fill(dropped, UNKNOWN)
        vectors = torch.stack([table(conditions[:, index]) for index, table in enumerate(self.attributes)], dim=1)
        hidden = torch.tanh(self.encoder(vectors.flatten(1))).float().view(len(vectors), self.config.layers, -1)
        return vectors, hidden, torch.zeros_like(hidden)

    def embed_inputs(self, tokens: Tensor, vectors: Tensor) -> Tensor:
        inputs: Tensor = self.dropout(self.words(tokens))
        if not self.config.residual:
            return inputs
        return torch.cat([inputs, vectors.flatten(1)[:, None].expand(-1, tokens.shape[1], -1)], dim=2)

    def attend(self, outputs: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """For each of the LSTM's outputs, the attended attribute vector beside it, and the attention weights."""
        outputs = self.dropout(outputs)
        weights = torch.tanh(self.score_state(outputs) + self.score_attribute(vectors).mT).softmax(dim=2)
        return torch.cat([weights @ vectors, outputs], dim=2), weights

    def compute_logits(self, features: Tensor) -> Tensor:
        return layers.project_aligned(torch.tanh(self.mix(features)), self.output.weight, self.output.bias)

    def _read_tokens(self, tokens: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        vectors, *memory = state
        outputs, next_memory = run_recurrent(self.lstm, self.embed_inputs(tokens, vectors), memory)
        return *self.attend(outputs, vectors), (vectors, *next_memory)

    def compute_attention(self, conditions: Tensor, tokens: Tensor) -> Tensor:
        return self._read_tokens(tokens, self.start(conditions))[1]

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        features, _, state = self._read_tokens(tokens[:, None], state)
        return self.compute_logits(features[:, 0]), state

    def forward(self, conditions: Tensor, tokens: Tensor, targets: Tensor) -> Tensor:
        """The summed loss."""
        features = self._read_tokens(tokens, self.start(conditions))[0]
        chunk_rows = layers.get_chunk_rows(self.output.out_features)
        return layers.compute_token_losses(self.compute_logits, features, targets, targets != PAD, chunk_rows).sum()
