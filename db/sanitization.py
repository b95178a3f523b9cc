"""Removes what Postgres can't store: NUL is dropped, and a lone surrogate becomes U+FFFD. JSON can encode both."""

from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from typing import Any

import orjson


def encode_text(text: str) -> bytes:
    try:
        return text.encode().replace(b"\0", b"")
    except UnicodeEncodeError:
        return encode_text(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def sanitize_value[T](value: T) -> T:
    """Sanitizes a string, or nested dataclasses and collections. A valid `value` is returned without copying."""
    sanitized: T = value if _serialize_if_valid(value) else _sanitize_recursively(value)
    return sanitized


def serialize_json(value: Any) -> bytes:
    return _serialize_if_valid(value) or orjson.dumps(_sanitize_recursively(value), default=_convert_for_json)


def _serialize_if_valid(value: Any) -> bytes | None:
    with suppress(orjson.JSONEncodeError):
        if b"\\u0000" not in (serialized := orjson.dumps(value, default=_convert_for_json)):
            return serialized
    return None


def _convert_for_json(value: Any) -> Any:
    return list(value) if isinstance(value, set) else str(value)


def _sanitize_recursively(value: Any) -> Any:
    if isinstance(value, str):
        return encode_text(value).decode()
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{field.name: _sanitize_recursively(getattr(value, field.name)) for field in fields(value)}
        )
    if isinstance(value, dict):
        return {_sanitize_recursively(str(key)): _sanitize_recursively(element) for key, element in value.items()}
    if isinstance(value, list | tuple):
        return [_sanitize_recursively(element) for element in value]
    return set(map(_sanitize_recursively, value)) if isinstance(value, set) else value
