"""Suggests the items, authors, users and categories that match a partly typed name."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from derlem.api.base import ProjectBase
from derlem.api.display import Result, Table
from derlem.api.name_index import NameIndex, normalize_name
from derlem.api.run import Run
from derlem.api.source_summaries import load_summary
from derlem_core.counts import format_count
from training.catalogue import Item
from training.runs import ATTRIBUTES

StoredKind = Literal["items", "authors"]
RunNameKind = Literal["items", "users", "categories"]
_MAX_CACHED_RUNS = 4
_MAX_CANDIDATE_AUTHORS = 200

if TYPE_CHECKING:
    from db.source_statistics import Name


@dataclass(frozen=True)
class StoredName(Result):
    """An item or an author of the store."""

    source: str
    id: str
    name: str | None
    reviews: int
    exact: bool
    """Whether the query is its whole id or name, apart from case, accents and punctuation."""


@dataclass(frozen=True)
class Suggestion(Result):
    value: str
    """What the filter or the model takes."""
    label: str
    detail: str = ""


def build_stored_suggestions(names: Sequence[StoredName], kind: StoredKind) -> Table[Suggestion]:
    """An item's value is its title, unless another of `names` has that title too."""
    title_counts = Counter(name.name for name in names)
    return Table(
        Suggestion(
            name.name if kind == "items" and name.name and title_counts[name.name] == 1 else name.id,
            name.name or name.id,
            f"{format_count(name.reviews, 'review')} in {name.source}",
        )
        for name in names
    )


class _RunNames:
    def __init__(self, run_directory: Path) -> None:
        path = run_directory / ATTRIBUTES
        attributes = json.loads(path.read_bytes()) if path.is_file() else {}
        self.users = dict.fromkeys(user for user in attributes.get("users", ()) if user.isalnum())  # not `(erased)`
        self._items = [Item(*fields) for key in ("items", "untrained_items") for fields in attributes.get(key, ())]
        self._item_index = NameIndex((item.title, item.id) for item in self._items)
        self._name_counts = Counter(name for item in self._items for name in {item.title, item.id})
        self._categories = Counter(name for item in self._items for name in item.categories).most_common()
        self._category_index = NameIndex([name] for name, _ in self._categories)

    def suggest_items(self, query: str, limit: int) -> Table[Suggestion]:
        items = (self._items[index] for index in self._item_index.find_matches(query, limit))
        return Table(
            Suggestion(self._get_reference(item), item.title or item.id, ", ".join(item.categories[:3]) or item.id)
            for item in items
        )

    def suggest_categories(self, query: str, limit: int) -> Table[Suggestion]:
        categories = (self._categories[index] for index in self._category_index.find_matches(query, limit))
        return Table(Suggestion(name, name, format_count(item_count, "item")) for name, item_count in categories)

    def _get_reference(self, item: Item) -> str:
        """The title, if it can't select another item."""
        title = item.title or ""
        if self._name_counts[title] == 1 and title.isprintable() and len(self._item_index.find_equal(title)) == 1:
            return title
        return f"{item.source}:{item.id}"


class SuggestionMethods(ProjectBase):
    def find_stored_names(
        self, kind: StoredKind, query: str = "", *, source: str | None = None, limit: int = 10, wait: bool = True
    ) -> Table[StoredName]:
        """The `items` or `authors` whose id or name contains each word of `query`, ignoring case and accents.

        Exact matches come first, and then those with the most reviews. `wait` is as for `get_source_statistics`.
        """
        from db import source_statistics, sources

        get_names = source_statistics.get_item_names if kind == "items" else source_statistics.get_author_names
        matches: list[tuple[int, StoredName]] = []
        with self.connect() as conn:
            for source_name in [source] if source else sources.list_source_names(conn):
                if not (summary := load_summary(self, conn, sources.get_source(conn, source_name), wait=wait)):
                    continue
                ranked = summary.items if kind == "items" else summary.authors
                indices = ranked.index.find_matches(query, limit)
                names = get_names(conn, [ranked.row_ids[index] for index in indices])
                for rank, index in enumerate(indices):
                    if name := names.get(ranked.row_ids[index]):
                        review_count = ranked.review_counts[index]
                        matches.append((rank, StoredName(source_name, *name, review_count, _is_exact(name, query))))
        matches.sort(key=lambda match: (not match[1].exact, match[0], -match[1].reviews))
        return Table(name for _, name in matches[:limit])

    def get_pseudonym(self, source: str, author: str) -> str:
        """The name that exports and runs have for an author. `author` is the source's id for them."""
        return self._compute_pseudonyms(source, [author])[0]

    def suggest_run_names(
        self, run: Run, kind: RunNameKind, query: str = "", *, limit: int = 10, wait: bool = True
    ) -> Table[Suggestion]:
        """The `items`, `users` or `categories` of a run. A user is also found by their id or name in the store."""
        attributes_path = run.path / ATTRIBUTES
        modification_time = attributes_path.stat().st_mtime_ns if attributes_path.is_file() else None
        cache = self.get_cache("run names", _MAX_CACHED_RUNS)
        names = cache.get_or_compute((run.path, modification_time), lambda: _RunNames(run.path))
        if kind == "items":
            return names.suggest_items(query, limit)
        if kind == "categories":
            return names.suggest_categories(query, limit)
        suggestions: dict[str, Suggestion] = {}
        authors = self.find_stored_names("authors", query, limit=_MAX_CANDIDATE_AUTHORS, wait=wait)
        for source in dict.fromkeys(author.source for author in authors):
            source_authors = [author for author in authors if author.source == source]
            pseudonyms = self._compute_pseudonyms(source, [author.id for author in source_authors])
            for author, pseudonym in zip(source_authors, pseudonyms, strict=True):
                if pseudonym in names.users:
                    detail = f"{format_count(author.reviews, 'review')}, as {pseudonym}"
                    suggestions[pseudonym] = Suggestion(pseudonym, author.name or author.id, detail)
        prefix = query.strip()
        for user in names.users:
            if len(suggestions) >= limit:
                break
            if user.startswith(prefix):
                suggestions.setdefault(user, Suggestion(user, user))
        return Table(list(suggestions.values())[:limit])

    def _compute_pseudonyms(self, source: str, authors: Sequence[str]) -> list[str]:
        from cleaning.pseudonyms import compute_user_id
        from db.secrets import get_pseudonym_key

        with self.connect() as conn:
            key = get_pseudonym_key(conn)
        return [compute_user_id(key, source, author) for author in authors]


def _is_exact(name: Name, query: str) -> bool:
    normalized_query = normalize_name(query)
    return bool(normalized_query) and any(normalize_name(text) == normalized_query for text in name if text)
