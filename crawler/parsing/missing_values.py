"""Recognizes the values that stand for "no value"."""

from typing import Any

# These mean "no value" in a column of numbers or dates. In a text or an id they are literal.
_MISSING_VALUES = {"", "-", "–", "—", "na", "n/a", "#n/a", "#yok", "nan", "nat", "null", "none", "yok", "\\n"}
_MAX_PADDED_LENGTH = 50


def is_missing(value: Any) -> bool:
    if type(value) is str:
        return len(value) < _MAX_PADDED_LENGTH and value.strip().lower() in _MISSING_VALUES
    return value is None or bool(value != value)
