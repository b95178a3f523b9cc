"""The settings of recipes and configs that an untrusted caller may override, since they can name no file or code."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel

from derlem.api.training import RunKind, load_config
from derlem_core.errors import DerlemError

_PLAIN_TYPES = ("boolean", "integer", "number", "null")


def _is_plain(schema: Mapping[str, Any]) -> bool:
    if "anyOf" in schema:
        return all(map(_is_plain, schema["anyOf"]))
    return "enum" in schema or schema.get("type") in _PLAIN_TYPES


def _list_plain_settings(model: BaseModel) -> dict[str, Any]:
    properties = model.model_json_schema()["properties"]
    return {name: getattr(model, name) for name, schema in properties.items() if _is_plain(schema)}


@cache
def list_recipe_settings(version: str) -> dict[str, Any]:
    """The numbers, flags and choices of a shipped recipe, with their values."""
    from cleaning import recipe

    return _list_plain_settings(recipe.load(version))


@cache
def list_config_settings(kind: RunKind, config: str) -> dict[str, Any]:
    """The same, for a shipped config."""
    return _list_plain_settings(load_config(kind, config))


def check_plain_overrides(overrides: Iterable[str], settings: Mapping[str, Any]) -> None:
    for assignment in overrides:
        key, separator, _ = assignment.partition("=")
        if not separator:
            raise DerlemError(f"write each setting as KEY=VALUE, not {assignment!r}")
        if key.strip() not in settings:
            raise DerlemError(f"{key.strip()!r} can't be set here; the keys are {', '.join(sorted(settings))}")
