"""Converts a nested JSON object to a flat record: `{"user": {"id": 7}}` becomes `{"user.id": 7}`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from crawler.schema_inference.vocabulary import find_roles, load_vocabulary

_MAX_DEPTH = 4  # deeper objects remain values
_OBJECT_FIELDS = ("extra", "author_extra", "item_extra")


def flatten_record(record: Mapping[str, Any], entities: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`entities` resolves the `{"__ref": key}` of an author, item or reply in a normalized cache such as Apollo's."""
    flat_record: dict[str, Any] = {}
    _add_members(flat_record, record, "", entities or {}, 1)
    return flat_record


@lru_cache(10_000)
def is_related_object(key: str) -> bool:
    """Whether `key` names a review's author, item or reply."""
    return not find_roles(key).isdisjoint(("author", "item", "reply"))


def is_single_member(value: Any) -> bool:
    return type(value) is dict and len(value) == 1


def _add_members(
    flat_record: dict[str, Any], members: Mapping[str, Any], prefix: str, entities: Mapping[str, Any], depth: int
) -> None:
    for key, value in members.items():
        name = f"{prefix}{key}"
        if type(value) is list and len(value) == 1 and type(value[0]) is dict and is_related_object(name):
            value = value[0]
        if type(value) is list and value and "rating" in find_roles(name) and all(map(is_single_member, value)):
            value = {inner_key: cell for member in value for inner_key, cell in member.items()}
        if type(value) is dict and name not in _OBJECT_FIELDS:
            if type(reference := value.get("__ref")) is str and is_related_object(name):
                value = entities.get(reference, value)
            value = _unwrap_value(value)
            if type(value) is dict and depth < _MAX_DEPTH:
                _add_members(flat_record, value, f"{name}.", entities, depth + 1)
                continue
        flat_record[name] = value


def _unwrap_value(value: Any) -> Any:
    """Returns 5 for `{"label": 5}`."""
    if type(value) is not dict or len(value) > 3:
        return value
    keys = load_vocabulary().keys
    content_keys = value.keys() - keys["wrapper_metadata"]
    return value[content_keys.pop()] if len(content_keys) == 1 and content_keys <= keys["wrappers"] else value
