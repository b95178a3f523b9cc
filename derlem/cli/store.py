"""Commands that migrate, back up and restore the store."""

from pathlib import Path
from typing import Annotated

import typer

from derlem import open_project
from derlem.cli.sources import format_erasure_paths
from derlem.terminal import print_note
from derlem_core.counts import format_count

app = typer.Typer()
db_app = typer.Typer(help="Back up, restore and migrate the store.", no_args_is_help=True)
app.add_typer(db_app, name="db")


@db_app.command("migrate")
def migrate_schema() -> None:
    """Apply any pending migration, as every command that opens the store does."""
    with open_project() as project:
        project.migrate_schema()
    print_note("The schema is up to date.")


@db_app.command("backup")
def create_backup(file: Annotated[Path, typer.Argument(help="The new file, a zip archive.")]) -> None:
    """Write the database, the pseudonym key, exports, runs and site definitions to one file."""
    for path in open_project().create_backup(file):
        print_note(f"Outside DERLEM_HOME, and so not included: {path}")
    print_note(f"Wrote {file}. It holds every review and the pseudonym key, so keep it private.")


@db_app.command("restore")
def restore_backup(
    file: Annotated[Path, typer.Argument(help="A file from `derlem db backup`.")],
    erasures: Annotated[
        Path | None, typer.Option(help="The erasures.jsonl of another DERLEM_HOME, to repeat too.", metavar="FILE")
    ] = None,
) -> None:
    """Restore a backup into an empty store, embedded or on a server, and repeat the erasures that it predates."""
    result = open_project().restore_backup(file, erasures)
    print_note(f"Restored {file}.")
    if not result.erasure_logs:
        print_note(
            "DERLEM_HOME has no erasure log. If authors were erased after this backup, their reviews are back: "
            "restore it into a new store with --erasures OLD_HOME/erasures.jsonl"
        )
    if result.erasures:
        review_count = sum(erasure.reviews for erasure in result.erasures)
        print_note(
            f"Repeated {format_count(len(result.erasures), 'later erasure')}, "
            f"which removed {format_count(review_count, 'review')}."
        )
    for line in dict.fromkeys(line for erasure in result.erasures for line in format_erasure_paths(erasure)):
        print_note(line)
    if result.skipped_erasures:
        print_note(
            f"Skipped {format_count(result.skipped_erasures, 'logged erasure')} with another key. "
            "If they belong to this store, run `derlem erase` for those authors again."
        )
