"""The family of the thesis's model: frequent words, and attributes by id alone."""

import torch
from torch import Tensor, nn

from training.exports import ManifestSummary
from training.generation.config import Att2SeqConfig
from training.generation.data.attributes import Attributes
from training.generation.data.examples import shift_right
from training.generation.data.vocabulary import Vocabulary
from training.generation.decoding.search import Stepper
from training.generation.models.att2seq import Att2Seq
from training.generation.models.base import Family


class WordFamily(Family):
    model: Att2Seq
    weights_description = "attention to"

    def __init__(
        self, config: Att2SeqConfig, attributes: Attributes, vocabulary: Vocabulary, export: ManifestSummary
    ) -> None:
        super().__init__(attributes, export)
        self.config = config
        self.vocabulary = vocabulary
        self.model = Att2Seq(config, len(vocabulary), attributes.sizes)

    def build_stepper(self, model: nn.Module, ids: Tensor, rng: torch.Generator | None = None) -> Stepper:
        assert isinstance(model, Att2Seq)
        return model

    def compute_attribute_weights(self, ids: Tensor, tokens: Tensor) -> Tensor:
        return self.model.compute_attention(self.build_conditions(ids).to(tokens.device), shift_right(tokens)[None])[0]
