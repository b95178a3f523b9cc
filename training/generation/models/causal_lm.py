"""A pretrained causal language model, fine-tuned on reviews as they were written. It writes a headline too."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.errors import TrainingError
from training.exports import ManifestSummary, Review
from training.generation.config import PretrainedConfig
from training.generation.data.attributes import ITEM, RATING, UNKNOWN, Attributes
from training.generation.data.examples import TextExamples
from training.generation.data.vocabulary import BOS, EOS, PAD, SPECIALS
from training.generation.decoding.search import State, Stepper
from training.generation.models import layers
from training.generation.models.base import Family
from training.polarity import resolve_rating_max
from training.runs import Run

_SHIFT = len(SPECIALS)  # the model's own tokens are numbered after the decoder's
_MAX_PROMPT_TOKENS = 40  # tokens


class ShiftedTokenizer:
    def __init__(self, tokenizer: Any, size: int) -> None:
        self.tokenizer = tokenizer
        self._size = size

    def __len__(self) -> int:
        return self._size + _SHIFT

    @cached_property
    def pieces(self) -> list[str]:
        # After another token, since some tokenizers drop the space at the start of a text.
        prefix = self.tokenizer(".", add_special_tokens=False)["input_ids"]
        texts = self.tokenizer.batch_decode([[*prefix, n] for n in range(min(self._size, len(self.tokenizer)))])
        return [""] * _SHIFT + [text.lstrip()[1:] for text in texts] + [""] * (self._size - len(texts))

    def save(self, run: Run) -> None:
        """It was saved when it was fetched."""

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self.tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)["input_ids"]
        return [[token + _SHIFT for token in text] for text in encoded]

    def decode(self, ids: Iterable[int]) -> str:
        text: str = self.tokenizer.decode(
            [token - _SHIFT for token in ids if token >= _SHIFT], skip_special_tokens=True
        )
        return text.replace("\ufffd", "")


class CausalLM(nn.Module):
    """A row of conditions is a prompt, padded on the left."""

    def __init__(self, network: Any, end_token: int, colon_token: int) -> None:
        super().__init__()
        self.network = network
        self._end_token = end_token
        self._colon_token = colon_token

    def _to_model_ids(self, tokens: Tensor) -> Tensor:
        """The start token stands for the colon that ends every prompt."""
        return torch.where(
            tokens == BOS,
            self._colon_token,
            torch.where(tokens == EOS, self._end_token, (tokens - _SHIFT).clamp(min=0)),
        )

    def _read_tokens(self, tokens: Tensor, attention_mask: Tensor, cache: Any = None) -> Any:
        positions = (attention_mask.cumsum(dim=1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        return self.network.base_model(
            input_ids=self._to_model_ids(tokens),
            attention_mask=attention_mask.long(),
            position_ids=positions,
            cache=cache,
            use_cache=not self.training,
        )

    def forward(self, conditions: Tensor, tokens: Tensor, targets: Tensor) -> Tensor:
        sequence = torch.cat([conditions, tokens], dim=1)
        features = self._read_tokens(sequence, sequence != PAD).last_hidden_state[:, conditions.shape[1] :]
        head = self.network.get_output_embeddings()
        # With so large a vocabulary, each chunk's weight gradient costs more than the cache saves.
        losses = layers.compute_token_losses(
            head, features, self._to_model_ids(targets), targets != PAD, chunk_rows=None
        )
        return losses.sum()

    def start(self, conditions: Tensor) -> State:
        return _build_state(conditions != PAD, self._read_tokens(conditions, conditions != PAD))

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        from transformers import DynamicCache

        attention_mask, cache = functional.pad(state[0], (0, 1), value=True), DynamicCache()
        for layer, (keys, values) in enumerate(zip(state[1::2], state[2::2], strict=True)):
            cache.update(keys, values, layer)
        outputs = self._read_tokens(tokens[:, None], attention_mask, cache)
        logits = functional.pad(self.network.get_output_embeddings()(outputs.last_hidden_state[:, 0]), (_SHIFT, 0))
        logits[:, EOS] = logits[:, self._end_token + _SHIFT]
        logits[:, self._end_token + _SHIFT].fill_(-torch.inf)
        return logits, _build_state(attention_mask, outputs)


def _build_state(attention_mask: Tensor, outputs: Any) -> State:
    return attention_mask, *(part for layer in outputs.past_key_values.layers for part in (layer.keys, layer.values))


class PretrainedFamily(Family):
    config: PretrainedConfig
    max_batch_rows: ClassVar[Mapping[str, int]] = {"cpu": 64, "cuda": 512, "mps": 64}

    def __init__(
        self, config: PretrainedConfig, attributes: Attributes, network: Any, tokenizer: Any, export: ManifestSummary
    ) -> None:
        super().__init__(attributes, export)
        self._max_length = getattr(network.config, "max_position_embeddings", 2048) - _MAX_PROMPT_TOKENS - 1
        if config.max_tokens > self._max_length:
            raise TrainingError(
                f"{config.pretrained} can't write that much. Set max_tokens to {self._max_length} or less."
            )
        self.config = config
        self.vocabulary = ShiftedTokenizer(tokenizer, network.get_output_embeddings().out_features)
        self.model = CausalLM(network, tokenizer.eos_token_id, self.vocabulary.encode(["a:"])[0][-1] - _SHIFT)

    def filter_training_reviews(self, reviews: Sequence[Review]) -> Sequence[Review]:
        if not (share := self.config.helpful_share):
            return reviews
        helpful = [
            review for review in reviews if review.helpful and review.helpful[0] >= max(1, share * review.helpful[-1])
        ]
        if not helpful:
            raise TrainingError("No training review has that share of helpful votes. Set helpful_share=0.")
        return helpful

    def get_target(self, review: Review) -> str:
        headline, body = (" ".join(text.split()) for text in (review.title or "", review.raw_text))
        return f" {headline}\n {body}" if headline else f" {body}"

    def to_readable(self, text: str, capitalization: Mapping[str, str]) -> tuple[str | None, str]:
        *headline, body = text.strip().split("\n", 1)
        return (headline[0].strip() if headline else None), " ".join(body.split())

    def to_export_tokens(self, texts: list[str]) -> list[str]:
        return self._export.clean_texts([self.to_readable(text, {})[1] for text in texts])

    def _clean_phrases(self, phrases: Sequence[str]) -> list[str]:
        return [f" {' '.join(phrase.split())}" for phrase in phrases if phrase.strip()]

    def build_conditions(self, ids: Tensor) -> Tensor:
        items, ratings = self.attributes.all_items, self.attributes.ratings
        rating_max = resolve_rating_max(self._export.rating_max, ratings)
        stars = ["", *(f"{rating:g} of {rating_max:g}" for rating in ratings)]
        prompts = [
            f"Item: {'' if item == UNKNOWN else items[item - 1].title or ''}\nRating: {stars[rating]}\nReview"
            for item, rating in ids[:, [ITEM, RATING]].tolist()
        ]
        encoded = [torch.tensor(prompt[-_MAX_PROMPT_TOKENS:]) for prompt in self.vocabulary.encode(prompts)]
        return nn.utils.rnn.pad_sequence(encoded, batch_first=True, padding_value=PAD, padding_side="left")

    def build_examples(self, texts: Sequence[str], ids: Tensor, *, is_training: bool = False) -> TextExamples:
        return TextExamples(
            self.vocabulary.encode(texts), self.build_conditions(ids), min(self.config.batch_tokens, self._max_length)
        )

    def build_stepper(self, model: nn.Module, ids: Tensor, rng: torch.Generator | None = None) -> Stepper:
        assert isinstance(model, CausalLM)
        return model
