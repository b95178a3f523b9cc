"""Expands the lists that pandas writes into single cells: `['Boils fast', 'The lid rattles']`."""

from itertools import chain, islice
from typing import Any

from crawler.files.cell_parsers import parse_literal
from crawler.files.formats.json_layouts import add_enclosing_item
from crawler.files.report import BadRow
from crawler.files.tables import Row, Rows
from crawler.schema_inference import flatten_record
from crawler.schema_inference.name_evidence import score_name
from crawler.schema_inference.review_lists import describe_item
from crawler.schema_inference.vocabulary import normalize_name

_SAMPLE_ROWS = 50
_PLURAL_ENDINGS = ("s", "lar", "ler", "lari", "leri")


def expand_list_cells(rows: Rows) -> Rows:
    """Under a plural name such as `Reviews`, each text is a review. Under another, the texts are its paragraphs.

    In a list of objects, each is a review of the row's item.
    """
    first_rows = list(islice(rows, _SAMPLE_ROWS))
    column = _find_list_column([row for _, row in first_rows if not isinstance(row, BadRow)])
    if column is None:
        yield from first_rows
        yield from rows
        return
    is_plural = normalize_name(column).endswith(_PLURAL_ENDINGS)
    for line, row in chain(first_rows, rows):
        if isinstance(row, BadRow) or (texts := _parse_list(row.get(column))) is None:
            yield line, row
        elif texts and type(texts[0]) is dict:
            yield from ((line, add_enclosing_item(flatten_record(review), *describe_item(row))) for review in texts)
        elif is_plural:
            yield from ((line, review_row) for review_row in _split_row(row, column, texts))
        else:
            yield line, {name: _join_list(name, cell) for name, cell in row.items()}


def _find_list_column(rows: list[Row]) -> str | None:
    for column in rows[0] if rows else ():
        if score_name(column).get("text", 0) > 0.8:
            cells = [row[column] for row in rows if row.get(column)]
            if sum(_parse_list(cell) is not None for cell in cells) > 0.8 * len(cells):
                return column
    return None


def _parse_list(cell: object) -> list[Any] | None:
    """Parses a list of texts, or a list of objects."""
    value = parse_literal(cell) if type(cell) is str and cell.startswith("[") else None
    return value if type(value) is list and set(map(type, value)) in (set(), {str}, {dict}) else None


def _join_list(name: str, cell: Any) -> Any:
    """A scraper that writes the text as a list writes the rating and the date as lists too."""
    values = None if "categories" in score_name(name) else _parse_list(cell)
    return cell if values is None or (values and type(values[0]) is dict) else "\n".join(values)


def _split_row(row: Row, text_column: str, texts: list[str]) -> list[Row]:
    """The row describes an item, so its `id` is no review's. Other lists of the same length have a value per review."""
    shared_cells = {name: cell for name, cell in row.items() if normalize_name(name) != "id"}
    shared_cells = add_enclosing_item(shared_cells, *describe_item(row))
    values = {name: parse_literal(cell) for name, cell in row.items() if type(cell) is str and cell.startswith("[")}
    lists = {name: value for name, value in values.items() if type(value) is list and len(value) == len(texts)}
    rows = [shared_cells | {name: value[index] for name, value in lists.items()} for index in range(len(texts))]
    return [review_row for review_row in rows if review_row[text_column] or len(lists) > 1]
