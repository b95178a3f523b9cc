"""The command that audits an export."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from derlem import open_project
from derlem.cli.options import ExportArgument, JsonFlag
from derlem.cli.output import print_json, print_json_lines, print_table
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count

if TYPE_CHECKING:
    from derlem.api.audits import ReviewGroup, SplitOverlap

app = typer.Typer()


@app.command("audit")
def audit_dataset(
    export: ExportArgument,
    rejects: Annotated[
        bool, typer.Option("--rejects", help="List the dropped reviews with their masked texts, as JSON Lines.")
    ] = False,
    step: Annotated[str | None, typer.Option(help="List only this step's dropped reviews.", metavar="NAME")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare kept with dropped reviews, and count what the splits share and the texts that state a rating."""
    with open_project() as project:
        if rejects or step:
            print_json_lines(project.iter_rejects(export, step))
            return
        audit = project.audit_dataset(export)
    for note in audit.notes:
        print_note(note)
    if as_json:
        print_json(audit.to_dict())
        return
    for finding in audit.findings:
        print_result(finding)
    if audit.duplicates is not None and audit.near_duplicates is not None:
        counts = (
            f"{format_count(audit.duplicates, 'repeats', 'repeat')} another's text and "
            f"{format_count(audit.near_duplicates, 'nearly does', 'nearly do')}"
        )
        print_result(f"Of all {format_count(audit.reviews, 'review')}, {counts}.")
    for rows in (list(map(_format_group, audit.groups)), list(map(_format_overlap, audit.overlaps))):
        if rows:
            print_result("")
            print_table(rows, as_json=False)


def _format_group(group: "ReviewGroup") -> dict[str, Any]:
    return {
        "group": group.name,
        "reviews": f"{group.reviews:,}",
        "tokens": f"{group.tokens:,}",
        "median tokens": group.median_tokens,
        "mean rating": _format_optional(group.mean_rating, ".2f"),
        "extreme": _format_optional(group.extreme_rating_share, ".0%"),
        "median date": group.median_date,
        "users (lost)": f"{group.users:,} ({group.lost_users:,})",
        "items (lost)": f"{group.items:,} ({group.lost_items:,})",
    }


def _format_overlap(overlap: "SplitOverlap") -> dict[str, Any]:
    return {
        "split": overlap.split,
        "reviews": f"{overlap.reviews:,}",
        "same text (short)": f"{overlap.duplicates:,} ({overlap.short_duplicates:,})",
        "nearly the same": _format_optional(overlap.near_duplicates, ","),
        "shared users (reviews)": f"{overlap.shared_users:,} ({overlap.reviews_of_shared_users:,})",
        "shared items (reviews)": f"{overlap.shared_items:,} ({overlap.reviews_of_shared_items:,})",
    }


def _format_optional(value: float | None, format_spec: str) -> str | None:
    return None if value is None else format(value, format_spec)
