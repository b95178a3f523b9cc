"""The interface between a model and the rest of generation, with the defaults that suit most models."""

import copy
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import torch
from torch import Tensor, nn

from training.errors import TrainingError
from training.exports import ManifestSummary, Review
from training.generation.config import GeneratorConfig
from training.generation.data.attributes import ITEM, UNKNOWN, Attributes
from training.generation.data.corpus import Corpus
from training.generation.data.examples import TextExamples
from training.generation.data.vocabulary import Tokenizer
from training.generation.decoding.detokenizer import detokenize
from training.generation.decoding.discriminator import Discriminator
from training.generation.decoding.search import LogitProcessor, Stepper
from training.runs import Run

MAX_PHRASE_COUNT = 200
MAX_PHRASE_LENGTH = 100


class Family:
    """Converts reviews to its model's tensors, and stores its own files in a run.

    `ids` always has a row of user, item and rating ids per review, from `Attributes.encode`.
    """

    max_batch_rows: ClassVar[Mapping[str, int]] = {"cpu": 512, "cuda": 16_384, "mps": 2048}
    """Of a decoding batch, by device type."""
    weights_description = ""
    """What `compute_attribute_weights` returns, if the model implements it."""
    is_random = False
    """Whether even greedy decoding gives a new text each time."""
    discriminator: Discriminator | None = None
    """If the model trains its own."""
    corpus: Corpus | None = None
    """The training reviews, if the model consults them while decoding."""

    config: GeneratorConfig
    vocabulary: Tokenizer
    model: nn.Module

    def __init__(self, attributes: Attributes, export: ManifestSummary) -> None:
        self.attributes = attributes
        self._export = export

    def with_attributes(self, attributes: Attributes) -> Self:
        """A shallow copy, for attributes with further untrained items."""
        family = copy.copy(self)
        family.attributes = attributes
        return family

    def save(self, run: Run) -> None:
        self.vocabulary.save(run)

    def filter_training_reviews(self, reviews: Sequence[Review]) -> Sequence[Review]:
        return reviews

    def get_target(self, review: Review) -> str:
        """The text that the model learns to generate."""
        return review.text

    def to_export_tokens(self, texts: list[str]) -> list[str]:
        """Generated texts in the form of the export's `text` column."""
        return texts

    def to_readable(self, text: str, capitalization: Mapping[str, str]) -> tuple[str | None, str]:
        """A generated text's headline, if the model writes one, and its body."""
        return None, detokenize(text, self._export.language, capitalization)

    def normalize_phrases(self, phrases: Sequence[str]) -> tuple[str, ...]:
        """A user's keywords as the model would write them."""
        if len(phrases) > MAX_PHRASE_COUNT or any(len(phrase) > MAX_PHRASE_LENGTH for phrase in phrases):
            raise TrainingError(
                f"Give at most {MAX_PHRASE_COUNT} words, of at most {MAX_PHRASE_LENGTH} characters each."
            )
        return tuple(dict.fromkeys(filter(None, self._clean_phrases(phrases) if phrases else ())))

    def _clean_phrases(self, phrases: Sequence[str]) -> list[str]:
        return [phrase.strip() for phrase in self._export.clean_texts(phrases)]

    def build_conditions(self, ids: Tensor) -> Tensor:
        """The model's input for each review."""
        conditions = ids.clone()
        conditions[ids[:, ITEM] > len(self.attributes.items), ITEM] = UNKNOWN
        return conditions

    def get_planned_lengths(self, conditions: Tensor) -> Tensor:
        """The target token count of each row, or 0 if the model has none."""
        return torch.zeros(len(conditions), device=conditions.device)

    def build_examples(self, texts: Sequence[str], ids: Tensor, *, is_training: bool = False) -> TextExamples:
        return TextExamples(self.vocabulary.encode(texts), self.build_conditions(ids), self.config.batch_tokens)

    def build_stepper(self, model: nn.Module, ids: Tensor, rng: torch.Generator | None = None) -> Stepper:
        raise NotImplementedError

    def build_processors(self, ids: Tensor, keywords: Sequence[str]) -> list[LogitProcessor]:
        return []

    def compute_attribute_weights(self, ids: Tensor, tokens: Tensor) -> Tensor:
        """For one review, the weight of user, item and rating in each token."""
        raise NotImplementedError
