"""Commands that crawl a site and reparse its archived pages."""

from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.jobs import print_queued_job
from derlem.cli.options import (
    BaseUrlOption,
    JsonFlag,
    LanguageOption,
    NewOnlyFlag,
    QueueFlag,
    SiteOption,
    SourceName,
    get_request_fields,
)
from derlem.cli.output import print_json
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count

app = typer.Typer()


@app.command("crawl")
def crawl_site(
    context: typer.Context,
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            help="Sites' names (see `derlem sites`), .toml definitions, URLs on any hosts, or files of URLs.",
            metavar="SITE|URL|FILE...",
        ),
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="Store under this name. Alone, it repeats that source's crawl.", metavar="NAME")
    ] = None,
    lang: LanguageOption = None,
    delay: Annotated[float, typer.Option(help="Seconds between requests to each host.", min=0)] = 1.0,
    max_pages: Annotated[int | None, typer.Option(help="Stop after this many pages.", min=1)] = None,
    new_only: NewOnlyFlag = False,
    base_url: BaseUrlOption = None,
    include: Annotated[list[str] | None, typer.Option(help="Visit only URLs that match.", metavar="REGEX")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Never visit URLs that match.", metavar="REGEX")] = None,
    kind: Annotated[str, typer.Option("--as", help="Read a URL as: auto, schema (schema.org) or blog.")] = "auto",
    follow: Annotated[
        bool, typer.Option(help="Discover the site's other pages. --no-follow reads only the given URLs' reviews.")
    ] = True,
    restart: Annotated[bool, typer.Option("--restart", help="Start a new crawl instead of resuming.")] = False,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Accept missing fields, items and reviews as changes to the site.")
    ] = False,
    queue: QueueFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Crawl sites into a source, or resume the crawl. Exits non-zero if anything is missing."""
    with open_project() as project:
        from derlem.api.crawls import CrawlRequest

        fields = get_request_fields(context, "targets")
        if targets:
            fields |= {"target": targets[0], "more_targets": targets[1:]}
        request = CrawlRequest.parse(**fields)
        if queue:
            print_queued_job(project.submit_job(request), as_json)
            return
        result = project.execute(request)
    if as_json:
        print_json(result.to_dict())
    else:
        print_result(result.summary)
        for note in result.notes:
            print_note(f"note: {note}")
    result.raise_for_problems(print_note)


@app.command("reparse")
def reparse_source(
    context: typer.Context, source: SourceName, site: SiteOption = None, as_json: JsonFlag = False
) -> None:
    """Read a source's archived pages again, with no network. Changes are marked as repairs."""
    with open_project() as project:
        result = project.reparse_source(**get_request_fields(context))
    if as_json:
        print_json(result.to_dict())
    else:
        print_result(
            f"{source}: {format_count(result.pages, 'page')} read, {format_count(result.new, 'new review')}, "
            f"{result.repaired:,} repaired"
        )
    result.raise_for_problems(print_note)
