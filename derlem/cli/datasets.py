"""Commands that create, compare and manage exports."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from derlem import open_project
from derlem.cli import audits, publications
from derlem.cli.jobs import print_queued_job
from derlem.cli.options import (
    EXPORT_HELP,
    ExportArgument,
    JsonFlag,
    QueueFlag,
    SourceNames,
    get_request_fields,
)
from derlem.cli.output import print_json, print_json_lines, print_table
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count, select_form
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from derlem.api.dataset import Dataset

app = typer.Typer()
exports_app = typer.Typer(help="List, verify, audit, publish, rebuild and remove exports.", no_args_is_help=True)
app.add_typer(exports_app, name="exports")
exports_app.add_typer(audits.app)
exports_app.add_typer(publications.app)

_MAX_PRINTED_UNMATCHED = 10
OutOption = Annotated[Path | None, typer.Option(help="The export's directory; by default under DERLEM_HOME/exports.")]
ForceFlag = Annotated[bool, typer.Option("--force", help="Replace a different export in --out.")]
FormatsOption = Annotated[list[str] | None, typer.Option("--format", help="Also write csv, jsonl or dong. Repeats.")]


@app.command("export")
def export_dataset(
    context: typer.Context,
    version: Annotated[str, typer.Argument(help="v2.0, v2.1, v2.2, v3.0, or a recipe file.")],
    sources: SourceNames = None,
    out: OutOption = None,
    force: ForceFlag = False,
    as_of: Annotated[str | None, typer.Option(help="Read the store as it was at an ISO time or an export.")] = None,
    overrides: Annotated[list[str] | None, typer.Option("--set", help="KEY=VALUE of the recipe. Repeats.")] = None,
    formats: FormatsOption = None,
    links_only: Annotated[bool, typer.Option("--links-only", help="Write URLs and hashes, and no text.")] = False,
    workers: Annotated[int | None, typer.Option(min=1, max=256, help="Threads; by default one per core.")] = None,
    cluster: Annotated[str | None, typer.Option(help="Clean on the Dask cluster at this address.")] = None,
    temporary: Annotated[bool, typer.Option("--temporary", help="Let a schedule's --keep delete it.")] = False,
    queue: QueueFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Clean the stored reviews into a dataset version, and print its directory."""
    with open_project() as project:
        from derlem.api.datasets import ExportRequest

        request = ExportRequest.parse(**get_request_fields(context))
        if queue:
            request.approve_recipe(project)
            print_queued_job(project.submit_job(request), as_json)
            return
        dataset = project.execute(request)
        findings = project.audit_dataset(dataset, recount=False).findings
    _print_dataset_notes(dataset)
    for finding in findings:
        print_note(finding)
    if as_json:
        print_json(dataset.to_dict())
    else:
        print_result(str(dataset.path))


def _print_dataset_notes(dataset: "Dataset") -> None:
    synthetic = "synthetic " if dataset.manifest.synthetic else ""
    reviews = format_count(dataset.reviews, f"{synthetic}review")
    print_note(f"{dataset.name}: {reviews} ({_format_counts(dataset.splits)})")
    if dataset.dropped:
        print_note(f"Dropped by step: {_format_counts(dataset.dropped)}")
    for source in dataset.manifest.sources:
        if source.item_minimum_waived:
            print_note(f"{source.name} has few reviews per item, so the default min_item_reviews was not applied.")
    if generated_card := dataset.find_generated_card():
        print_note(f"Your README.md was kept. The current generated card is {generated_card.name}.")
    if empty_splits := [split for split, count in dataset.splits.items() if not count]:
        print_note(f"No review fell into {' or '.join(empty_splits)}, so loaders will not list it.")


def _format_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


@app.command("diff")
def compare_datasets(
    old: ExportArgument,
    new: ExportArgument,
    rows: Annotated[bool, typer.Option("--rows", help="List the reviews and texts, as JSON Lines.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show the reviews added, dropped and changed between two exports, and by which step."""
    project = open_project()
    if rows:
        print_json_lines(project.compare_datasets(old, new, with_texts=True).iter_rows(named=True))
    else:
        summary = project.summarize_differences(old, new)
        print_table(summary, as_json=as_json, empty_message="The two exports hold the same reviews.")


@exports_app.command("list")
def list_datasets(as_json: JsonFlag = False) -> None:
    """List the exports in the catalog, oldest first."""
    with open_project() as project:
        records = project.list_datasets()
    rows = [
        {
            "name": record.name,
            "recipe": record.recipe,
            "sources": record.sources if as_json else ", ".join(record.sources),
            "reviews": record.reviews,
            "created": record.created_at.astimezone().isoformat(timespec="seconds"),
            "present": record.present,
            "path": str(record.path),
        }
        for record in records
    ]
    print_table(rows, as_json=as_json, empty_message="No exports yet. Make one with `derlem export v2.2`.")


@exports_app.command("verify")
def verify_datasets(
    names: Annotated[list[str] | None, typer.Argument(help=f"{EXPORT_HELP} By default, all in the catalog.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check exports' files against the checksums in their manifests."""
    with open_project() as project:
        results = project.verify_datasets(*names or ())
    rows = [
        {"path": str(result.path), "ok": result.ok, "problems": "; ".join(result.problems) or None}
        for result in results
    ]
    print_table(rows, as_json=as_json, empty_message="No exports yet.")
    if damaged := [f"{result.path.name}: {'; '.join(result.problems)}" for result in results if not result.ok]:
        raise DerlemError(
            f"{len(damaged)} of {format_count(len(results), 'export')} "
            f"{select_form(len(damaged), 'is', 'are')} damaged; {damaged[0]}"
        )


@exports_app.command("remove")
def remove_dataset(name: Annotated[str, typer.Argument(help="An export's name or directory.")]) -> None:
    """Delete an export and its catalog entry. The store keeps its reviews."""
    with open_project() as project:
        path = project.remove_dataset(name, keep_added_files=True)
    print_note(f"Removed {path}{', except the files that were added or edited' if path.exists() else ''}.")


@exports_app.command("rebuild")
def rebuild_dataset(
    context: typer.Context,
    links: Annotated[str, typer.Argument(help="An export made with --links-only.")],
    sources: SourceNames = None,
    out: OutOption = None,
    force: ForceFlag = False,
    formats: FormatsOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Rebuild a dataset published as URLs and hashes from your own crawl, and list what is missing or changed."""
    with open_project() as project:
        result = project.rebuild_dataset(**get_request_fields(context))
    for row in result.unmatched.head(_MAX_PRINTED_UNMATCHED).iter_rows(named=True):
        print_note(f"{row['status']}: {row['review_id']} {row['url'] or row['item']}")
    hint = " --json lists them all." if result.unmatched.height > _MAX_PRINTED_UNMATCHED else ""
    reviews_are = format_count(result.missing, "review is", "reviews are")
    counts = f"{reviews_are} missing and {format_count(result.changed, 'has', 'have')} changed"
    print_note(f"Of {result.published_name}, {counts}.{hint}")
    if result.unverified:
        print_note(
            f"{format_count(result.unverified, 'review is', 'reviews are')} included unverified: "
            f"a newer step version cleans {select_form(result.unverified, 'it', 'them')} differently."
        )
    if result.skipped_steps:
        print_note(f"A rebuild runs no custom step, so `text` lacks the changes of {', '.join(result.skipped_steps)}.")
    _print_dataset_notes(result.dataset)
    if as_json:
        print_json(result.to_dict())
    else:
        print_result(str(result.dataset.path))
