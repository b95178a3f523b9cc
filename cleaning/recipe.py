"""Recipes: TOML files that name the steps of a dataset version and set their values."""

import datetime as dt
import difflib
import hashlib
import json
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError

from cleaning.errors import CleaningError
from cleaning.input_files import read_text_file
from cleaning.steps import custom, exclusion, extras, row_filter
from cleaning.steps.corpus_filters import CORPUS_STEPS, DEFAULT_SIMILARITY, CorpusStep
from cleaning.steps.filters import FILTERS, Filter
from cleaning.text.steps import MASK_STEP, TEXT_STEPS, ResolvedStep, TextStep
from cleaning.typos import mapping
from derlem_core.toml_files import Table, parse_overrides, read_toml_chain

StepDefinition = TextStep | Filter | CorpusStep
ResolvedRecipe = dict[str, Any]
"""A recipe as a manifest stores it: `name`, `hash`, `modified`, `card`, `steps`, `split`, `rating_max`, `keep`."""

STEPS: dict[str, StepDefinition] = {**TEXT_STEPS, **FILTERS, **CORPUS_STEPS}
_STEPS_BY_KIND: dict[str, Mapping[str, StepDefinition]] = {
    "text": TEXT_STEPS,
    "filter": FILTERS,
    "corpus": CORPUS_STEPS,
}
_STEP_NAME_BY_SETTING = {setting: name for name, step in STEPS.items() for setting in step.settings}
_SPLIT_VERSIONS = {"review": 1, "user": 2, "item": 1, "time": 1}
_BUILT_IN_DIRECTORY = Path(__file__).with_name("recipes")
_MAX_NAME_LENGTH = 64
NAME_PATTERN = r"^\w[\w.+-]{0,63}$"

_STEP_LIST_KEYS = ("steps", "add", "remove")
_FILE_LIST_KEYS = ("typos", "exclude", "custom_steps")
_CARD_KEYS = ("title", "description", "authors", "license", "doi", "year", "url", "statement")
_UNINHERITED_KEYS = ("title", "description", "doi", "url")  # they identify one dataset, so `extends` omits them
_MAX_STATEMENT_BYTES = 200_000  # every manifest and run holds a copy
# Custom steps follow this one, so that they never see an excluded review and the other filters see their output.
_STEP_BEFORE_CUSTOM_STEPS = "exclude"


def _parse_list(value: Any) -> Any:
    """`--set` passes a list as `a,b` or as a TOML array. A value that is not a string is returned unchanged."""
    if not isinstance(value, str):
        return value
    if value.startswith("["):
        with suppress(tomllib.TOMLDecodeError):
            return list(tomllib.loads(f"list = {value}")["list"])
        value = value.strip("[]")
    return [element.strip() for element in value.split(",") if element.strip()]


StringList = Annotated[list[str], BeforeValidator(_parse_list)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: Annotated[str, Field(pattern=NAME_PATTERN)]
    steps: StringList

    typos: StringList = [mapping.BUILT_IN]
    exclude: StringList = []
    since: dt.date | None = None
    until: dt.date | None = None
    min_tokens: Count = 3
    max_tokens: Count = 300
    near_duplicates: Annotated[float, Field(ge=0.5, le=1)] = DEFAULT_SIMILARITY
    min_item_reviews: Count = 10
    k_core: Count = 5
    filter: str = "TRUE"
    custom_steps: Annotated[StringList, Field(max_length=custom.MAX_CUSTOM_STEPS)] = []
    keep: StringList = []

    split: Literal["review", "user", "item", "time"] = "review"
    validation_share: Share = 0.1
    test_share: Share = 0.2
    validation_from: dt.date | None = None
    test_from: dt.date | None = None
    rating_max: Annotated[float, Field(gt=0)] | None = None

    title: str | None = None
    description: str | None = None
    authors: StringList = []
    license: str | None = None
    doi: Annotated[str, Field(pattern=r"^10\.\d{4,9}/\S+$")] | None = None
    year: Annotated[int, Field(ge=1900, le=9999)] | None = None
    url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    statement: str | None = None

    _is_overridden: bool = PrivateAttr(default=False)

    @cached_property
    def custom_functions(self) -> list[custom.CustomFunction]:
        """Each file is read once, so the hash, the approval and the export all see the same code."""
        return [custom.read_function(reference) for reference in self.custom_steps]

    def resolve(self, language: str) -> ResolvedRecipe:
        """The recipe as a manifest stores it, with the content of every file that it names."""
        values = self.model_dump(mode="json")
        if "typos" in self.steps:
            values["typos"] = mapping.load_typo_map(self.typos, language)
        if "exclude" in self.steps:
            values["exclude"] = sorted(set().union(*map(exclusion.read_review_ids, self.exclude)))
        if self.statement:
            values["statement"] = _read_statement(Path(self.statement))
        hashed_fields = {
            "steps": self._resolve_steps(values),
            "split": self._resolve_split(values),
            "rating_max": self.rating_max,
            "keep": self.keep,
        }
        return {
            "name": self.name,
            "hash": compute_fingerprint(hashed_fields),
            "modified": self.is_modified(),
            "card": {key: values[key] for key in _CARD_KEYS},
            **hashed_fields,
        }

    def is_modified(self) -> bool:
        """Whether it selects or cleans differently from the built-in version or the file that has its name."""
        if self.name in list_versions():
            return _has_different_settings(self, load(self.name))
        return self._is_overridden

    @property
    def has_default_item_minimum(self) -> bool:
        return "min_item_reviews" not in self.model_fields_set

    def _resolve_steps(self, values: Mapping[str, Any]) -> list[ResolvedStep]:
        enabled_names = {*self.steps, "size"}
        if self.split == "time":
            enabled_names.add("dates")  # drops the reviews that have no date
        steps: list[ResolvedStep] = []
        for kind, names in _STEPS_BY_KIND.items():
            for name in names:
                if name in enabled_names:
                    settings = {setting: values[setting] for setting in STEPS[name].settings}
                    if name == "min_item_reviews" and self.has_default_item_minimum:
                        settings["waive_if_sparse"] = True
                    steps.append({"name": name, "kind": kind, "version": STEPS[name].version, "settings": settings})
                if name == _STEP_BEFORE_CUSTOM_STEPS:
                    steps += map(_resolve_custom_step, self.custom_functions)
        return steps

    def _resolve_split(self, values: Mapping[str, Any]) -> dict[str, Any]:
        keys = ("validation_from", "test_from") if self.split == "time" else ("validation_share", "test_share")
        return {"by": self.split, "version": _SPLIT_VERSIONS[self.split]} | {key: values[key] for key in keys}


def _resolve_custom_step(function: custom.CustomFunction) -> ResolvedStep:
    return {"name": function.step_name, "kind": "custom", "version": 1, "settings": {"sha256": function.checksum}}


def _read_statement(path: Path) -> str:
    if not path.is_file():
        raise CleaningError(f"statement names {path}, which is not a file")
    if (size := path.stat().st_size) > _MAX_STATEMENT_BYTES:
        raise CleaningError(f"the statement {path} has {size:,} bytes, and the limit is {_MAX_STATEMENT_BYTES:,}")
    return read_text_file(path).replace("\r\n", "\n").strip()


def compute_fingerprint(value: Any) -> str:
    """The SHA-256 of `value` as JSON with sorted keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def list_versions() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN_DIRECTORY.glob("*.toml"))


def load(name_or_path: str | Path, overrides: Mapping[str, Any] | Iterable[str] = ()) -> Recipe:
    """Loads a built-in version or a file. `overrides` is a mapping, or `KEY=VALUE` strings as `--set` takes them."""
    path = _find_recipe_file(str(name_or_path), Path())
    if not isinstance(overrides, Mapping):
        overrides = parse_overrides(overrides)
    if _parse_list(overrides.get("custom_steps")):
        raise CleaningError("--set: custom_steps can only be emptied; code runs only from a recipe file that names it")
    file_values = _read_recipe_file(path)
    values = _merge_values(file_values, overrides, Path.cwd(), "--set")
    try:
        recipe = Recipe(**values)
    except ValidationError as error:
        first_error = error.errors()[0]
        key = first_error["loc"][0]
        assignment = key if first_error["type"] == "missing" else f"{key} = {first_error['input']!r}"
        raise CleaningError(f"recipe {name_or_path}: {assignment}: {first_error['msg']}") from None
    if conflict := _find_step_conflict(recipe) or _find_split_conflict(recipe) or extras.find_name_error(recipe.keep):
        raise CleaningError(f"recipe {name_or_path}: {conflict}")
    if "filter" in recipe.steps:
        row_filter.check_condition(recipe.filter, recipe.keep)
    if recipe.name == file_values["name"]:
        with suppress(ValidationError):  # a file that is valid only with overrides has no unmodified export
            recipe._is_overridden = _has_different_settings(recipe, Recipe(**file_values))
    return recipe


def _has_different_settings(first: Recipe, second: Recipe) -> bool:
    if first.has_default_item_minimum != second.has_default_item_minimum:
        return True
    return first.model_dump(exclude=set(_CARD_KEYS)) != second.model_dump(exclude=set(_CARD_KEYS))


def _find_recipe_file(name: str, base_directory: Path) -> Path:
    versions = list_versions()
    for version in (name, f"v{name}"):
        if version in versions:
            return _BUILT_IN_DIRECTORY / f"{version}.toml"
    path = base_directory / Path(name).expanduser()
    if not path.is_file():
        raise CleaningError(f"no recipe {name!r}: give one of {', '.join(versions)}, or a TOML file")
    return path.resolve()


def _read_recipe_file(path: Path) -> Table:
    """The values of the file at `path`, merged over those of the files that it extends."""
    chain = read_toml_chain(path, lambda parent_name, child_path: _find_recipe_file(parent_name, child_path.parent))
    values: Table = {}
    for file_path, table in chain:
        inherited = {key: value for key, value in values.items() if key not in _UNINHERITED_KEYS}
        default_name = re.sub(r"[^\w.+-]+", "-", file_path.stem).strip(".+-")[:_MAX_NAME_LENGTH]
        values = _merge_values(inherited, {"name": default_name} | table, file_path.parent, str(file_path))
    return values


def _merge_values(base: Table, updates: Mapping[str, Any], base_directory: Path, origin: str) -> Table:
    """Applies `updates` to `base`. File names are relative to `base_directory`, and errors start with `origin`."""
    updates = {"license" if key == "licence" else key: value for key, value in updates.items()}
    _check_names(updates, [*Recipe.model_fields, "add", "remove"], "key", origin)
    step_lists = {key: _get_string_list(updates, key, origin) for key in _STEP_LIST_KEYS if key in updates}
    for names in step_lists.values():
        _check_names(names, STEPS, "step", origin)
    for key in _FILE_LIST_KEYS:
        if key in updates:
            updates[key] = [_resolve_file_name(name, base_directory) for name in _get_string_list(updates, key, origin)]
    if updates.get("statement") and isinstance(updates["statement"], str):
        updates["statement"] = _resolve_file_name(updates["statement"], base_directory)

    inherited_names: list[str] = base.get("steps", [])
    step_names = set(step_lists.get("steps", inherited_names))
    step_names.update(step_lists.get("add", ()))
    # A setting of a disabled step would be silently ignored, so it enables the step.
    step_names.update(_STEP_NAME_BY_SETTING[key] for key in updates if key in _STEP_NAME_BY_SETTING)
    step_names.difference_update(step_lists.get("remove", ()))
    merged = {key: value for key, value in (base | updates).items() if key not in _STEP_LIST_KEYS}
    return merged | {"steps": [name for name in STEPS if name in step_names]}


def _get_string_list(values: Mapping[str, Any], key: str, origin: str) -> list[str]:
    names = _parse_list(values[key])
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise CleaningError(f"{origin}: {key} must be a list of names, not {values[key]!r}")
    return names


def _resolve_file_name(name: str, base_directory: Path) -> str:
    return name if name == mapping.BUILT_IN else str(base_directory / Path(name).expanduser())


def _check_names(names: Iterable[str], valid_names: Collection[str], noun: str, origin: str) -> None:
    for name in names:
        if name not in valid_names:
            similar_names = difflib.get_close_matches(name, valid_names, 1)
            hint = f"the {noun}s are {', '.join(valid_names)}"
            if similar_names:
                hint = f"did you mean {similar_names[0]!r}?"
            raise CleaningError(f"{origin}: there is no {noun} {name!r}; {hint}")


def _find_step_conflict(recipe: Recipe) -> str | None:
    if MASK_STEP not in recipe.steps:
        return f"the step {MASK_STEP!r} is required, so that no export holds personal data"
    for name in recipe.steps:
        for required_name in STEPS[name].required_steps:
            if required_name not in recipe.steps:
                return f"the step {name!r} needs the step {required_name!r}"
    custom_names = [function.step_name for function in recipe.custom_functions]
    if len(set(custom_names)) < len(custom_names):
        return f"custom_steps needs distinct names, not {', '.join(custom_names)}"
    return None


def _find_split_conflict(recipe: Recipe) -> str | None:
    if recipe.validation_share + recipe.test_share >= 1:
        return (
            f"validation_share = {recipe.validation_share} and test_share = {recipe.test_share} "
            "leave nothing to train on"
        )
    if recipe.split != "time":
        if recipe.validation_from or recipe.test_from:
            return 'validation_from and test_from need split = "time"'
    elif not (recipe.validation_from and recipe.test_from and recipe.validation_from <= recipe.test_from):
        return "a split by time needs the dates validation_from and test_from, in that order"
    return None
