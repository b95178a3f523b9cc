"""Commands that score and compare review generators."""

from pathlib import Path
from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.options import (
    ExportArgument,
    ExportSourceOption,
    JsonFlag,
    get_request_fields,
)
from derlem.cli.output import print_json, print_json_lines
from derlem.cli.scores import print_comparison, print_scores
from derlem.cli.table_formats import FormatOption, TableFormat, format_table, print_tables
from derlem.terminal import print_note, print_result
from derlem_core.errors import DerlemError

app = typer.Typer()

_FILE_SUFFIXES = {TableFormat.text: "txt", TableFormat.markdown: "md", TableFormat.latex: "tex", TableFormat.csv: "csv"}


@app.command("experiments")
def run_experiments(
    context: typer.Context,
    exports: Annotated[
        list[str] | None,
        typer.Argument(help="Exports of v2.0, v2.1 and v2.2, instead of --source.", metavar="EXPORT..."),
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="Export this source's three versions first.", metavar="NAME")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The table's file. Default: experiments.md among the runs.")] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of every config that has it.")
    ] = None,
    seeds: Annotated[
        int,
        typer.Option(min=1, max=100, help="Train each config with this many seeds, and print means and deviations."),
    ] = 1,
    table_format: FormatOption = TableFormat.markdown,
    as_json: JsonFlag = False,
) -> None:
    """Train the thesis's eight configs and the default, and compare them. Run it again to resume."""
    with open_project() as project:
        comparison = project.run_experiments(**get_request_fields(context, "out"))
    document = format_table(comparison.format_tables()["Scores"], table_format)
    if table_format in (TableFormat.text, TableFormat.markdown):
        document = f"{comparison.caption}\n\n{document}"
    else:
        print_note(comparison.caption)
    path = out or project.settings.runs / f"experiments.{_FILE_SUFFIXES[table_format]}"
    path.write_text(document + "\n", encoding="utf-8")
    print_note(f"The table is in {path}")
    if as_json:
        print_json(comparison)
    else:
        print_result(document)


@app.command("evaluate")
def evaluate_runs(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(help="Runs' directories or names. Default: the newest.", metavar="RUN...")
    ] = None,
    export: Annotated[
        str | None, typer.Option(help="Where the run's export is now. It is read only to generate test reviews.")
    ] = None,
    config: Annotated[
        str | None, typer.Option(help="Decode the run's weights as this config does, such as max-bleu, into a new run.")
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="The same, with a decoding key changed.")
    ] = None,
    table_format: FormatOption = TableFormat.text,
    as_json: JsonFlag = False,
) -> None:
    """Score a run beside the baselines, or compare several on the same reviews against the same references."""
    with open_project() as project:
        if not names or len(names) == 1:
            run = project.evaluate_run(*names or (), **get_request_fields(context, "names"))
            print_scores(run, as_json=as_json, table_format=table_format)
        elif config or overrides:
            raise DerlemError(f"--config and --set take one run, not {len(names)}")
        else:
            print_comparison(project.compare_runs(*names), as_json=as_json, table_format=table_format)


@app.command("score")
def score_predictions(
    export: ExportArgument,
    predictions: Annotated[
        list[str],
        typer.Argument(
            help="JSON Lines with review_id and generated, a text per line in the test split's order, or a run."
        ),
    ],
    source: ExportSourceOption = None,
    table_format: FormatOption = TableFormat.text,
    as_json: JsonFlag = False,
) -> None:
    """Score any system's outputs on an export's test split, and test each one's BLEU-4 against the first's."""
    comparison = open_project().score_predictions(export, predictions, source=source)
    print_note(comparison.caption)
    if as_json:
        print_json_lines(comparison)
    else:
        print_tables(comparison.format_tables(), table_format)
