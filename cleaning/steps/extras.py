"""Extracts the extra fields that a recipe's `keep` names, as masked text columns."""

import re
from collections.abc import Sequence, Set
from typing import Any

import orjson
import polars as pl

from cleaning.errors import CleaningError
from cleaning.output.columns import TEXT_EXPORT_COLUMNS
from cleaning.steps import item_masking

_RESERVED_NAMES = {*TEXT_EXPORT_COLUMNS, "split", "helpful_yes", "helpful_all"}  # CSV has the last two
_VALID_NAME = re.compile(r'\w[^"\x00-\x1f]{0,99}')  # Polars reads `*` and `^…$` as patterns
_JSON_ESCAPE = re.compile(r"\\.")
_MAX_LISTED_NAMES = 20


def find_name_error(names: Sequence[str]) -> str | None:
    for name in names:
        if name in _RESERVED_NAMES:
            return f"keep names {name!r}, but every export has a column of that name"
        if not _VALID_NAME.fullmatch(name):
            return f'keep names {name!r}: a name starts with a letter or digit, has no ", and has up to 100 characters'
        if names.count(name) > 1:
            return f"keep names {name!r} twice"
    return None


def get_internal_names(names: Sequence[str]) -> dict[str, str]:
    """The pipeline's column for each extra, since it has its own columns with names such as `id` and `url`."""
    return {name: f"extra_{index}" for index, name in enumerate(names)}


def extract_extras(
    documents: pl.Series, names: Sequence[str], mask_texts: item_masking.MaskFunction
) -> tuple[dict[str, pl.Series], set[str]]:
    """Returns the columns of `names` by their internal names, and every name that the JSON `documents` have."""
    extras: list[dict[str, Any]] = [orjson.loads(document) if document else {} for document in documents.to_list()]
    columns = {}
    for name, internal_name in get_internal_names(names).items():
        values = pl.Series([_format_value(extra.get(name)) for extra in extras], dtype=pl.String)
        columns[internal_name] = item_masking.mask_values(values, mask_texts)
    return columns, set().union(*extras)


def check_extras_exist(names: Sequence[str], stored_names: Set[str]) -> None:
    for name in names:
        if name not in stored_names:
            listed_names = ", ".join(sorted(stored_names)[:_MAX_LISTED_NAMES])
            remedy = f"their extras are {listed_names}" if stored_names else "they have no extras"
            raise CleaningError(f"keep names {name!r}, which none of the reviews has: {remedy}")


def _format_value(value: Any) -> str | None:
    """JSON's `\\n` would join an `n` to the next word and hide a handle from masking, so it becomes a space."""
    if value is None or isinstance(value, str):
        return value
    return _JSON_ESCAPE.sub(lambda match: " " if match[0][1] in "nrt" else match[0], orjson.dumps(value).decode())
