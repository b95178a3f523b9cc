"""Commands that write and score sheets for human raters."""

from pathlib import Path
from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.options import (
    JsonFlag,
    RunArgument,
)
from derlem.cli.output import print_json
from derlem.cli.table_formats import FormatOption, TableFormat, print_tables
from derlem.terminal import print_result

app = typer.Typer()
study_app = typer.Typer(help="Have people rate generated reviews.", no_args_is_help=True)
app.add_typer(study_app, name="study")


@study_app.command("write")
def write_study(
    run: RunArgument,
    out: Annotated[Path, typer.Option(help="A new directory for the sheets and their key.")],
    raters: Annotated[int, typer.Option(min=1, max=500, help="The number of people who will fill them in.")] = 15,
    count: Annotated[int, typer.Option(min=2, max=2000, help="Texts per sheet.")] = 48,
) -> None:
    """Write blind, shuffled sheets that ask: real or generated, and positive or negative."""
    key_path = open_project().open_run(run).write_study(out, raters=raters, count=count)
    print_result(f"Give each person one sheet of each task from {out}. Keep {key_path.name} to yourself.")


@study_app.command("score")
def score_study(
    directory: Annotated[Path, typer.Argument(help="The directory of filled-in sheets.")],
    table_format: FormatOption = TableFormat.text,
    as_json: JsonFlag = False,
) -> None:
    """Score the filled-in sheets."""
    results = open_project().score_study(directory)
    if as_json:
        print_json(results)
    else:
        print_tables({"Scores": [{name: str(value) for name, value in row.items()} for row in results]}, table_format)
