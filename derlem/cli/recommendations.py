"""Commands that train and use a recommender."""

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
from derlem.cli.output import print_json, print_json_lines
from derlem.cli.scores import print_scores
from derlem.cli.table_formats import FormatOption, TableFormat
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count

app = typer.Typer()
recommend_app = typer.Typer(help="Recommend items, with reasons from their reviews.", no_args_is_help=True)
app.add_typer(recommend_app, name="recommend")


@recommend_app.command("train")
def train_recommender(
    context: typer.Context,
    export: ExportArgument,
    source: ExportSourceOption = None,
    config: Annotated[
        str, typer.Option("--model", help="default, interpolation, mart, lambdamart, or a TOML file.")
    ] = "default",
    out: RunOutOption = None,
    overrides: ConfigOverrides = None,
    table_format: FormatOption = TableFormat.text,
    as_json: JsonFlag = False,
) -> None:
    """Train a recommender on an export that has users, and score it beside the baselines."""
    with open_project() as project:
        from derlem.api.training import TrainRequest

        run = project.execute(TrainRequest.parse(kind="recommender", **get_request_fields(context)))
    print_scores(run, as_json=as_json, table_format=table_format)


@recommend_app.command("for")
def recommend_items(
    context: typer.Context,
    run: RunArgument,
    user: Annotated[str | None, typer.Option(help="A pseudonym from the export's user column.")] = None,
    like: Annotated[list[str] | None, typer.Option(help="The id or title of an item that they like. Repeats.")] = None,
    dislike: Annotated[list[str] | None, typer.Option(help="One that they dislike. Repeats.")] = None,
    category: Annotated[str | None, typer.Option(help="Only items of this category.")] = None,
    count: Annotated[int, typer.Option(help="The number of items.")] = 10,
    as_json: JsonFlag = False,
) -> None:
    """Recommend items to a known user, or to a new one from a few titles."""
    recommendations = open_project().open_run(run).recommend_items(**get_request_fields(context, "run"))
    if as_json:
        print_json(recommendations.to_dicts())
        return
    if not recommendations:
        print_note("There is nothing left that this user hasn't reviewed.")
    for rank, recommendation in enumerate(recommendations, 1):
        print_result(f"{rank}. {recommendation.item_title or recommendation.item}")
        if recommendation.description:
            print_result(f"   {recommendation.description}")


@recommend_app.command("summary")
def summarize_items(
    run: Annotated[str, typer.Argument(help="A recommender's run, or any export with ratings.", metavar="RUN|EXPORT")],
    item: Annotated[str | None, typer.Option(help="An item's id or title. Default: every item.")] = None,
    source: ExportSourceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show an item's pros and cons, in its reviewers' words."""
    summaries = open_project().summarize_items(run, item, source=source)
    if as_json:
        print_json_lines(summaries.to_dicts())
        return
    for summary in summaries:
        print_result(summary.item_title or summary.item)
        for title, points, review_count in (
            ("Pros", summary.pros, summary.positive_reviews),
            ("Cons", summary.cons, summary.negative_reviews),
        ):
            explanation = ": no sentence stands alone" if review_count and not points else ""
            print_result(f"  {title}, from {format_count(review_count, 'review')}{explanation}")
            for point in points:
                print_result(f"    {point.aspect} ({point.mentions}): “{point.quote}”")
