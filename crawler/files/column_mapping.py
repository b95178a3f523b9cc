"""Applies the user's `--map`, and derives the schema of each set of columns from its table's mapping."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from crawler.errors import CrawlerError
from crawler.files.tables import ENCLOSING_COLUMNS
from crawler.schema_inference import FieldMapping
from crawler.schema_inference.standard_names import GENERIC_NAMES, find_layout, has_review_fields, map_standard_names
from crawler.schema_inference.vocabulary import load_vocabulary, normalize_name

ITEM_FIELDS = frozenset({"item", "item_title"})

_PLURAL_TEXT_NAMES = ("reviews", "comments", "yorumlar")
_FIELD_ALIASES = {"user": "author", "user_name": "author_name", "review_id": "id"}
_STORE_LISTING_COLUMNS = {"id", "version", "item", "author", "rating_max", "text"}
_SCALE_IN_NAME = re.compile(r"(?:\b[01] ?(?:-|–|to) ?|/ ?|out.of.)(5|10|100)\b|\b(5|10|100) üzerinden", re.IGNORECASE)


@dataclass(frozen=True)
class RowSchema:
    """The meaning of the rows that have one set of columns."""

    columns: dict[str, str]  # field -> column
    text_columns: list[str]
    extra_columns: list[str]
    describes_item: bool  # the row is an item's details, not a review
    has_text: bool  # also True after `--map text=`
    text_may_be_count: bool
    layout_rating_max: float | None
    conventional_rating_max: float | None
    item_is_title: bool
    author_may_be_guest: bool
    is_store_listing: bool  # written by `derlem reviews`


@dataclass
class TableMapping:
    """The mapping that was inferred from a table's first rows."""

    inferred: FieldMapping = field(default_factory=FieldMapping)
    sampled_columns: Collection[str] = ()
    # A wrong guess for these fields costs their cells. For the others, a missing scale or date order stops the import.
    optional_fields: Collection[str] = ()


class ColumnMapper:
    """`mapping` is the user's field -> column mapping, in which an empty column disables the field."""

    def __init__(self, mapping: Mapping[str, str] | None = None) -> None:
        vocabulary = load_vocabulary()
        self.mapping = {_FIELD_ALIASES.get(name, name): column.strip() for name, column in (mapping or {}).items()}
        for field_name in self.mapping:
            if field_name not in vocabulary.standard_names:
                field_names = ", ".join(vocabulary.standard_names)
                raise CrawlerError(f"--map has no field {field_name!r}: the fields are {field_names}")
        mapped_columns = [part for column in self.mapping.values() for part in (column, *column.split("+")) if part]
        # If every column is given by number, the table has no header.
        self.uses_column_numbers = bool(mapped_columns) and all(
            column.replace("+", "").isdecimal() for column in mapped_columns
        )
        self.unmatched_fields = {field_name for field_name, column in self.mapping.items() if column}
        name_lists = (*vocabulary.standard_names.values(), *vocabulary.id_or_name.values(), GENERIC_NAMES)
        self._known_names = {name for names in name_lists for name in names} | set(map(normalize_name, mapped_columns))

    def count_known_names(self, names: Iterable[str]) -> int:
        return len({normalize_name(name) for name in names if name} & self._known_names)

    def resolve_overrides(self, names: Collection[str]) -> dict[str, str]:
        """Returns the entries of `mapping` that apply to a table with these columns, with the columns' exact names."""
        overrides = {}
        for field_name, column in self.mapping.items():
            if not column:
                overrides[field_name] = ""
            elif matched_names := self._find_columns(field_name, names):
                overrides[field_name] = matched_names[0]
                self.unmatched_fields.discard(field_name)
        return overrides

    def find_text_columns(self, names: Collection[str]) -> list[str]:
        """Returns the columns of `--map text=A+B`."""
        return self._find_columns("text", names) if self.mapping.get("text") else []

    def build_schema(self, names: Sequence[str], table_mapping: TableMapping) -> RowSchema:
        overrides = self.resolve_overrides(names)
        inferred = table_mapping.inferred
        columns = {field_name: name for field_name, name in inferred.columns.items() if name in names}
        text_columns = [name for name in inferred.text_columns if name in names] or self.find_text_columns(names)
        if inferred.columns and ITEM_FIELDS.isdisjoint(inferred.columns):
            overrides = {"item": ""} | overrides  # so that a `title` that first appears in a later row is a headline
        standard_columns = map_standard_names(names, overrides)
        has_review = text_columns or not columns.keys().isdisjoint(("rating", "label"))
        describes_item = not has_review and not has_review_fields(standard_columns, overrides)
        if describes_item and not ITEM_FIELDS.isdisjoint(standard_columns):
            columns = standard_columns
        else:
            describes_item = False
            columns |= _find_unsampled_columns(standard_columns, columns, table_mapping)
            text_columns = text_columns or ([columns["text"]] if "text" in columns else [])
        if "item" not in columns and "item_title" in columns:
            columns["item"] = columns["item_title"]

        vocabulary = load_vocabulary()
        layout = find_layout(names, has_text=bool(text_columns))
        is_listing = is_store_listing(names)
        used_names = {"", *columns.values(), *text_columns, *ENCLOSING_COLUMNS.values(), *inferred.index_columns}
        extra_columns = [] if is_listing else [name for name in names if name not in used_names]
        if layout.extra_columns:
            extra_columns = [name for name in extra_columns if name in layout.extra_columns]
        item_name, author_name, text_name = (normalize_name(columns.get(key, "")) for key in ("item", "author", "text"))
        has_item_id_name = item_name in (*vocabulary.standard_names["item"], "id")
        return RowSchema(
            columns=columns,
            text_columns=text_columns,
            extra_columns=extra_columns,
            describes_item=describes_item,
            has_text=bool(text_columns) or self.mapping.get("text") == "",
            text_may_be_count=text_name in _PLURAL_TEXT_NAMES and "text" not in self.mapping,
            layout_rating_max=layout.rating_max,
            conventional_rating_max=_find_scale(columns.get("rating", "")) or layout.conventional_rating_max,
            item_is_title=not (is_listing or "item_title" in columns or has_item_id_name),
            author_may_be_guest=not (is_listing or author_name in vocabulary.standard_names["author"]),
            is_store_listing=is_listing,
        )

    def _find_columns(self, field_name: str, names: Collection[str]) -> list[str]:
        column = self.mapping[field_name]
        if matched_name := _find_column(column, names):
            return [matched_name]
        parts = [_find_column(part.strip(), names) for part in column.split("+")] if field_name == "text" else []
        return parts if all(parts) else []


def is_store_listing(names: Iterable[str]) -> bool:
    return _STORE_LISTING_COLUMNS.issubset(names)


def _find_column(column: str, names: Collection[str]) -> str:
    if column in names:
        return column
    return next((name for name in names if normalize_name(name) == (normalize_name(column) or column)), "")


def _find_unsampled_columns(
    standard_columns: dict[str, str], columns: dict[str, str], table_mapping: TableMapping
) -> dict[str, str]:
    """JSON rows differ in their keys. Standard names map those that the sample lacked, or that replace a mapped one."""
    inferred = table_mapping.inferred
    mapped_names = {*inferred.columns.values(), *inferred.text_columns}
    return {
        field_name: name
        for field_name, name in standard_columns.items()
        if field_name not in columns and name not in mapped_names
        if field_name in inferred.columns or name not in table_mapping.sampled_columns
    }


def _find_scale(name: str) -> float | None:
    """Returns 5 for `Puan (1-5)`."""
    match = _SCALE_IN_NAME.search(name)
    return float(match[1] or match[2]) if match else None
