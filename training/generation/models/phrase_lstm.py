"""The default model: a subword LSTM, and a gate that mixes its prediction with n-gram counts and a pointer.

A row of conditions is the user, item and rating, the planned length, the item's categories, and its title's subwords.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.engine.recurrent import run_recurrent
from training.generation.config import PhraseConfig
from training.generation.data.attributes import ITEM, RATING, UNKNOWN, USER
from training.generation.data.vocabulary import BOS, PAD
from training.generation.decoding.search import State
from training.generation.models import layers
from training.generation.models.affixes import AffixEmbeddings
from training.generation.models.ngram_index import CONTEXT_LENGTH, SOURCES, NgramIndex
from training.generation.models.unigram_index import COLUMNS, UnigramIndex

LENGTH = 3
CATEGORIES = slice(4, 8)
TITLE = slice(8, 20)
_LENGTH_BOUNDARIES = (-20, -8, -3, 0, 3, 6, 10, 16, 25, 40, 65, 100, 160, 250)
# Training adds this much noise to the log-length, so the model ends with a sentence and doesn't count down to a word.
_LENGTH_NOISE = 0.15
_GATE_SIZE = 64
_POINTER_SIZE = 32
_POINTER_POSITIONS = 512  # the most tokens that the pointer copies from, which keeps its cost linear
_MIN_PROBABILITY = 1e-30
OPTIONAL_MODULES = ("affixes.", "unigram_weights.", "pointer.")


class PhraseLSTM(nn.Module):
    _length_boundaries: Tensor
    _source_columns: Tensor

    def __init__(
        self, config: PhraseConfig, pieces: Sequence[str], attribute_counts: tuple[int, ...], category_count: int
    ) -> None:
        super().__init__()
        self.config = config
        vocabulary_size = len(pieces)
        attribute_size, word_size = config.attribute_size, config.word_size
        counts = (*attribute_counts, category_count + 1)
        self.attributes = nn.ModuleList(nn.Embedding(count, attribute_size) for count in counts)
        self.lengths = nn.Embedding(2 * (len(_LENGTH_BOUNDARIES) + 2), attribute_size)
        self.words = nn.Embedding(vocabulary_size, word_size)
        self.word_bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.title = nn.Linear(word_size, attribute_size)
        self.lstm = layers.build_lstm(word_size + attribute_size, config)
        self.output = nn.Linear(config.hidden_size + attribute_size, word_size)
        self.gate = nn.Sequential(
            nn.Linear(word_size + 2 * len(SOURCES), _GATE_SIZE), nn.ReLU(), nn.Linear(_GATE_SIZE, 1 + len(SOURCES))
        )
        self.affixes = AffixEmbeddings(pieces, word_size) if config.affix_embeddings else None
        self.unigram_weights = nn.Linear(word_size, len(COLUMNS)) if config.unigram_context else None
        self.pointer = nn.Linear(config.hidden_size, 2 * _POINTER_SIZE) if config.pointer else None
        if self.unigram_weights:
            nn.init.zeros_(self.unigram_weights.weight)
            nn.init.constant_(self.unigram_weights.bias, 0.3)
        for table in (*self.attributes, self.lengths):
            nn.init.zeros_(table.get_parameter("weight"))
        nn.init.normal_(self.words.weight, std=word_size**-0.5)
        self.register_buffer("_length_boundaries", torch.tensor(_LENGTH_BOUNDARIES), persistent=False)
        self.register_buffer("_source_columns", torch.tensor([column for column, _ in SOURCES]), persistent=False)

    def compute_embeddings(self) -> Tensor:
        """Of every subword. They are the output layer's weights too."""
        return self.words.weight + self.affixes() if self.affixes else self.words.weight

    def _embed_conditions(self, conditions: Tensor, embeddings: Tensor) -> Tensor:
        """One vector per review. An item with no training review has no embedding of its own."""
        users, items, ratings, categories = self.attributes
        is_untrained = conditions[:, ITEM] >= len(items.get_parameter("weight"))
        vector = users(conditions[:, USER]) + ratings(conditions[:, RATING])
        vector = vector + items(conditions[:, ITEM].masked_fill(is_untrained, UNKNOWN))
        title = self.title(functional.embedding(conditions[:, TITLE], embeddings).mean(dim=1))
        embedded: Tensor = vector + categories(conditions[:, CATEGORIES]).sum(dim=1) + title
        return embedded

    def _apply_dropout(self, values: Tensor) -> Tensor:
        """One mask per review, which regularizes a recurrent network better and is cheaper to draw."""
        if not self.training:
            return values
        return values * functional.dropout(torch.ones_like(values[:, :1]), self.config.dropout)

    def start(self, conditions: Tensor, embeddings: Tensor) -> State:
        zeros = torch.zeros(len(conditions), self.config.layers, self.config.hidden_size, device=conditions.device)
        planned = conditions[:, LENGTH, None].contiguous()
        return self._embed_conditions(conditions, embeddings), planned, torch.zeros_like(planned), zeros, zeros

    def read_tokens(self, tokens: Tensor, state: State, embeddings: Tensor) -> tuple[Tensor, Tensor, State]:
        """The features of the output layer, the LSTM's outputs, and the new state."""
        embedded, planned, offset, *memory = state
        positions = offset + torch.arange(tokens.shape[1], device=tokens.device)
        remaining, total = (
            (torch.bucketize(length, self._length_boundaries) + 1) * (planned > 0)
            for length in (planned - positions, planned)
        )
        context = embedded[:, None] + self.lengths(remaining) + self.lengths(total + len(_LENGTH_BOUNDARIES) + 2)
        words = self._apply_dropout(functional.embedding(tokens, embeddings) * (self.config.word_size**0.5 / 2))
        outputs, next_memory = run_recurrent(self.lstm, torch.cat([words, context], dim=2), memory)
        outputs = self._apply_dropout(outputs)
        features = self.output(torch.cat([outputs, context.to(outputs.dtype)], dim=2))
        return features, outputs, (embedded, planned, offset + tokens.shape[1], *next_memory)

    def compute_logits(self, features: Tensor, embeddings: Tensor, unigram_scores: Tensor | None) -> Tensor:
        """The context decides at each token how much the user's and the item's vocabulary count."""
        logits = layers.project_aligned(features, embeddings, self.word_bias)
        if self.unigram_weights is None or unigram_scores is None:
            return logits
        return logits.baddbmm_(self.unigram_weights(features), unigram_scores.to(logits.dtype))

    def compute_log_weights(self, features: Tensor, support: Tensor, pointer_logits: Tensor | None) -> Tensor:
        """Of the network, then of each n-gram source, then of each earlier token that the pointer may copy."""
        logits: Tensor = self.gate(torch.cat([features, support.flatten(2).to(features.dtype)], dim=2)).float()
        logits = logits.masked_fill(functional.pad(support[..., 0] == 0, (1, 0)), -torch.inf)
        return (logits if pointer_logits is None else torch.cat([logits, pointer_logits], dim=2)).log_softmax(dim=2)

    def _apply_attribute_dropout(self, conditions: Tensor) -> tuple[Tensor, Tensor]:
        """The conditions that the network sees in training, and whether each of the first four columns is shown."""
        device, row_count = conditions.device, len(conditions)
        is_shown = torch.rand(row_count, 4, device=device) >= self.config.attribute_dropout
        conditions = conditions.clone()
        noise = torch.randn(row_count, device=device).mul(_LENGTH_NOISE).exp()
        conditions[:, LENGTH] = (conditions[:, LENGTH] * noise).ceil()
        conditions[:, :4] *= is_shown
        # An id's embedding has seen this review, unlike the counts. Hiding it often limits overfitting to it.
        conditions[:, :2] *= torch.rand(row_count, 2, device=device) >= self.config.id_dropout
        return conditions, is_shown

    def forward(
        self,
        conditions: Tensor,
        tokens: Tensor,
        targets: Tensor,
        evidence: Tensor,
        unigram_scores: Tensor | None = None,
    ) -> Tensor:
        """The summed loss. Outside training the length is hidden, so that the loss covers the whole text."""
        if self.training:
            conditions, is_shown = self._apply_attribute_dropout(conditions)
            evidence = evidence * is_shown[:, None, self._source_columns, None]
            unigram_scores = None if unigram_scores is None else unigram_scores * is_shown[:, : len(COLUMNS), None]
        else:
            conditions = conditions.clone()
            conditions[:, LENGTH].zero_()
        embeddings = self.compute_embeddings()
        features, outputs, _ = self.read_tokens(tokens, self.start(conditions, embeddings), embeddings)
        losses = self._compute_network_losses(features, targets, embeddings, unigram_scores)
        log_probabilities = [-losses[..., None], evidence[..., 0].float().log()]
        pointer_logits = None
        if self.pointer:
            queries, keys = self.pointer(outputs).chunk(2, dim=2)
            copied = slice(1, _POINTER_POSITIONS + 1)
            positions = torch.arange(tokens.shape[1], device=tokens.device)
            is_future = positions[copied] > positions[:, None]
            pointer_logits = _score_pointer(queries, keys[:, copied]).masked_fill(is_future, -torch.inf)
            log_probabilities.append((tokens[:, None, copied] == targets[:, :, None]).float().log())
        log_weights = self.compute_log_weights(features, evidence[..., 1:], pointer_logits)
        return -((log_weights + torch.cat(log_probabilities, dim=2)).logsumexp(dim=2) * (targets != PAD)).sum()

    def _compute_network_losses(
        self, features: Tensor, targets: Tensor, embeddings: Tensor, unigram_scores: Tensor | None
    ) -> Tensor:
        chunk_rows = max(1, layers.get_chunk_rows(len(embeddings)) // targets.shape[1])
        chunk_rows = chunk_rows if features.is_cpu else len(features)
        losses = []
        for index, chunk in enumerate(torch.split(features, chunk_rows)):
            rows = slice(index * chunk_rows, (index + 1) * chunk_rows)
            logits = self.compute_logits(chunk, embeddings, None if unigram_scores is None else unigram_scores[rows])
            losses.append(layers.compute_cross_entropy(logits, targets[rows]))
        return torch.cat(losses)


def _score_pointer(queries: Tensor, keys: Tensor) -> Tensor:
    """The offset gives the pointer little weight at the start of training."""
    return (queries @ keys.mT).float() - 6


class PhraseStepper:
    """Its logits are the log-probabilities of the mixture."""

    def __init__(
        self, model: PhraseLSTM, ngrams: NgramIndex, unigrams: UnigramIndex | None, temperature: float
    ) -> None:
        """`temperature` applies to the network alone. On the mixture, it would favour replaying the n-gram counts."""
        self._model = model
        self._temperature = temperature
        self._ngrams = ngrams
        self._unigrams = unigrams
        self._embeddings = model.compute_embeddings().detach()
        # Of the current batch's distinct users and items. In the state, they would be copied whenever a row finishes.
        self._unigram_scores: Tensor | None = None
        self._network_probabilities = torch.zeros(0, 0)

    def start(self, conditions: Tensor) -> State:
        ids = conditions[:, :LENGTH]
        pairs, score_rows = (ids[:, USER] * 2**32 + ids[:, ITEM]).unique(return_inverse=True)
        distinct_ids = torch.stack([pairs // 2**32, pairs % 2**32], dim=1)
        self._unigram_scores = self._unigrams.compute_scores(distinct_ids) if self._unigrams else None
        context = conditions.new_full((len(conditions), CONTEXT_LENGTH), BOS)
        copied_tokens = conditions.new_zeros(len(conditions), 0)
        keys = torch.zeros(len(conditions), 0, _POINTER_SIZE, device=conditions.device)
        return ids, score_rows, context, copied_tokens, keys, *self._model.start(conditions, self._embeddings)

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        model = self._model
        ids, score_rows, context, copied_tokens, keys, *model_state = state
        context = torch.cat([tokens[:, None], context[:, :-1]], dim=1)
        spans, support = self._ngrams.look_up(ids, context)
        features, outputs, next_state = model.read_tokens(tokens[:, None], tuple(model_state), self._embeddings)
        pointer_logits = None
        if model.pointer:
            query, key = model.pointer(outputs).chunk(2, dim=2)
            copied_tokens = torch.cat([copied_tokens[:, 1 - _POINTER_POSITIONS :], tokens[:, None]], dim=1)
            keys = torch.cat([keys[:, 1 - _POINTER_POSITIONS :].to(key.dtype), key], dim=1)
            is_special = (copied_tokens == PAD) | (copied_tokens == BOS)
            pointer_logits = _score_pointer(query, keys).masked_fill(is_special[:, None], -torch.inf)
        weights = model.compute_log_weights(features, support[:, None], pointer_logits)[:, 0].exp()
        network_weights, source_weights, pointer_weights = weights.tensor_split((1, 1 + len(SOURCES)), dim=1)
        unigram_scores = None if self._unigram_scores is None else self._unigram_scores[score_rows]
        logits = model.compute_logits(features, self._embeddings, unigram_scores)[:, 0]
        self._network_probabilities = logits.div_(self._temperature).softmax(dim=1, dtype=torch.float32)
        probabilities = self._network_probabilities * network_weights
        self._ngrams.add_distributions(probabilities, spans, source_weights)
        probabilities.scatter_add_(1, copied_tokens, pointer_weights)
        return probabilities.log_(), (ids, score_rows, context, copied_tokens, keys, *next_state)

    def score_tokens(self, rows: Tensor, tokens: Tensor) -> Tensor:
        """By the network alone, since the counts also favour a sentence that is spliced from two others."""
        return self._network_probabilities[rows, tokens].clamp(min=_MIN_PROBABILITY).log() * self._temperature
