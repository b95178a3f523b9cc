"""Commands that list and remove sources, and erase an author."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from derlem import open_project
from derlem.cli.options import JsonFlag, SourceName, YesFlag
from derlem.cli.output import confirm_action, print_json, print_table
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count

if TYPE_CHECKING:
    from derlem.api.erasure import ErasureResult

app = typer.Typer()
sources_app = typer.Typer(help="List or remove sources.", no_args_is_help=True)
app.add_typer(sources_app, name="sources")


@app.command("erase")
def erase_author(
    source: SourceName,
    author: Annotated[str, typer.Option(help="The source's id for them or, if it has none, their name.", metavar="ID")],
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Remove an author from the store, the page archive, exports and runs, and from later crawls and imports."""

    def confirm_erasure(review_count: int) -> None:
        reviews = f"{format_count(review_count, 'review')} from {source}"
        confirm_action(f"Erase {author} and their {reviews}, its exports and its runs, permanently?", yes)

    with open_project() as project:
        result = project.erase_author(source, author, confirm_erasure)
    if as_json:
        print_json(result.to_dict())
        return
    print_result(
        f"{source}: erased {format_count(result.reviews, 'review')} and {format_count(result.pages, 'archived page')}"
    )
    for line in format_erasure_paths(result):
        print_result(line)


def format_erasure_paths(result: "ErasureResult") -> list[str]:
    paths_by_label: dict[str, list[Path] | list[str]] = {
        "Rewritten": [*result.exports, *result.runs],
        "Trained on them, so delete or retrain": result.trained_on,
        "Perhaps trained on them (its export no longer exists)": result.maybe_trained_on,
        "In the catalog but not found, so check any copy yourself": result.missing,
        "Its authors are unknown to this store, so check it for a name-only author": result.unverified,
        "Published with erased reviews, so replace it": result.published,
        "Published, perhaps with them (its export no longer exists)": result.maybe_published,
        "Deleted, left by a killed command": result.leftovers,
    }
    return [f"{label}: {path}" for label, paths in paths_by_label.items() for path in paths]


@sources_app.command("list")
def list_sources(as_json: JsonFlag = False) -> None:
    """List the sources, with their sizes."""
    with open_project() as project:
        rows = project.list_sources().to_dicts()
    print_table(rows, as_json=as_json, empty_message="No sources yet. Add one with `derlem crawl` or `derlem import`.")


@sources_app.command("remove")
def remove_source(name: Annotated[str, typer.Argument(help="The source's name.")], yes: YesFlag = False) -> None:
    """Delete a source with its history and archived pages. Its exports and runs stay."""
    with open_project() as project:
        project.remove_source(name, lambda: confirm_action(f"Delete every review of {name}, permanently?", yes))
    print_note(f"Removed {name}.")
