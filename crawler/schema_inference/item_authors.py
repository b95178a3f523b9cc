"""Decides whether a column named `Author` holds the reviewers, or the authors of the reviewed books."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any

from crawler.parsing.missing_values import is_missing
from crawler.schema_inference.vocabulary import load_vocabulary, normalize_name, split_words

AUTHOR_FIELDS = ("author", "author_name")

_MIN_REPEAT_COUNT = 5  # reviews after the first of their item
_MAX_VARIED_SHARE = 0.15  # of those; one author may be spelled in two ways


class AuthorRole(Enum):
    REVIEWER = auto()
    ITEM_AUTHOR = auto()
    AMBIGUOUS = auto()


def find_author_column(columns: Mapping[str, str], overrides: Mapping[str, str]) -> str | None:
    """Returns the inferred author column, if its name fits an item's author too. `columns` maps fields to columns."""
    ambiguous_names = load_vocabulary().values["ambiguous_author_names"]
    names = (columns[field] for field in AUTHOR_FIELDS if field in columns and field not in overrides)
    return next((name for name in names if normalize_name(name) in ambiguous_names), None)


def infer_author_role(
    name: str, records: Sequence[Mapping[str, Any]], columns: Mapping[str, str], overrides: Mapping[str, str]
) -> AuthorRole:
    """An item has one author and many reviewers, so the items with several reviews decide."""
    item_name = columns.get("item") or columns.get("item_title")
    if not item_name or "text" not in columns:
        return AuthorRole.REVIEWER
    anonymous_names = load_vocabulary().values["anonymous"]
    texts_by_item = defaultdict(set)
    authors_by_item = defaultdict(set)
    for record in records:
        if not is_missing(record.get(name)) and (author := normalize_name(str(record[name]))) not in anonymous_names:
            item = str(record.get(item_name))
            texts_by_item[item].add(str(record.get(columns["text"])))
            authors_by_item[item].add(author)
    repeat_count = sum(len(texts) - 1 for texts in texts_by_item.values())
    varied_count = sum(len(authors) - 1 for authors in authors_by_item.values())
    if not authors_by_item or varied_count > repeat_count / 2:
        return AuthorRole.REVIEWER
    repeats_with_item = repeat_count >= _MIN_REPEAT_COUNT and varied_count <= _MAX_VARIED_SHARE * repeat_count
    if not _describes_books(records):
        has_several_authors = len(set().union(*authors_by_item.values())) > 1
        is_item_author = repeats_with_item and has_several_authors and item_name != "item"
        return AuthorRole.ITEM_AUTHOR if is_item_author else AuthorRole.REVIEWER
    has_other_reviewer = any(field in overrides or columns.get(field, name) != name for field in AUTHOR_FIELDS)
    return AuthorRole.ITEM_AUTHOR if repeats_with_item or has_other_reviewer else AuthorRole.AMBIGUOUS


def _describes_books(records: Sequence[Mapping[str, Any]]) -> bool:
    book_words = load_vocabulary().values["book_words"]
    return any(not book_words.isdisjoint(split_words(name)) for name in set().union(*records))
