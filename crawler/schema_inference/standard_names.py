"""Maps fields to columns by the standard names and layouts of `names.toml` alone, without looking at any value."""

from collections.abc import Mapping, Sequence

from crawler.schema_inference.vocabulary import Layout, load_vocabulary, normalize_name

GENERIC_TITLE_NAMES = ("title", "baslik")
GENERIC_NAMES = ("name", "ad")

_ITEM_FIELDS = ("item", "item_title", "categories", "description", "url", "item_extra")
_NO_LAYOUT = Layout(name="", required_columns=[])


def map_standard_names(names: Sequence[str], overrides: Mapping[str, str]) -> dict[str, str]:
    """Returns field -> column. `overrides` fixes the column of a field, or disables the field with an empty string."""
    vocabulary = load_vocabulary()
    assignment = _Assignment(names, overrides)
    assignment.assign_field("text", vocabulary.standard_names["text"])
    layout = find_layout(names, has_text="text" in assignment.columns)
    if layout.columns:
        for field, column in layout.columns.items():
            assignment.assign_field(field, [normalize_name(column)])
    else:
        for field, candidates in vocabulary.standard_names.items():
            assignment.assign_field(field, candidates)
        for id_field, name_field in (("item", "item_title"), ("author", "author_name")):
            assignment.assign_field(id_field, vocabulary.id_or_name[id_field])
            assignment.assign_field(name_field, vocabulary.id_or_name[id_field])
    if has_review_fields(assignment.columns, overrides):
        _assign_generic_review_names(assignment)
    else:
        _assign_generic_item_names(assignment)
    return assignment.columns


def has_review_fields(columns: Mapping[str, str], overrides: Mapping[str, str]) -> bool:
    """A row with no text, author or rating describes an item."""
    return "text" in overrides or not columns.keys().isdisjoint(("text", "author", "author_name", "rating"))


def find_layout(names: Sequence[str], *, has_text: bool) -> Layout:
    for layout in load_vocabulary().layouts:
        is_item_layout = bool(layout.columns)
        if set(layout.required_columns).issubset(names) and not (is_item_layout and has_text):
            return layout
    return _NO_LAYOUT


class _Assignment:
    """A partial field -> column mapping."""

    def __init__(self, names: Sequence[str], overrides: Mapping[str, str]) -> None:
        self._names = [name for name in names if name]
        self.overrides = overrides
        self.columns = {field: column for field, column in overrides.items() if column}

    def assign_field(self, field: str, candidates: Sequence[str]) -> None:
        """If `field` has no column yet, assigns the unassigned one whose name comes first in `candidates`."""
        if field in self.columns or self.overrides.get(field) == "":
            return
        assigned_names = set(self.columns.values())
        if matches := [
            name for name in self._names if normalize_name(name) in candidates and name not in assigned_names
        ]:
            self.columns[field] = min(matches, key=lambda name: candidates.index(normalize_name(name)))


def _assign_generic_item_names(assignment: _Assignment) -> None:
    for field in assignment.columns.keys() - _ITEM_FIELDS:
        del assignment.columns[field]
    assignment.assign_field("item", ["id"])
    assignment.assign_field("item_title", [*GENERIC_TITLE_NAMES, *GENERIC_NAMES])


def _assign_generic_review_names(assignment: _Assignment) -> None:
    columns = assignment.columns
    # If no other column identifies the item, `title` is the item's title and not the review's.
    if not {"item", "item_title"} & (columns.keys() | assignment.overrides.keys()):
        if normalize_name(columns.get("title", "")) in GENERIC_TITLE_NAMES and "title" not in assignment.overrides:
            del columns["title"]
        assignment.assign_field("item", GENERIC_TITLE_NAMES)
    assignment.assign_field("author_name", GENERIC_NAMES)
