"""Commands that publish exports and list the published copies."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from derlem import open_project
from derlem.cli.options import ExportArgument, JsonFlag, YesFlag, get_request_fields
from derlem.cli.output import confirm_action, print_json, print_table
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count

if TYPE_CHECKING:
    from derlem.api.publications import Upload

app = typer.Typer()


@app.command("publish")
def publish_dataset(
    context: typer.Context,
    export: ExportArgument,
    repo: Annotated[str, typer.Option(help="The dataset repository to create or update.", metavar="USER/NAME")],
    license: Annotated[str | None, typer.Option(help="Such as cc-by-4.0; by default the card's.")] = None,
    public: Annotated[bool, typer.Option("--public", help="Let anyone read the repository.")] = False,
    endpoint: Annotated[str | None, typer.Option(help="Another Hub than HF_ENDPOINT's.", metavar="URL")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and send nothing.")] = False,
    yes: YesFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Upload an export to the Hugging Face Hub, privately by default, and tag it with its name."""
    project = open_project()
    from derlem.api.publications import MissingLicenseError

    def confirm_upload(upload: "Upload") -> None:
        _print_upload(upload)
        confirm_action(f"Send {format_count(len(upload.files), 'file')} to {upload.url}?", yes)

    options = get_request_fields(context)
    try:
        upload = project.publish_dataset(confirm=confirm_upload, **options)
    except MissingLicenseError:
        if not sys.stdin.isatty():
            raise
        options["license"] = typer.prompt("Licence, such as cc-by-4.0", err=True)
        upload = project.publish_dataset(confirm=confirm_upload, **options)
    if dry_run:
        _print_upload(upload)
    if upload.history_has_erased_reviews:
        print_note("Earlier commits still hold erased reviews: delete the repository, then publish again.")
    if as_json:
        print_json(upload.to_dict())
    elif upload.commit:
        print_result(f"{upload.url}/tree/{upload.tag}")


def _print_upload(upload: "Upload") -> None:
    visibility = "private" if upload.private else "public"
    content = "links and hashes" if upload.links_only else "the reviews' text"
    print_note(f"{upload.tag}, with {content}, goes to the {visibility} {upload.url}, under {upload.license}:")
    for name, size in upload.files.items():
        print_note(f"{size:>15,} bytes  {name}")
    print_note(f"Not sent: {', '.join(upload.withheld) or 'nothing'}")
    if upload.deleted:
        print_note(f"Deleted from the repository's main branch: {', '.join(upload.deleted)}")


@app.command("published")
def list_publications(as_json: JsonFlag = False) -> None:
    """List the published copies, and whether an erasure has made each outdated."""
    rows = [
        {
            "name": publication.export_name,
            "url": publication.url,
            "private": publication.private,
            "commit": publication.commit,
            "published": publication.published_at.astimezone().isoformat(timespec="seconds"),
            "status": publication.status,
        }
        for publication in open_project().list_publications()
    ]
    print_table(rows, as_json=as_json, empty_message="Nothing has been published.")
