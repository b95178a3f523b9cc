"""Commands that annotate reviews with topics, and summarize them."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derlem import open_project
from derlem.cli.imports import parse_mapping
from derlem.cli.options import JsonFlag, LanguageOption, get_request_fields
from derlem.cli.output import print_json, print_json_lines
from derlem.cli.table_formats import FormatOption, TableFormat, print_tables
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from derlem.api.topic_report import TopicReport

app = typer.Typer()

_Input = Annotated[str | None, typer.Argument(help="An export, or a file of reviews.", metavar="[EXPORT|FILE]")]
_Source = Annotated[str | None, typer.Option(help="Read this source's reviews.", metavar="NAME")]
_Topics = Annotated[
    list[str] | None, typer.Option("--topic", help="A topic to find. Repeats. Default: propose some.", metavar="NAME")
]
_Count = Annotated[int, typer.Option(help="The number of topics to propose.")]
_Examples = Annotated[str | None, typer.Option(help="Learn from reviews with correct `topics`.", metavar="FILE")]
_Encoder = Annotated[str | None, typer.Option(help="Another sentence encoder: a Hub name or a directory.")]
_RatingMax = Annotated[float | None, typer.Option(help="A file's rating scale.")]
_Mapping = Annotated[
    list[str] | None, typer.Option("--map", help="Take a file's field from this column.", metavar="FIELD=COLUMN")
]
_DateOrder = Annotated[str | None, typer.Option(help="For a file's ambiguous dates: dmy or mdy.")]


def _get_options(context: typer.Context, *excluded_names: str) -> dict[str, Any]:
    options = get_request_fields(context, *excluded_names)
    return options | {"mapping": parse_mapping(options.get("mapping", []))}


@app.command("annotate")
def annotate_reviews(
    context: typer.Context,
    input: _Input = None,
    source: _Source = None,
    topics: _Topics = None,
    count: _Count = 10,
    examples: _Examples = None,
    rating_model: Annotated[str | None, typer.Option(help="Add this run's predicted rating.", metavar="RUN")] = None,
    out: Annotated[Path | None, typer.Option(help="A .jsonl, .csv or .parquet file; with --copy, a directory.")] = None,
    copy: Annotated[bool, typer.Option("--copy", help="Write an annotated copy of the export.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace --out if it exists.")] = False,
    lang: LanguageOption = None,
    encoder: _Encoder = None,
    rating_max: _RatingMax = None,
    mapping: _Mapping = None,
    date_order: _DateOrder = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines, as without --out or --copy.")] = False,
) -> None:
    """Label each review with the topics that it mentions, and its sentiment about each."""
    options = _get_options(context, "copy")
    with open_project() as project:
        if copy:
            result: Any = project.annotate_dataset(**options)
        elif out:
            result = project.write_annotations(**options)
        else:
            if options.pop("force"):
                raise DerlemError("--force needs --out")
            with closing(project.iter_annotations(**options)) as rows:
                print_json_lines(rows)
            return
    if as_json:
        print_json(result.to_dict())
    else:
        print_note(f"Annotated {format_count(result.reviews, 'review')}.")
        print_result(str(result.path))


@app.command("topics")
def summarize_topics(
    context: typer.Context,
    input: _Input = None,
    source: _Source = None,
    topics: _Topics = None,
    count: _Count = 10,
    examples: _Examples = None,
    by: Annotated[str | None, typer.Option(help="Group by item, rating, year, or an extra.", metavar="KEY")] = None,
    max_groups: Annotated[int, typer.Option(help="Show this many of the largest groups.")] = 20,
    html: Annotated[Path | None, typer.Option(help="Also write a report with plots.", metavar="FILE")] = None,
    lang: LanguageOption = None,
    encoder: _Encoder = None,
    rating_max: _RatingMax = None,
    mapping: _Mapping = None,
    date_order: _DateOrder = None,
    table_format: FormatOption = TableFormat.text,
    as_json: JsonFlag = False,
) -> None:
    """Report what reviews talk about: each topic's share, sentiment, mean rating and trend, with quotes."""
    with open_project() as project:
        report = project.summarize_topics(**_get_options(context))
    if as_json:
        print_json(report.to_dict())
    else:
        _print_report(report, table_format)
    if html:
        print_note(f"Wrote {html}")


def _print_report(report: "TopicReport", table_format: TableFormat) -> None:
    tables = {f"Topics of {format_count(report.reviews, 'review')} of {report.name}": report.format_topic_rows()}
    if report.groups:
        title = f"By {report.group_by}: the {len(report.groups):,} largest of {report.group_count:,} groups"
        group_table = {title: report.format_group_rows()}
        tables = group_table if table_format is TableFormat.csv else tables | group_table
    print_tables(tables, table_format)
    if table_format is not TableFormat.text:
        return
    for topic in report.topics:
        best_quotes = {quote.sentiment: quote for quote in reversed(topic.quotes)}
        if best_quotes:
            print_result(f"\n{topic.name}")
        for sentiment, quote in best_quotes.items():
            print_result(f"  {'+' if sentiment == 'positive' else '-'} {quote.text}")
