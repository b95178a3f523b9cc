"""The command that prints stored reviews."""

import sys
from collections.abc import Iterable
from contextlib import closing
from typing import Annotated, Any

import typer

from derlem import open_project
from derlem.cli.options import SourceName
from derlem.cli.output import escape_json_controls

app = typer.Typer()


@app.command("reviews")
def print_reviews(
    source: SourceName,
    history: Annotated[bool, typer.Option("--history", help="Include every version, and gone reviews.")] = False,
) -> None:
    """Print a source's reviews as JSON Lines."""
    with open_project() as project, closing(project.iter_reviews(source, history=history)) as rows:
        write_json_lines(rows)


def write_json_lines(rows: Iterable[Any]) -> None:
    """Prints dicts or dataclasses, with dates and times in ISO 8601."""
    import orjson

    for row in rows:
        sys.stdout.write(escape_json_controls(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE).decode()))
    sys.stdout.flush()
