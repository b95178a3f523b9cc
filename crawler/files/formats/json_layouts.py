"""Converts parsed JSON that is not a plain list of reviews to rows: nested lists, and pandas' column layouts."""

from collections.abc import Iterator
from itertools import batched, chain, islice
from typing import Any

from crawler.files.report import BadRow, format_value
from crawler.files.tables import ENCLOSING_COLUMNS, Row, Rows
from crawler.schema_inference import ReviewList, find_review_lists, flatten_record
from crawler.schema_inference.flattening import is_single_member
from crawler.schema_inference.name_evidence import score_name
from crawler.schema_inference.vocabulary import find_roles

_BATCH_ROWS = 100


def convert_element(element: Any) -> Iterator[Row | BadRow]:
    """An array's element may be a row, a text, a row of cells with no names, or a page of rows."""
    if type(element) is dict:
        yield element
    elif type(element) is str:
        yield {"text": element}
    elif type(element) is not list:
        yield BadRow("syntax", f"{format_value(element)} is not a JSON object")
    elif all(type(member) is dict for member in element):
        yield from element
    else:
        yield {str(number): cell for number, cell in enumerate(element, 1)}


def convert_object(document: dict[str, Any]) -> Iterator[Row]:
    """Yields the rows in a top-level object, or else the object itself."""
    names, rows = document.get("columns"), document.get("data")
    if type(names) is list and type(rows) is list and all(type(cells) is list for cells in rows):
        yield from (dict(zip(map(str, names), cells, strict=False)) for cells in rows)
        return
    if columns := _find_columns(document):
        yield from (dict(zip(document, cells, strict=True)) for cells in zip(*columns, strict=True))
        return
    has_item_name = any(score_name(key).keys() & {"item", "item_title", "item_or_title"} for key in document)
    review_lists = [] if has_text(document) else find_nested_lists(document, accepts_any_texts=not has_item_name)
    yield from chain.from_iterable(map(convert_review_list, review_lists)) if review_lists else [document]


def convert_review_list(review_list: ReviewList) -> Iterator[Row]:
    for record in review_list.records:
        yield add_enclosing_item(record.fields, record.item_id, record.item_title)


def add_enclosing_item(row: Row, item_id: str | None, item_title: str | None) -> Row:
    cells = zip(ENCLOSING_COLUMNS.values(), (item_id, item_title), strict=True)
    return row | {column: value for column, value in cells if value}


def find_nested_lists(value: Any, *, accepts_any_texts: bool = False) -> list[ReviewList]:
    """An item's details have lists of texts too, such as features, so by default a list needs a key like `reviews`."""
    return find_review_lists(value) or [
        review_list
        for review_list in find_review_lists(value, is_strict=False)
        if accepts_any_texts or any("review" in find_roles(str(step)) for step in review_list.path)
    ]


def expand_nested_lists(rows: Rows) -> Rows:
    """If the rows are items or pages that hold lists of reviews, yields those reviews instead."""
    first_rows = list(islice(rows, _BATCH_ROWS))
    sample = [row for _, row in first_rows if not isinstance(row, BadRow)]
    has_own_keys = len(sample) > 1 and all(map(is_single_member, sample)) and len(set().union(*sample)) == len(sample)
    if has_own_keys and all(type(value) is dict for row in sample for value in row.values()):
        yield from ((line, _remove_own_key(row)) for line, row in chain(first_rows, rows))
        return
    if any(map(has_text, sample)) or not any(review_list.path for review_list in find_nested_lists(sample)):
        yield from first_rows
        yield from rows
        return
    for batch in batched(chain(first_rows, rows), _BATCH_ROWS, strict=False):
        rows_by_index: dict[Any, list[Row]] = {}
        for review_list in find_nested_lists([row for _, row in batch]):
            for record, row in zip(review_list.records, convert_review_list(review_list), strict=True):
                rows_by_index.setdefault(record.path[0], []).append(row)
        for index, (line, outer_row) in enumerate(batch):
            if isinstance(outer_row, BadRow):
                yield line, outer_row
            yield from ((line, row) for row in rows_by_index.get(index, ()))


def _remove_own_key(row: Row | BadRow) -> Row | BadRow:
    """Returns the inner object of `{"review_7": {...}}`."""
    if isinstance(row, BadRow) or len(row) != 1:
        return row
    [value] = row.values()
    return value if type(value) is dict else row


def has_text(row: Row) -> bool:
    """Whether `row` is itself a review, and not an item that has a text beside its `reviews`."""
    if any(type(value) is list and value and str(key).lower() in ("reviews", "yorumlar") for key, value in row.items()):
        return False
    return any(
        type(value) is str and score_name(name).get("text", 0) > 0.8 for name, value in flatten_record(row).items()
    )


def _find_columns(document: dict[str, Any]) -> list[list[Any]]:
    """Returns the columns of `{"text": {"0": ...}, "rating": {"0": ...}}` or `{"text": [...], "rating": [...]}`."""
    values = list(document.values())
    if not values or not any(score_name(key).keys() - {"text_part"} for key in document):
        return []
    if all(type(value) is dict and list(value) == list(values[0]) for value in values):
        values = [list(value.values()) for value in values] if all(map(str.isdecimal, values[0])) else []
    if not all(type(value) is list and value and len(value) == len(values[0]) for value in values):
        return []
    return values if any(type(value[0]) is str for value in values) else []
