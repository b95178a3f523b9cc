"""A rating model's config. The built-in configs are in `configs/`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from training import configs
from training.configs import RunConfig, TrainerConfig

CONFIG_DIRECTORY = Path(__file__).with_name("configs")


class RatingConfig(RunConfig):
    labels: str = ""
    """The labels from the worst to the best, separated by commas. If it is set, they replace the ratings."""


class StackedConfig(RatingConfig):
    model: Literal["stacked"]


class LinearConfig(RatingConfig):
    model: Literal["gaussian-nb", "multinomial-nb", "bernoulli-nb", "logistic"]
    max_terms: int = Field(ge=1)


class ForestConfig(RatingConfig):
    model: Literal["forest"]
    max_terms: int = Field(ge=1)
    trees: int = Field(ge=1, le=5000)


class LstmConfig(RatingConfig, TrainerConfig):
    model: Literal["lstm"]
    bidirectional: bool
    vader: bool
    max_terms: int = Field(ge=1)
    word_size: int = Field(ge=1, le=4096)
    hidden_size: int = Field(ge=1, le=4096)
    dropout: float = Field(ge=0, lt=1)
    max_tokens: int = Field(ge=2, le=10_000)


class EncoderConfig(RatingConfig, TrainerConfig):
    model: Literal["encoder"]
    pretrained: str
    max_tokens: int = Field(ge=4, le=10_000)


CONFIG_CLASSES: dict[str, type[RatingConfig]] = {
    "stacked": StackedConfig,
    **dict.fromkeys(("gaussian-nb", "multinomial-nb", "bernoulli-nb", "logistic"), LinearConfig),
    "forest": ForestConfig,
    "lstm": LstmConfig,
    "encoder": EncoderConfig,
}


def load_config(source: str | Path = "default", overrides: Sequence[str] = ()) -> RatingConfig:
    values = configs.load_config_values(CONFIG_DIRECTORY, source, overrides)
    return configs.validate_config(CONFIG_CLASSES, values, f"Model {source}")


def list_compared_models(language: str) -> list[str]:
    """The configs that `derlem rating compare` trains. The encoder is omitted: it takes hours without a GPU."""
    names = ["default", "gaussian-nb", "multinomial-nb", "bernoulli-nb", "logistic", "forest", "lstm", "bilstm"]
    if language == "en":
        names += ["lstm-vader", "bilstm-vader"]
    return names
