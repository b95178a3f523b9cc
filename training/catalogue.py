"""Finds an item by its id, or by its title regardless of case and accents."""

import difflib
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from training.errors import TrainingError
from turkish.casing import lower
from turkish.letters import fold_text

_MAX_LISTED_ITEMS = 8


class Item(NamedTuple):
    """`id` is unique only within `source`."""

    source: str
    id: str
    title: str | None
    categories: Sequence[str] = ()


def normalize_title(title: str) -> str:
    """Removes case, accents, spaces and punctuation, so `ISSIZ ADAM`, `issiz adam` and `Issız Adam` are equal."""
    return "".join(character for character in fold_text(title) if character.isalnum())


def _format_items(items: Sequence[Item]) -> str:
    labels = [f"{item.title or 'untitled'} ({item.source}:{item.id})" for item in items[:_MAX_LISTED_ITEMS]]
    if len(items) > _MAX_LISTED_ITEMS:
        labels.append(f"and {len(items) - _MAX_LISTED_ITEMS} more")
    return "; ".join(labels)


def find_item(items: Sequence[Item], query: str, language: str) -> Item | None:
    """Matches `query` against `source:id`, the id, the title in any case, and the normalized title, in that order."""
    to_lowercase: Callable[[str], str] = lower if language == "tr" else str.casefold
    query = unicodedata.normalize("NFC", query.strip())
    lowercase_query = to_lowercase(query)
    normalized_query = normalize_title(query)
    predicates: list[Callable[[Item], bool]] = [
        lambda item: f"{item.source}:{item.id}" == query,
        lambda item: item.id == query,
        lambda item: item.title is not None and to_lowercase(item.title) == lowercase_query,
        lambda item: bool(normalized_query) and normalize_title(item.title or "") == normalized_query,
    ]
    for predicate in predicates:
        matches = list(filter(predicate, items))
        if len(matches) > 1:
            raise TrainingError(
                f"{query!r} matches {len(matches)} items: {_format_items(matches)}. Specify one as source:id."
            )
        if matches:
            return matches[0]
    return None


def format_near_matches(items: Sequence[Item], query: str) -> str:
    """Returns a sentence, with a leading space, that lists the items with a title close to `query`, or ""."""
    normalized_query = normalize_title(query)
    titles = [normalize_title(item.title or item.id) for item in items]
    close_titles = difflib.get_close_matches(normalized_query, set(titles), n=3, cutoff=0.7)
    matches = [
        item
        for title, item in zip(titles, items, strict=True)
        if title in close_titles or (normalized_query and normalized_query in title)
    ]
    return f" Near matches: {_format_items(matches)}." if matches else ""


def get_item(items: Sequence[Item], query: str, language: str) -> Item:
    """Like `find_item`, but raises if no item matches."""
    item = find_item(items, query, language)
    if item is None:
        raise TrainingError(f"No item has the id or title {query!r}.{format_near_matches(items, query)}")
    return item
