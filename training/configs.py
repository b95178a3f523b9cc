"""Configs: flat TOML files checked by typed models, and the settings that the training loop reads."""

import difflib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from derlem_core.toml_files import Table, TomlError, parse_overrides, read_toml, read_toml_chain
from training.errors import TrainingError


class RunConfig(BaseModel):
    """A stored run must not change its meaning when a shipped config does.

    So a key has a default only where stored runs lack it, and that default is what those runs do.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = Field(min_length=1, max_length=100)
    seed: int = Field(ge=0, lt=2**32)

    def to_toml(self) -> str:
        # JSON's strings, numbers and booleans are valid TOML values.
        return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in self)

    def resolve_auto_values(self, stored: Mapping[str, Any]) -> Self:
        """Returns a copy whose corpus-dependent and device-dependent keys have their values in `stored`."""
        return self


class TrainerConfig(RunConfig):
    epochs: int = Field(ge=1)
    patience: int = Field(ge=0)
    minutes: float = Field(ge=0)
    batch_size: int = Field(ge=1)
    batch_tokens: int = Field(ge=0)
    learning_rate: float = Field(gt=0, le=1)
    momentum: float = Field(ge=0, lt=1)
    weight_decay: float = Field(ge=0, le=10)
    smoothing: float = Field(gt=0, lt=1)
    decay: float = Field(gt=0, le=1)
    decay_after: int = Field(ge=0)
    clip: float = Field(gt=0)
    weight_average: float = Field(ge=0, lt=1)
    precision: Literal["auto", "fp32"]
    cuda_graphs: bool = False


def read_config_file(path: Path) -> Table:
    """Reads a complete config, such as a run's config.toml."""
    try:
        return read_toml(path)
    except TomlError as error:
        raise TrainingError(str(error)) from error


def validate_config[Config: RunConfig](
    config_classes: Mapping[str, type[Config]], values: Table, origin: str
) -> Config:
    """Validates `values` with the class that their `model` selects. `origin` names the config in error messages."""
    config_class = config_classes.get(str(values.get("model")))
    if config_class is None:
        raise TrainingError(f"{origin}: model must be one of {', '.join(config_classes)}, not {values.get('model')!r}.")
    try:
        return config_class.model_validate(values)
    except ValidationError as error:
        first_error = error.errors()[0]
        key = str(first_error["loc"][0])
        if first_error["type"] == "extra_forbidden":
            valid_keys = config_class.model_fields
            close_keys = difflib.get_close_matches(key, valid_keys, n=1)
            hint = f"Did you mean {close_keys[0]}?" if close_keys else f"The keys are {', '.join(valid_keys)}."
            raise TrainingError(f"{origin} has no key {key!r}. {hint}") from error
        if first_error["type"] == "missing":
            raise TrainingError(f"{origin} lacks the key {key}.") from error
        raise TrainingError(f"{origin}: {key} can't be {first_error['input']!r}. {first_error['msg']}.") from error


def _find_builtin_config(config_directory: Path, name: str) -> Path:
    names = sorted(path.stem for path in config_directory.glob("*.toml"))
    if name not in names:
        raise TrainingError(f"No config is named {name!r}. Give a .toml file or one of {', '.join(names)}.")
    return config_directory / f"{name}.toml"


def load_config_values(config_directory: Path, source: str | Path, overrides: Sequence[str]) -> Table:
    """Reads the config named `source` in `config_directory`, or the file `source`, and applies `KEY=VALUE` overrides.

    A file inherits from the built-in config that its `extends` names or, if it has no `model`, from `default`.
    """
    path = Path(source).expanduser()
    if path.suffix.lower() != ".toml":
        path = _find_builtin_config(config_directory, str(source))
    try:
        chain = read_toml_chain(path, lambda name, _: _find_builtin_config(config_directory, name))
        override_values = parse_overrides(overrides)
    except TomlError as error:
        raise TrainingError(str(error)) from error
    values: Table = {"name": path.stem}
    for _, table in chain:
        values |= table
    # A run's own config.toml is complete, and its model may not be the default's.
    if "model" not in values:
        values = load_config_values(config_directory, "default", ()) | values
    return values | override_values
