"""Commands that list site definitions and extract saved pages."""

from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.options import (
    JsonFlag,
    LanguageOption,
    SiteOption,
    get_request_fields,
)
from derlem.cli.output import print_json_lines, print_table
from derlem.cli.site_suggestions import suggest_site
from derlem.terminal import print_note
from derlem_core.counts import format_count

app = typer.Typer()


@app.command("extract")
def extract_page(
    context: typer.Context,
    file: Annotated[str, typer.Argument(help="A URL, or a saved page, JSON response or HAR file.", metavar="FILE|URL")],
    url: Annotated[
        str | None, typer.Option(help="A saved file's address, which selects the site's definition.")
    ] = None,
    site: SiteOption = None,
    lang: LanguageOption = None,
) -> None:
    """Print a page's reviews as JSON Lines. Stores nothing, and needs no database."""
    page = open_project().extract_page(**get_request_fields(context))
    print_json_lines(page.reviews)
    declared = "" if page.declared_count is None else f" of {page.declared_count:,} declared"
    print_note(
        f"{format_count(len(page.reviews), 'review')}{declared}, {page.preview_count} truncated, "
        f"{format_count(page.link_count, 'link')}"
    )
    if page.methods:
        print_note(f"read from {' and '.join(page.methods)}")
    for note in page.notes:
        print_note(f"note: {note}")
    if page.next_url:
        print_note(f"next page: {page.next_url}")


sites_app = typer.Typer()
sites_app.command("suggest")(suggest_site)
app.add_typer(sites_app, name="sites")


@sites_app.callback(invoke_without_command=True)
def list_sites(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the site definitions: the shipped ones, and yours in DERLEM_HOME/sites."""
    if not context.invoked_subcommand:
        print_table(open_project().list_sites().to_dicts(), as_json=as_json)
