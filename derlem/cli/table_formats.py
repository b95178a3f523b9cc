"""Prints tables of scores as aligned text, or for a paper: Markdown, LaTeX or CSV."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated

import typer

from derlem.terminal import print_note, print_result

Rows = Sequence[Mapping[str, str]]
_INTERVAL_SEPARATOR = " ±"
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$]")
_FORMULA_START = re.compile(r"[=+@\t\r]|-.")


class TableFormat(StrEnum):
    text = "text"
    markdown = "markdown"
    latex = "latex"
    csv = "csv"


FormatOption = Annotated[TableFormat, typer.Option("--format", help="How to print the tables of scores.")]


def format_table(rows: Rows, table_format: TableFormat) -> str:
    from tabulate import tabulate

    if table_format is TableFormat.csv:
        return _format_csv(rows)
    headers = list(rows[0])
    cells = [[" ".join(cell.split()) for cell in row.values()] for row in rows]
    if table_format is TableFormat.markdown:
        headers, *cells = ([_MARKDOWN_SYNTAX.sub(r"\\\g<0>", cell) for cell in row] for row in (headers, *cells))
    style = {TableFormat.text: "simple", TableFormat.markdown: "github", TableFormat.latex: "latex_booktabs"}
    table: str = tabulate(cells, headers, style[table_format], disable_numparse=True)
    return table.replace("±", r"$\pm$") if table_format is TableFormat.latex else table


def _format_csv(rows: Rows) -> str:
    """An interval gets its own column, so that scores stay numbers. No cell can run as a spreadsheet formula."""
    interval_labels = {label for row in rows for label, cell in row.items() if _INTERVAL_SEPARATOR in cell}
    records = []
    for row in rows:
        record = {}
        for label, cell in row.items():
            if label in interval_labels:
                record[label], _, record[f"{label} +/-"] = cell.partition(_INTERVAL_SEPARATOR)
            else:
                record[label] = cell
        records.append({label: _escape_csv_cell(cell) for label, cell in record.items()})
    output = io.StringIO()
    writer = csv.DictWriter(output, list(records[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(records)
    return output.getvalue().removesuffix("\n")


def _escape_csv_cell(cell: str) -> str:
    if cell == "-":
        return ""
    return f"'{cell}" if _FORMULA_START.match(cell) else cell


def print_tables(tables: Mapping[str, Rows], table_format: TableFormat) -> None:
    """By title. In a format other than text, the titles go to stderr. A CSV file holds one table, so only the first."""
    print_title = print_result if table_format is TableFormat.text else print_note
    for index, (title, rows) in enumerate(tables.items()):
        if index and table_format is TableFormat.csv:
            break
        if index:
            print_result("")
        if title != "Scores":
            print_title(title)
        print_result(format_table(rows, table_format))
