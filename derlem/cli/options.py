"""The options that several commands share, and their conversion to the fields of a request."""

from pathlib import Path
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
YesFlag = Annotated[bool, typer.Option("--yes", help="Don't ask for confirmation.")]
QueueFlag = Annotated[bool, typer.Option("--queue", help="Queue it for a worker, and print the job's id.")]

SourceName = Annotated[str, typer.Option("--source", help="The source's name.", metavar="NAME")]
SourceNames = Annotated[list[str] | None, typer.Option("--source", help="A source to read. Repeat it to join several.")]
LanguageOption = Annotated[
    str | None, typer.Option("--lang", help="The reviews' language, such as tr or en.", metavar="L")
]
SiteOption = Annotated[str | None, typer.Option("--site", help="Read with this definition: a name or a .toml file.")]
NewOnlyFlag = Annotated[bool, typer.Option("--new-only", help="Stop paging where known reviews begin.")]
BaseUrlOption = Annotated[str | None, typer.Option(help="Crawl the site at this address instead.", metavar="URL")]

EXPORT_HELP = "An export's directory or name, or a version such as v2.2 for its newest export."
ExportArgument = Annotated[str, typer.Argument(help=EXPORT_HELP)]
ExportSourceOption = Annotated[str | None, typer.Option(help="With a version: the export's source.", metavar="NAME")]
RunArgument = Annotated[str, typer.Argument(help="A run's directory or name.")]
RunOutOption = Annotated[Path | None, typer.Option(help="A directory for the run. Default: in DERLEM_HOME.")]
ConfigOverrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the config. Repeats.")
]

_COMMAND_LINE_PARAMETERS = ("as_json", "queue", "table_format", "yes")


def get_request_fields(context: typer.Context, *excluded_names: str) -> dict[str, Any]:
    """The command's parameters that have a value. Each one must be named after a field of its request."""
    return {
        name: value
        for name, value in context.params.items()
        if value not in (None, (), []) and name not in (*_COMMAND_LINE_PARAMETERS, *excluded_names)
    }
