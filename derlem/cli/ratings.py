"""Commands that train and use rating models."""

from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.options import (
    ConfigOverrides,
    ExportArgument,
    ExportSourceOption,
    JsonFlag,
    RunArgument,
    RunOutOption,
    get_request_fields,
)
from derlem.cli.output import print_json_lines
from derlem.cli.scores import print_comparison, print_scores
from derlem.cli.table_formats import FormatOption, TableFormat
from derlem.cli.text_input import FilesArgument, batch_lines, read_lines
from derlem.terminal import print_note
from derlem_core.counts import format_count

app = typer.Typer()
rating_app = typer.Typer(help="Predict a rating from a review's text.", no_args_is_help=True)
app.add_typer(rating_app, name="rating")

_MODEL_HELP = (
    "default, gaussian-nb, multinomial-nb, bernoulli-nb, logistic, forest, lstm, bilstm, lstm-vader, bilstm-vader,"
    " encoder, or a TOML file."
)
_PREDICTION_BATCH_SIZE = 5000


@rating_app.command("train")
def train_rating_model(
    context: typer.Context,
    export: ExportArgument,
    source: ExportSourceOption = None,
    config: Annotated[str, typer.Option("--model", help=_MODEL_HELP)] = "default",
    out: RunOutOption = None,
    overrides: ConfigOverrides = None,
    table_format: FormatOption = TableFormat.text,
    as_json: JsonFlag = False,
) -> None:
    """Train a rating model on an export, and score it on the test split."""
    with open_project() as project:
        from derlem.api.training import TrainRequest

        run = project.execute(TrainRequest.parse(kind="rating", **get_request_fields(context)))
    print_scores(run, as_json=as_json, table_format=table_format)


@rating_app.command("predict")
def predict_ratings(run: RunArgument, files: FilesArgument = None, as_json: JsonFlag = False) -> None:
    """Print a rating and `positive` or `negative` for each line of text."""
    rating_run = open_project().open_run(run)
    for batch in batch_lines(read_lines(files), files, _PREDICTION_BATCH_SIZE):
        predictions = rating_run.predict_ratings(batch)
        if as_json:
            print_json_lines(predictions.to_dicts())
            continue
        for prediction in predictions:
            print(f"{prediction.predicted_rating:.2f}\t{'positive' if prediction.predicted_positive else 'negative'}")


@rating_app.command("compare")
def compare_rating_models(
    context: typer.Context,
    export: ExportArgument,
    source: ExportSourceOption = None,
    models: Annotated[list[str] | None, typer.Option("--model", help="Only these. Repeats.")] = None,
    table_format: FormatOption = TableFormat.text,
    as_json: JsonFlag = False,
) -> None:
    """Train every rating model but the encoder, and compare them. Run it again to resume."""
    with open_project() as project:
        comparison = project.compare_rating_models(export, **get_request_fields(context, "export"))
    print_comparison(comparison, as_json=as_json, table_format=table_format)


@rating_app.command("mismatches")
def find_mismatches(
    export: ExportArgument,
    source: ExportSourceOption = None,
    confidence: Annotated[float, typer.Option(min=0.5, max=1, help="The model's minimum confidence.")] = 0.95,
    as_json: JsonFlag = False,
) -> None:
    """List the train and validation reviews whose rating contradicts their text, for a recipe's `exclude`."""
    mismatches = open_project().find_mismatches(export, source=source, confidence=confidence)
    print_note(
        f"{format_count(len(mismatches), 'review contradicts its', 'reviews contradict their')} rating. "
        "Add --json to read the text."
    )
    if as_json:
        print_json_lines(mismatches.to_dicts())
    else:
        print("".join(f"{mismatch.review_id}\n" for mismatch in mismatches), end="")
