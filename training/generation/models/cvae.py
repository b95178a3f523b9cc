"""A conditional variational autoencoder with a discriminator, after Park et al. (2019). All three parts are GRUs.

The decoder tends to ignore z, so the KL term is annealed, has free bits, and the decoder's inputs are dropped.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.engine.recurrent import run_recurrent
from training.exports import ManifestSummary, Review
from training.generation.config import CvaeConfig
from training.generation.data.attributes import ITEM, RATING, UNKNOWN, Attributes
from training.generation.data.subwords import Subwords
from training.generation.data.vocabulary import PAD, UNK
from training.generation.decoding.search import State, Stepper
from training.generation.models import layers
from training.generation.models.base import Family

_DISCRIMINATOR_SIZE = 64
_SOFT_TOKEN_COUNT = 8  # of the decoder's likeliest tokens, whose expected embedding the discriminator reads
_EMBEDDING_SCALE = 4


class GruDiscriminator(nn.Module):
    """Each token adds to the log-odds that the text is positive, by an amount that depends on those before."""

    def __init__(self, vocabulary_size: int) -> None:
        super().__init__()
        self.words = nn.Embedding(vocabulary_size, _DISCRIMINATOR_SIZE)
        self.gru = nn.GRU(_DISCRIMINATOR_SIZE, _DISCRIMINATOR_SIZE, batch_first=True)
        self.evidence = nn.Linear(2 * _DISCRIMINATOR_SIZE, 1)
        nn.init.normal_(self.words.weight, std=0.1)

    def forward(self, vectors: Tensor) -> Tensor:
        """The log-odds after each token."""
        inputs = functional.dropout(vectors, 0.3, self.training)
        features = torch.cat([run_recurrent(self.gru, inputs)[0], inputs], dim=2)
        evidence: Tensor = self.evidence(features)[:, :, 0].float()
        return evidence.cumsum(dim=1) / (torch.arange(vectors.shape[1], device=vectors.device) + 9).sqrt() * 3

    def start(self, row_count: int) -> State:
        zeros = self.words.weight.new_zeros(row_count, _DISCRIMINATOR_SIZE)
        return zeros, zeros[:, 0], zeros[:, 0]

    def read_tokens(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        hidden, total, length = state
        vectors = self.words(tokens)
        hidden = run_recurrent(self.gru, vectors[:, None], [hidden[:, None]])[0][:, 0].float()
        total = total + self.evidence(torch.cat([hidden, vectors], dim=1))[:, 0]
        return total / (length + 9).sqrt() * 3, (hidden, total, length + 1)

    @torch.no_grad()
    def compute_log_odds(self, tokens: Tensor) -> Tensor:
        state = self.start(len(tokens))
        log_odds = torch.zeros(len(tokens), device=tokens.device)
        for column in tokens.T:
            current, state = self.read_tokens(column, state)
            log_odds = torch.where(column == PAD, log_odds, current)
        return log_odds


class Cvae(nn.Module):
    _polarities: Tensor
    steps: Tensor

    def __init__(self, config: CvaeConfig, vocabulary_size: int, item_count: int, polarities: list[int]) -> None:
        super().__init__()
        self.config = config
        context_size = config.latent_size + len(polarities) + config.attribute_size
        self.words = nn.Embedding(vocabulary_size, config.word_size)
        self.items = nn.Embedding(item_count, config.attribute_size)
        self.encoder = nn.GRU(config.word_size, config.hidden_size // 2, batch_first=True)
        self.posterior = nn.Linear(config.hidden_size // 2 + len(polarities), 2 * config.latent_size)
        self.first_state = nn.Linear(context_size, config.layers * config.hidden_size)
        self.decoder = nn.GRU(config.word_size, config.hidden_size, config.layers, batch_first=True)
        self.output = nn.Linear(config.hidden_size, config.word_size)
        self.word_bias = nn.Parameter(torch.zeros(vocabulary_size))
        self.discriminator = GruDiscriminator(vocabulary_size)
        nn.init.normal_(self.words.weight, std=config.word_size**-0.5)
        nn.init.zeros_(self.items.weight)
        self.register_buffer("_polarities", torch.tensor(polarities), persistent=False)
        self.register_buffer("steps", torch.zeros(()))

    def _encode_rating(self, conditions: Tensor) -> Tensor:
        return (conditions[:, RATING, None] == torch.arange(len(self._polarities), device=conditions.device)).float()

    def compute_initial_state(self, z: Tensor, conditions: Tensor) -> Tensor:
        context = torch.cat([z, self._encode_rating(conditions), self.items(conditions[:, ITEM])], dim=1)
        return torch.tanh(self.first_state(context)).float().view(len(z), self.config.layers, -1)

    def read_tokens(self, tokens: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        outputs, [next_state] = run_recurrent(self.decoder, self.words(tokens) * _EMBEDDING_SCALE, [state])
        return self.output(functional.dropout(outputs, self.config.dropout, self.training)), next_state

    def compute_logits(self, features: Tensor) -> Tensor:
        return layers.project_aligned(features, self.words.weight, self.word_bias)

    def forward(self, conditions: Tensor, tokens: Tensor, targets: Tensor) -> Tensor:
        """Outside training, the negative evidence lower bound."""
        config, device = self.config, tokens.device
        mask = targets != PAD
        is_real_row = mask[:, :1]
        encoded = run_recurrent(self.encoder, self.words(targets) * _EMBEDDING_SCALE)[0]
        summary = encoded.masked_fill(~mask[:, :, None], -1).amax(dim=1)
        posterior = self.posterior(torch.cat([summary, self._encode_rating(conditions)], dim=1))
        mean, log_variance = posterior.float().chunk(2, dim=1)
        divergence: Tensor = 0.5 * (mean**2 + log_variance.exp() - 1 - log_variance) * is_real_row
        if self.training:
            conditions = conditions.clone()
            conditions[:, ITEM].masked_fill_(torch.rand(len(mean), device=device) < config.attribute_dropout, UNKNOWN)
            tokens = tokens.masked_fill(torch.rand(tokens.shape, device=device) < config.word_dropout, UNK)
        z = mean + torch.randn_like(mean) * (0.5 * log_variance).exp()
        features = self.read_tokens(tokens, self.compute_initial_state(z, conditions))[0]
        chunk_rows = layers.get_chunk_rows(len(self.word_bias))
        loss = layers.compute_token_losses(self.compute_logits, features, targets, mask, chunk_rows).sum()
        if not self.training:
            return loss + divergence.sum()
        self.steps += 1
        charged_divergence = torch.maximum(divergence.sum(dim=0), config.free_bits * is_real_row.sum()).sum()
        annealing = (self.steps / config.annealing_steps).clamp(max=1)
        return loss + annealing * charged_divergence + self._compute_discriminator_loss(conditions, features, targets)

    def _compute_discriminator_loss(self, conditions: Tensor, features: Tensor, targets: Tensor) -> Tensor:
        """It reads the real text, and the decoder's likeliest tokens, through which its gradient trains the decoder."""
        with torch.no_grad():
            likeliest = self.compute_logits(features).topk(_SOFT_TOKEN_COUNT).indices
        logits = (self.words(likeliest) @ features[..., None])[..., 0] + self.word_bias[likeliest]
        soft_vectors = (logits.softmax(dim=2)[..., None] * self.discriminator.words(likeliest).detach()).sum(dim=2)
        log_odds = self.discriminator(torch.cat([self.discriminator.words(targets), soft_vectors.float()]))
        polarities = self._polarities[conditions[:, RATING], None]
        losses = functional.softplus(-polarities * log_odds.view(2, *targets.shape))
        real_loss, generated_loss = (losses * ((targets != PAD) & (polarities != 0))).sum(dim=(1, 2))
        total: Tensor = real_loss + self.config.discriminator_weight * generated_loss
        return total


class _Stepper:
    def __init__(self, model: Cvae, rng: torch.Generator | None) -> None:
        self._model = model
        self._rng = rng

    def start(self, conditions: Tensor) -> State:
        z = torch.randn(len(conditions), self._model.config.latent_size, generator=self._rng, device=conditions.device)
        return (self._model.compute_initial_state(z, conditions),)

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        features, next_state = self._model.read_tokens(tokens[:, None], state[0])
        return self._model.compute_logits(features[:, 0]), (next_state,)


class VariationalFamily(Family):
    is_random = True

    def __init__(
        self, config: CvaeConfig, attributes: Attributes, vocabulary: Subwords, export: ManifestSummary
    ) -> None:
        super().__init__(attributes, export)
        model = Cvae(config, len(vocabulary), attributes.sizes[ITEM], attributes.get_polarities(export.rating_max))
        self.config = config
        self.vocabulary = vocabulary
        self.model = model
        self.discriminator = model.discriminator

    def filter_training_reviews(self, reviews: Sequence[Review]) -> Sequence[Review]:
        """One vector can't encode a long review, so the model trains on those no longer than it generates."""
        return [review for review in reviews if review.text.count(" ") < self.config.max_tokens] or reviews

    def build_stepper(self, model: nn.Module, ids: Tensor, rng: torch.Generator | None = None) -> Stepper:
        assert isinstance(model, Cvae)
        return _Stepper(model, rng)
