"""The rating models that train in torch: an LSTM, and a pretrained encoder."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from derlem_core.events import Listener
from training import hub
from training.engine.batching import build_batches
from training.engine.checkpoints import load_weights
from training.engine.devices import Device
from training.engine.examples import Examples
from training.engine.recurrent import run_recurrent
from training.engine.trainer import Trainer
from training.errors import TrainingError
from training.generation.data.vocabulary import BOS, Vocabulary
from training.rating.config import EncoderConfig, LstmConfig
from training.rating.labels import LabeledReviews, PredictionArrays
from training.runs import Run

_ENCODERS_BY_LANGUAGE = {"en": "distilbert/distilbert-base-uncased"}
_MULTILINGUAL_ENCODER = "FacebookAI/xlm-roberta-base"
_VADER_FEATURE_COUNT = 3
_RATING_LOSS_WEIGHT = 8
_PREDICTION_BATCH_SIZE = 256


class RatingExamples(Examples):
    extras: Tensor
    targets: Tensor | None

    def __init__(self, tokens: Sequence[Sequence[int]], extras: Tensor, labels: LabeledReviews | None = None) -> None:
        super().__init__(tokens)
        targets = None
        if labels:
            targets = torch.tensor(np.column_stack([labels.ratings / labels.rating_max, labels.polarities])).float()
        self.register_buffer("extras", extras)
        self.register_buffer("targets", targets)
        self._mean_length = float(self.lengths.sum()) / (len(tokens) or 1)

    def gather_batch(self, rows: Tensor, width: int) -> dict[str, Tensor]:
        indices, mask = self.locate_tokens(rows, width)
        batch = {"tokens": self.tokens[indices] * mask, "extras": self.extras[rows]}
        if self.targets is not None:
            # The trainer divides the loss by the token count, but every review must have the same weight.
            batch |= {"targets": self.targets[rows], "weights": mask[:, 0] * self._mean_length}
        mask[:, 0].fill_(True)  # a padding row has no weight, and must not divide by a length of 0
        return batch | {"mask": mask}


class RatingNetwork(nn.Module):
    def __init__(self, feature_size: int) -> None:
        super().__init__()
        self.head = nn.Linear(feature_size, 2)

    def encode(self, texts: Sequence[str], labels: LabeledReviews | None = None) -> RatingExamples:
        raise NotImplementedError

    def pool_tokens(self, tokens: Tensor, mask: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(
        self, tokens: Tensor, mask: Tensor, extras: Tensor, targets: Tensor | None = None, weights: Tensor | None = None
    ) -> Tensor:
        """Returns the summed loss or, without `targets`, the logits of rating / rating_max and of being positive."""
        logits: Tensor = self.head(torch.cat([self.pool_tokens(tokens, mask), extras], dim=1)).float()
        if targets is None or weights is None:
            return logits
        scaled_rating, polarity = targets.unbind(dim=1)
        polarity_loss = functional.softplus(-polarity * logits[:, 1]) * polarity.abs()
        rating_loss = (logits[:, 0].sigmoid() - scaled_rating) ** 2
        return (weights * (polarity_loss + _RATING_LOSS_WEIGHT * rating_loss)).sum()


class LstmNetwork(RatingNetwork):
    def __init__(self, config: LstmConfig, vocabulary: Vocabulary) -> None:
        direction_count = 1 + config.bidirectional
        super().__init__(direction_count * config.hidden_size + _VADER_FEATURE_COUNT * config.vader)
        self.config = config
        self.vocabulary = vocabulary
        self.dropout = nn.Dropout(config.dropout)
        self.words = nn.Embedding(len(vocabulary), config.word_size)
        self.ways = nn.ModuleList(
            nn.LSTM(config.word_size, config.hidden_size, batch_first=True) for _ in range(direction_count)
        )
        nn.init.normal_(self.words.weight, std=0.1)

    def encode(self, texts: Sequence[str], labels: LabeledReviews | None = None) -> RatingExamples:
        """Truncates a long text from the start, since its verdict is usually at the end."""
        tokens = [[BOS, *text[1 - self.config.max_tokens :]] for text in self.vocabulary.encode(texts)]
        extras = torch.tensor([_compute_vader_features(text) if self.config.vader else [] for text in texts])
        return RatingExamples(tokens, extras, labels)

    def pool_tokens(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Reverses each text separately: a bidirectional `nn.LSTM` would read padding first, and packing is slow."""
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        reversed_positions = (mask.sum(dim=1, keepdim=True) - 1 - positions).clamp(min=0)
        sequences = (tokens, tokens.gather(1, reversed_positions))
        lstms = cast("Iterable[nn.LSTM]", self.ways)
        states = [run_recurrent(lstm, self.words(ids))[0] for lstm, ids in zip(lstms, sequences, strict=False)]
        pooled: Tensor = self.dropout(torch.cat(states, dim=2).masked_fill(~mask[:, :, None], -1).amax(dim=1))
        return pooled


@cache
def _load_vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


def _compute_vader_features(text: str) -> list[float]:
    """Returns the mean, minimum and maximum of the sentences' compound scores."""
    sentences = re.findall(r"[^.!?]{1,500}!?", text.replace(" ' ", "'"))
    scores = [_load_vader().polarity_scores(sentence)["compound"] for sentence in sentences] or [0.0]
    return [sum(scores) / len(scores), min(scores), max(scores)]


class EncoderNetwork(RatingNetwork):
    def __init__(self, config: EncoderConfig, model: Any, tokenizer: Any) -> None:
        super().__init__(model.config.hidden_size)
        self.body = model
        self._tokenizer = tokenizer
        self._max_tokens = min(config.max_tokens, tokenizer.model_max_length)

    def encode(self, texts: Sequence[str], labels: LabeledReviews | None = None) -> RatingExamples:
        tokens = self._tokenizer(list(texts), truncation=True, max_length=self._max_tokens)["input_ids"]
        return RatingExamples([text or [0] for text in tokens], torch.zeros(len(texts), 0), labels)

    def pool_tokens(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.body(input_ids=tokens, attention_mask=mask.long()).last_hidden_state
        return (states * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def fit_model(
    config: LstmConfig | EncoderConfig, train: LabeledReviews, validation: LabeledReviews, run: Run, on_event: Listener
) -> None:
    torch.manual_seed(config.seed)
    language = run.info.export.language
    device = Device(config.precision)
    model: RatingNetwork
    if isinstance(config, EncoderConfig):
        name = config.pretrained or _ENCODERS_BY_LANGUAGE.get(language, _MULTILINGUAL_ENCODER)
        model = EncoderNetwork(config, *hub.fetch_pretrained(name, "AutoModel", run))
    elif config.vader and language != "en":
        raise TrainingError(f"vader=true needs an English export, but this export's language is {language!r}.")
    else:
        model = LstmNetwork(config, Vocabulary.build(train.texts, 1, config.max_terms))
        model.vocabulary.save(run)
    train_examples, validation_examples = (
        model.encode([review.raw_text for review in split.reviews], split) for split in (train, validation)
    )
    trainer = Trainer(model, train_examples, config, device, run)
    trainer.fit(validation_examples, on_event, seconds=60 * config.minutes or math.inf)


class NetworkPredictor:
    def __init__(self, config: LstmConfig | EncoderConfig, run: Run, rating_max: float) -> None:
        self._config = config
        self._device = Device("fp32")
        self._rating_max = rating_max
        self._model: RatingNetwork = (
            LstmNetwork(config, Vocabulary.load(run))
            if isinstance(config, LstmConfig)
            else EncoderNetwork(config, *hub.load_from_run("AutoModel", run))
        )
        load_weights(run, self._model)
        self._model.to(self._device.torch_device).eval()

    @torch.no_grad()
    def predict_ratings(self, texts: Sequence[str]) -> PredictionArrays:
        examples = self._model.encode(texts).to(self._device.torch_device)
        outputs = np.zeros((len(texts), 2))
        for rows, width in build_batches(examples.lengths, _PREDICTION_BATCH_SIZE, self._config.batch_tokens):
            batch = examples.gather_batch(torch.from_numpy(rows).to(self._device.torch_device), width)
            outputs[rows] = self._model(**batch).sigmoid().cpu().numpy()
        return PredictionArrays(outputs[:, 0] * self._rating_max, outputs[:, 1])
