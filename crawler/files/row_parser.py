"""Converts a table's rows to records: applies the table's mapping, reports bad rows, and validates the whole table."""

from collections.abc import Iterator
from itertools import chain, islice, tee
from typing import Any

from crawler.errors import CrawlerError
from crawler.files import table_inference
from crawler.files.column_mapping import RowSchema, TableMapping
from crawler.files.context import ImportContext
from crawler.files.list_cells import expand_list_cells
from crawler.files.record_builder import RecordBuilder
from crawler.files.report import BadRow, format_location, format_names
from crawler.files.tables import Row, Rows, Table
from crawler.schema_inference import flatten_record
from crawler.schema_inference.flattening import is_related_object
from crawler.schema_inference.vocabulary import find_roles
from db.records import Item, Review

SAMPLE_ROWS = 1000

_MAX_SAMPLE_CHARACTERS = 20_000_000
_LOOKAHEAD_ROWS = 100_000  # searched for a text column, a date that determines the order, or a second label
_MAX_CACHED_SCHEMAS = 10_000
_MAX_REPORTED_COLUMNS = 50
_OBJECT_TYPES = (dict, list)


class TableReader:
    def __init__(self, table: Table, context: ImportContext) -> None:
        self._table = table
        self._context = context
        self._rows = expand_list_cells(table.rows) if table.is_spreadsheet else table.rows
        self._schemas: dict[tuple[str, ...], tuple[RowSchema, list[str]]] = {}
        self._mapped_object_keys: set[str] = set()
        self._column_names: dict[str, None] = {}
        self._has_text_column = False
        self._has_reviews = False

    def read_records(self, max_count: int | None = None) -> Iterator[Review | Item]:
        mapping = self._choose_mapping()
        builder = RecordBuilder(self._table, self._context, mapping.optional_fields, self._peek_cells)
        yield from islice(self._build_records(mapping, builder), max_count)
        self._validate_columns()
        builder.validate_scale()

    def _build_records(self, mapping: TableMapping, builder: RecordBuilder) -> Iterator[Review | Item]:
        report = self._context.report
        schemas = self._schemas
        while numbered_row := next(self._rows, None):  # not a `for` loop, since `_peek_cells` replaces `_rows`
            line, row = numbered_row
            if not self._has_text_column and (line or 0) > _LOOKAHEAD_ROWS:
                self._validate_columns()  # reports a missing column without reading the rest of a large file
            try:
                if isinstance(row, BadRow):
                    raise row
                schema, object_keys = schemas.get(tuple(row)) or self._build_schema(row, mapping)
                for key in object_keys:
                    if type(row[key]) in _OBJECT_TYPES:
                        row = _flatten_row(row, object_keys)
                        schema, _ = schemas.get(tuple(row)) or self._build_schema(row, mapping)
                        break
                if schema.describes_item:
                    yield builder.build_item(row, schema, line)
                    report.items += 1
                    continue
                review, item = builder.build_review(row, schema, line)
            except BadRow as error:
                report.reject_row(self._table.name, line, error)
                continue
            except CrawlerError as error:
                raise CrawlerError(f"{format_location(self._table.name, line)}: {error}") from None
            report.reviews += 1
            if item:
                yield item
            yield review

    def _peek_rows(self, max_count: int) -> list[Row]:
        numbered_rows = []
        character_count = 0
        for line, row in islice(self._rows, max_count):
            numbered_rows.append((line, row))
            if not isinstance(row, BadRow):
                character_count += sum(len(cell) for cell in row.values() if type(cell) is str)
            if character_count > _MAX_SAMPLE_CHARACTERS:
                break
        self._rows = chain(numbered_rows, self._rows)
        return [row for _, row in numbered_rows if not isinstance(row, BadRow) and _has_string_keys(row)]

    def _choose_mapping(self) -> TableMapping:
        context = self._context
        sample = self._peek_rows(SAMPLE_ROWS)
        if not sample or (self._table.has_standard_names and tuple(sample[0]) in context.standard_schemas):
            return TableMapping()
        flat_sample = sample if self._table.is_spreadsheet else [flatten_record(row) for row in sample]
        mapping = table_inference.infer_table_mapping(flat_sample, self._table, context)
        if len(sample) > SAMPLE_ROWS / 2 and table_inference.may_be_sorted(flat_sample, mapping):
            sample = table_inference.spread_sample(self._peek_rows(_LOOKAHEAD_ROWS), SAMPLE_ROWS)
            flat_sample = sample if self._table.is_spreadsheet else [flatten_record(row) for row in sample]
            mapping = table_inference.infer_table_mapping(flat_sample, self._table, context)
        context.report.add_table(table_inference.describe_table(flat_sample, mapping, self._table, context))
        table_inference.refuse_ambiguity(mapping, self._table)
        mapped_columns = {*mapping.inferred.columns.values(), *mapping.inferred.text_columns}
        mapped_keys = {name.partition(".")[0] for name in (*mapped_columns, *context.mapper.mapping.values())}
        self._mapped_object_keys = {name.partition(".")[0] for name in context.mapper.mapping.values() if "." in name}
        self._mapped_object_keys |= {
            key for row in sample for key in mapped_keys if type(row.get(key)) in _OBJECT_TYPES
        }
        return mapping

    def _build_schema(self, row: Row, mapping: TableMapping) -> tuple[RowSchema, list[str]]:
        """Returns the schema for the keys of `row`, and the keys whose objects are flattened: `"user": {"id": 7}`."""
        if not _has_string_keys(row):
            raise BadRow("syntax", "a key is not a string")
        names = tuple(row)
        shared_schemas = self._context.standard_schemas if self._table.has_standard_names else {}
        for cache in (self._schemas, shared_schemas):
            if len(cache) > _MAX_CACHED_SCHEMAS:
                cache.clear()
        schema = shared_schemas[names] = shared_schemas.get(names) or self._context.mapper.build_schema(names, mapping)
        if schema.is_store_listing and "stored_at" in names:
            raise CrawlerError("this is a history, with every version: import `derlem reviews` without --history")
        object_keys = [] if self._table.is_spreadsheet else list(filter(self._should_flatten, names))
        if not object_keys or tuple(_flatten_row(row, object_keys)) == names:
            self._register_schema(names, schema)
        self._schemas[names] = (schema, object_keys)
        return schema, object_keys

    def _should_flatten(self, key: str) -> bool:
        """Other objects go to `extra` whole. Their keys often vary, and each set of keys would need a schema."""
        is_named_object = "." not in key and (is_related_object(key) or find_roles(key) == {"review"})
        return is_named_object or key in self._mapped_object_keys

    def _register_schema(self, names: tuple[str, ...], schema: RowSchema) -> None:
        """Records what `_validate_columns` needs, and refuses duplicate columns."""
        if len(self._column_names) < _MAX_REPORTED_COLUMNS:
            self._column_names |= dict.fromkeys(filter(None, names[:_MAX_REPORTED_COLUMNS]))
            self._context.last_column_names = list(self._column_names)
        for name in schema.columns.values():
            if f"{name} #2" in names and name not in self._context.mapper.mapping.values():
                raise CrawlerError(f"two columns are named {name!r}: choose {name!r} or '{name} #2' with --map")
        self._has_text_column |= schema.has_text
        # A table with `Film` and only unknown columns is more likely to hold reviews than films.
        has_only_title = schema.columns.keys() == {"item"} and schema.item_is_title and schema.columns["item"] != "item"
        self._has_reviews |= not schema.describes_item or has_only_title

    def _peek_cells(self, column: str) -> Iterator[Any]:
        """Yields the cells of `column` in the next rows, which remain to be read."""
        lookahead: Rows
        self._rows, lookahead = tee(self._rows)
        rows = (row for _, row in islice(lookahead, _LOOKAHEAD_ROWS) if not isinstance(row, BadRow))
        return (row[column] if column in row else flatten_record(row).get(column) for row in rows)

    def _validate_columns(self) -> None:
        if self._column_names and self._has_reviews and not self._has_text_column:
            raise CrawlerError(
                f"{self._table.name}: no row is usable, since no column is recognised as the text. The columns are "
                f"{format_names(list(self._column_names))}. Name it with --map text=COLUMN"
            )


def _has_string_keys(row: Row) -> bool:
    return set(map(type, row)) <= {str}


def _flatten_row(row: Row, object_keys: list[str]) -> Row:
    flat_row = {}
    for key, value in row.items():
        if key in object_keys and type(value) in _OBJECT_TYPES:
            flat_row.update(flatten_record({key: value}))
        else:
            flat_row[key] = value
    return flat_row
