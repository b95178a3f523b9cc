"""A generator's config. The shipped ones are in `configs/`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from training import configs
from training.errors import TrainingError
from training.runs import CONFIG, Run

CONFIG_DIRECTORY = Path(__file__).with_name("configs")
Method = Literal["greedy", "beam", "sample", "mbr", "sentences"]

DECODING_KEYS = (
    *("name", "decoding", "candidates", "temperature", "stop_temperature", "max_tokens", "block_repeats"),
    *("end_penalty", "echo_penalty", "repeat_penalty", "common_penalty", "rating_guidance", "min_word_count"),
    *("network_temperature", "phrase_guidance", "alpha", "confidence", "tries", "minutes"),
)
"""The keys that can change without training again."""


class GeneratorConfig(configs.TrainerConfig):
    dataset: str
    rebalance: float = Field(0, ge=0, le=1)

    decoding: Method
    candidates: int = Field(ge=0, le=256)
    temperature: float = Field(ge=0.01, le=10)
    end_penalty: float = Field(ge=0, le=10)
    echo_penalty: float = Field(ge=0, le=10)
    block_repeats: int = Field(ge=0)
    max_tokens: int = Field(ge=3, le=10_000)
    repeat_penalty: float = Field(0, ge=0, le=10)
    stop_temperature: float = Field(0, ge=0, le=10)

    alpha: float = Field(0, ge=0, le=0.99)
    confidence: float = Field(0, ge=0, lt=1)
    tries: int = Field(4, ge=1, le=100)

    @field_validator("decoding")
    @classmethod
    def _check_decoding(cls, method: Method) -> Method:
        if method == "sentences" and cls is not PhraseConfig:
            raise ValueError("only model=phrase-lstm keeps the training reviews that it needs")
        return method

    def resolve_sizes(self, word_count: int, *, is_gpu: bool) -> Self:
        """With the sizes that are 0 chosen for the corpus and the device. An epoch keeps some hundreds of steps."""
        return self.resolve_auto_values(
            {
                "hidden_size": 1024 if is_gpu and word_count > 3_000_000 else 512,
                "batch_tokens": min(max(word_count // 400, 2048), 32_768 if is_gpu else 4096),
            }
        )

    def resolve_candidates(self, *, is_gpu: bool) -> Self:
        """More candidates give better texts. They cost a CPU proportionally more time, and a GPU little."""
        return self.model_copy(update={"candidates": self.candidates or (32 if is_gpu else 16)})

    def inherit_hidden_size(self, parent: Run) -> Self:
        """A size chosen for this corpus could differ from that of the weights to start from."""
        hidden_size = getattr(read_run_config(parent), "hidden_size", 0)
        return self.resolve_auto_values({"hidden_size": hidden_size, "batch_tokens": 0})

    def resolve_auto_values(self, stored: Mapping[str, Any]) -> Self:
        unset = (key for key in ("hidden_size", "batch_tokens") if getattr(self, key, None) == 0)
        return self.model_copy(update={key: stored.get(key) for key in unset})


class RecurrentConfig(GeneratorConfig):
    attribute_size: int = Field(ge=1, le=4096)
    word_size: int = Field(ge=1, le=4096)
    hidden_size: int = Field(ge=0, le=4096)
    layers: int = Field(ge=1, le=8)
    dropout: float = Field(ge=0, lt=1)
    # Above zero, or an export with no guests would leave the unknown user and item untrained.
    attribute_dropout: float = Field(gt=0, lt=1)


class Att2SeqConfig(RecurrentConfig):
    model: Literal["att2seq"]
    min_word_frequency: int = Field(ge=1)
    max_vocabulary: int = Field(ge=0)
    residual: bool


class PhraseConfig(RecurrentConfig):
    model: Literal["phrase-lstm"]
    subwords: int = Field(ge=260, le=65_536)
    id_dropout: float = Field(ge=0, le=1)
    rating_guidance: float = Field(ge=0, le=10)
    phrase_guidance: float = Field(0, ge=0, le=10)
    common_penalty: float = Field(0, ge=0, le=1)
    affix_embeddings: bool = False
    unigram_context: bool = False
    pointer: bool = False
    network_temperature: float = Field(1, ge=0.01, le=10)
    min_word_count: int = Field(0, ge=0)
    start_from: str


class CvaeConfig(RecurrentConfig):
    model: Literal["cvae"]
    subwords: int = Field(ge=260, le=65_536)
    latent_size: int = Field(ge=1, le=1024)
    word_dropout: float = Field(ge=0, lt=1)
    free_bits: float = Field(ge=0)
    annealing_steps: int = Field(ge=1)
    discriminator_weight: float = Field(ge=0)


class PretrainedConfig(GeneratorConfig):
    model: Literal["pretrained"]
    pretrained: str = Field(min_length=1)
    helpful_share: float = Field(ge=0, le=1)


CONFIG_CLASSES: dict[str, type[GeneratorConfig]] = {
    "phrase-lstm": PhraseConfig,
    "att2seq": Att2SeqConfig,
    "cvae": CvaeConfig,
    "pretrained": PretrainedConfig,
}


def load_config(source: str | Path = "default", overrides: Sequence[str] = ()) -> GeneratorConfig:
    """A shipped config by name or a TOML file, with `KEY=VALUE` overrides."""
    return configs.validate_config(
        CONFIG_CLASSES, configs.load_config_values(CONFIG_DIRECTORY, source, overrides), f"Config {source}"
    )


def read_run_config(run: Run) -> GeneratorConfig:
    return run.read_config("generator", CONFIG_CLASSES)


def replace_decoding(run: Run, source: str | Path | None, overrides: Sequence[str] = ()) -> GeneratorConfig:
    """The run's config, with the name and the decoding keys of the config `source`, and then `overrides`."""
    stored = read_run_config(run)
    for key in (override.partition("=")[0].strip() for override in overrides):
        if key in type(stored).model_fields and key not in DECODING_KEYS:
            raise TrainingError(f"{key} can't change without training. These can: {', '.join(DECODING_KEYS)}.")
    config = load_config(source or run.path / CONFIG, overrides).resolve_auto_values(stored.model_dump())
    if type(config) is not type(stored):
        raise TrainingError(f"Config {config.name} is for another model than that of run {run.name}.")
    return stored.model_copy(update=config.model_dump(include=set(DECODING_KEYS)))
