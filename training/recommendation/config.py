"""A recommender's config. The built-in configs are in `configs/`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from training import configs

CONFIG_DIRECTORY = Path(__file__).with_name("configs")
ModelName = Literal["blend", "interpolation", "mart", "lambdamart"]
Representation = Literal["full", "full-unique", "frequent", "frequent-unique", "nouns", "summaries"]


class RecommenderConfig(configs.RunConfig):
    model: ModelName
    profile: Representation
    trees: int = Field(ge=1, le=5000)


CONFIG_CLASSES = dict.fromkeys(get_args(ModelName), RecommenderConfig)


def load_config(source: str | Path = "default", overrides: Sequence[str] = ()) -> RecommenderConfig:
    values = configs.load_config_values(CONFIG_DIRECTORY, source, overrides)
    return configs.validate_config(CONFIG_CLASSES, values, f"Model {source}")
