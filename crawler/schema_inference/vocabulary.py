"""Loads `names.toml` and `words.toml`, and splits column names into the words that they list."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from turkish.letters import fold_text

_MAX_NAME_LENGTH = 100
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-zçğıöşü])(?=[A-ZÇĞİÖŞÜ])|(?<=[A-Z])(?=[A-Z][a-z])")
_ENDINGS = ("", "s", "es", "i", "u", "si", "su", "lar", "ler", "lari", "leri")


@dataclass(frozen=True)
class Layout:
    name: str
    required_columns: list[str]
    rating_max: float | None = None
    conventional_rating_max: float | None = None
    aliases: dict[str, str] = field(default_factory=dict)
    columns: dict[str, str] | None = None  # set only for a layout of items
    extra_columns: list[str] | None = None


@dataclass(frozen=True)
class Vocabulary:
    """Names and words are normalized. Lists are in order of preference."""

    standard_names: dict[str, list[str]]  # by field
    id_or_name: dict[str, list[str]]
    layouts: list[Layout]
    field_by_alias: dict[str, str]
    role_by_word: dict[str, str]
    values: dict[str, frozenset[str]]
    keys: dict[str, frozenset[str]]


@lru_cache(10_000)
def normalize_name(name: str) -> str:
    """Removes case, accents, punctuation, and everything from the first bracket on."""
    return re.sub(r"[\W_]", "", fold_text(_remove_bracketed_suffix(name)).lower())


@lru_cache(10_000)
def split_words(name: str) -> tuple[str, ...]:
    """Splits `reviewText`, `review_text` and `reviewtext` alike. Known words lose their endings."""
    spaced_name = _CAMEL_CASE_BOUNDARY.sub(" ", _remove_bracketed_suffix(name))
    return tuple(word for token in re.findall(r"[^\W\d_]+", fold_text(spaced_name)) for word in _split_compound(token))


@lru_cache(10_000)
def find_roles(name: str) -> frozenset[str]:
    """Returns the roles of the words in `name`. The role of an unlisted word is `unknown`."""
    role_by_word = load_vocabulary().role_by_word
    return frozenset(role_by_word.get(word, "unknown") for word in split_words(name))


@cache
def load_vocabulary() -> Vocabulary:
    names = _load_toml("names.toml")
    words = _load_toml("words.toml")
    return Vocabulary(
        standard_names=_split_names(names["fields"]),
        id_or_name=_split_names(names["id_or_name"]),
        layouts=[Layout(**layout) for layout in names["layouts"]],
        field_by_alias=_invert_table(words["aliases"]),
        role_by_word=_invert_table(words["roles"]),
        values={kind: frozenset(values) for kind, values in _split_names(words["values"]).items()},
        keys={kind: frozenset(keys.split()) for kind, keys in words["keys"].items()},
    )


def _remove_bracketed_suffix(name: str) -> str:
    return re.sub(r"[(\[].*", "", name[:_MAX_NAME_LENGTH])


def _find_stem(token: str) -> str | None:
    role_by_word = load_vocabulary().role_by_word
    for ending in _ENDINGS:
        stem = token.removesuffix(ending)
        if stem in role_by_word and (stem == token or len(stem) > 2):
            return stem
    return None


def _split_compound(token: str) -> list[str]:
    if stem := _find_stem(token):
        return [stem]
    for index in range(3, len(token) - 1):
        if (first_word := _find_stem(token[:index])) and (second_word := _find_stem(token[index:])):
            return [first_word, second_word]
    return [token]


def _load_toml(file_name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(file_name).read_text("utf-8"))


def _split_names(table: dict[str, str]) -> dict[str, list[str]]:
    return {key: [normalize_name(name) for name in names.split()] for key, names in table.items()}


def _invert_table(table: dict[str, str]) -> dict[str, str]:
    return {name: key for key, names in _split_names(table).items() for name in names}
