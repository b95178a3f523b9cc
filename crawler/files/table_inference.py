"""Chooses a table's mapping from its first rows."""

import shlex
from collections.abc import Sequence

from crawler.errors import CrawlerError
from crawler.files.column_mapping import ITEM_FIELDS, TableMapping, is_store_listing
from crawler.files.context import ImportContext
from crawler.files.report import ColumnReport, TableReport, format_names
from crawler.files.tables import ENCLOSING_COLUMNS, Row, Table
from crawler.parsing.missing_values import is_missing
from crawler.schema_inference import infer_mapping
from crawler.schema_inference.column_profile import parse_number
from crawler.schema_inference.standard_names import map_standard_names

_MIN_NAMED_CONFIDENCE = 0.35
_MAX_SAMPLE_VALUE_LENGTH = 200
_MAX_REPORTED_COLUMNS = 200
_SAMPLE_BLOCK_ROWS = 20


def infer_table_mapping(rows: Sequence[Row], table: Table, context: ImportContext) -> TableMapping:
    """`rows` are flat."""
    names = _list_columns(rows)
    overrides = context.mapper.resolve_overrides(names)
    if table.has_standard_names or is_store_listing(names):
        return TableMapping()
    enclosing_columns = {field: name for field, name in ENCLOSING_COLUMNS.items() if name in names}
    if enclosing_columns:
        rows = [{name: row[name] for name in row if name not in enclosing_columns.values()} for row in rows]
    inferred = infer_mapping(rows, overrides, has_item=bool(context.item or enclosing_columns))
    if inferred.describes_items:
        return TableMapping()
    inferred.text_columns = context.mapper.find_text_columns(names) or inferred.text_columns
    if ITEM_FIELDS.isdisjoint(inferred.columns) and "item" not in overrides:
        inferred.columns |= enclosing_columns
    standard_columns = map_standard_names(names, overrides)
    optional_fields = {
        field
        for field, confidence in inferred.confidence.items()
        if inferred.columns[field] != standard_columns.get(field)
        if inferred.has_standard_header or confidence < _MIN_NAMED_CONFIDENCE
    }
    if "rating" in inferred.ties and inferred.has_standard_header:
        context.report.add_note(f"{table.name}: no rating was read. {_describe_tie('rating', inferred.ties['rating'])}")
        del inferred.ties["rating"], inferred.columns["rating"]
    if inferred.has_item_averages and "rating" not in overrides:
        context.report.add_note(
            f"{table.name}: the rating, {inferred.columns['rating']!r}, repeats as an item's average does. "
            "Give --map rating= for none, or --map rating=COLUMN for another"
        )
    if name := inferred.item_author_column:
        context.report.add_note(
            f"{table.name}: {name!r} is taken for the item's author, and is stored in `extra`. "
            f"If it holds the reviewers, give --map {shlex.quote(f'author={name}')}"
        )
    return TableMapping(inferred, names, optional_fields)


def may_be_sorted(rows: Sequence[Row], mapping: TableMapping) -> bool:
    """Whether later rows may change the mapping. In a sorted file, only they tell a label from one star."""
    columns = mapping.inferred.columns
    if name := columns.get("rating") or columns.get("label"):
        return parse_number(rows[0].get(name)) in (0, 1) and _is_constant(rows, name)
    return bool(columns) and any(_is_constant(rows, name) for name in rows[0] if name not in columns.values())


def spread_sample(rows: list[Row], row_count: int) -> list[Row]:
    """Takes evenly spaced blocks of adjacent rows, since runs of equal values are evidence."""
    step = max(_SAMPLE_BLOCK_ROWS, len(rows) * _SAMPLE_BLOCK_ROWS // row_count)
    return [row for start in range(0, len(rows), step) for row in rows[start : start + _SAMPLE_BLOCK_ROWS]]


def _is_constant(rows: Sequence[Row], name: str) -> bool:
    return all(row.get(name) == rows[0].get(name) for row in rows)


def refuse_ambiguity(mapping: TableMapping, table: Table) -> None:
    if name := mapping.inferred.ambiguous_author_column:
        raise CrawlerError(
            f"{table.name}: The column {name!r} may hold the reviewers or the books' authors: "
            f"choose --map {shlex.quote(f'author={name}')} for reviewers, or --map author= for none."
        )
    if ties := mapping.inferred.ties:
        raise CrawlerError(f"{table.name}: {' '.join(_describe_tie(field, names) for field, names in ties.items())}")


def describe_table(rows: Sequence[Row], mapping: TableMapping, table: Table, context: ImportContext) -> TableReport:
    """Lists each column's field, with its first value. `rows` are flat."""
    names = _list_columns(rows)
    schema = context.mapper.build_schema(names, mapping)
    fields = {name: field for field, name in schema.columns.items()}
    fields |= dict.fromkeys(schema.text_columns, "text")
    fields |= dict.fromkeys(schema.extra_columns, "item_extra" if schema.describes_item else "extra")
    columns = []
    for name in names[:_MAX_REPORTED_COLUMNS]:
        values = (str(row[name]) for row in rows if not is_missing(row.get(name)))
        sample = next(values, "")[:_MAX_SAMPLE_VALUE_LENGTH]
        field = fields.get(name)
        is_mapped = field and name not in schema.extra_columns
        confidence = mapping.inferred.confidence.get(field or "", 1.0) if is_mapped else None
        columns.append(ColumnReport(name, field, sample, confidence))
    item = None if "item" in schema.columns else context.item or table.default_item
    return TableReport(table.name, columns, item, mapping.inferred.ties)


def _list_columns(rows: Sequence[Row]) -> list[str]:
    return list({name: None for row in rows for name in row})


def _describe_tie(field: str, names: list[str]) -> str:
    options = [f"--map {shlex.quote(f'{field}={name}')}" for name in names]
    options.append(
        f"--map {shlex.quote('text=' + '+'.join(names))} to join them"
        if field == "text"
        else f"--map {field}= for none"
    )
    return f"The columns {format_names(names)} are equally likely to be the {field}: choose {', or '.join(options)}."
