"""Builds the model family that a config names, or loads it from a run."""

from collections.abc import Sequence
from pathlib import Path

import torch

from training import hub
from training.engine.checkpoints import load_weights
from training.exports import Review
from training.generation.config import Att2SeqConfig, CvaeConfig, GeneratorConfig, PhraseConfig, PretrainedConfig
from training.generation.data.attributes import Attributes
from training.generation.data.subwords import Subwords
from training.generation.data.vocabulary import Vocabulary
from training.generation.models.base import Family
from training.generation.models.causal_lm import PretrainedFamily
from training.generation.models.cvae import VariationalFamily
from training.generation.models.phrase_family import PhraseFamily
from training.generation.models.phrase_lstm import OPTIONAL_MODULES
from training.generation.models.words import WordFamily
from training.runs import CALIBRATION, Run, open_run

_CAUSAL_LM_CLASS = "AutoModelForCausalLM"


def build_family(
    config: GeneratorConfig, attributes: Attributes, reviews: Sequence[Review], run: Run, device: torch.device
) -> Family:
    texts = (review.text for review in reviews)
    export = run.info.export
    if isinstance(config, Att2SeqConfig):
        vocabulary = Vocabulary.build(texts, config.min_word_frequency, config.max_vocabulary)
        return WordFamily(config, attributes, vocabulary, export)
    if isinstance(config, CvaeConfig):
        return VariationalFamily(config, attributes, Subwords.build(texts, config.subwords), export)
    if isinstance(config, PretrainedConfig):
        return PretrainedFamily(
            config, attributes, *hub.fetch_pretrained(config.pretrained, _CAUSAL_LM_CLASS, run), export
        )
    assert isinstance(config, PhraseConfig)
    if not config.start_from:
        return PhraseFamily(config, attributes, Subwords.build(texts, config.subwords), reviews, export, device)
    parent = open_run(Path(config.start_from))
    family = PhraseFamily(config, attributes, Subwords.load(parent), reviews, export, device)
    load_weights(parent, family.model, excluded_prefixes=("attributes.",), optional_prefixes=OPTIONAL_MODULES)
    return family


def load_family(
    config: GeneratorConfig, attributes: Attributes, run: Run, reviews: Sequence[Review] | None, device: torch.device
) -> Family:
    """With the run's vocabulary and an untrained model. `reviews` replace the training reviews that the run stores."""
    export = run.info.export
    if isinstance(config, Att2SeqConfig):
        return WordFamily(config, attributes, Vocabulary.load(run), export)
    if isinstance(config, CvaeConfig):
        return VariationalFamily(config, attributes, Subwords.load(run), export)
    if isinstance(config, PretrainedConfig):
        return PretrainedFamily(config, attributes, *hub.load_from_run(_CAUSAL_LM_CLASS, run), export)
    assert isinstance(config, PhraseConfig)
    family = PhraseFamily(
        config, attributes, Subwords.load(run), reviews or run.read_training_reviews(), export, device
    )
    if (run.path / CALIBRATION).is_file():
        family.length_scale = run.read_json(CALIBRATION).get("plan_scale", 1.0)
    return family
