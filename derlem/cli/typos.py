"""The command that suggests entries for a typo map."""

from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.options import EXPORT_HELP, JsonFlag, SourceNames, get_request_fields
from derlem.cli.output import print_json
from derlem.terminal import print_result

app = typer.Typer()


@app.command("typos")
def suggest_typos(
    context: typer.Context,
    export: Annotated[str | None, typer.Argument(help=f"{EXPORT_HELP} Without one, the store is read.")] = None,
    sources: SourceNames = None,
    version: Annotated[str, typer.Option("--recipe", help="Cleans the store's text first.")] = "v2.2",
    min_count: Annotated[int, typer.Option(min=1, help="Skip spellings that occur less often.")] = 3,
    limit: Annotated[int, typer.Option(min=1, help="Print this many at most.")] = 500,
    as_json: JsonFlag = False,
) -> None:
    """Suggest typo-map entries, most frequent first. Delete the wrong lines, and the rest is a typo map."""
    with open_project() as project:
        from derlem.api.typos import list_suggestion_fields

        suggestions = project.suggest_typos(**get_request_fields(context))
    if as_json:
        print_json(suggestions.to_dicts())
        return
    print_result("\t".join(list_suggestion_fields()))
    for suggestion in suggestions:
        # The ellipses keep a spreadsheet from reading an example as a formula or the start of a quotation.
        print_result("\t".join(map(str, suggestion._replace(example=f"… {suggestion.example} …"))))
