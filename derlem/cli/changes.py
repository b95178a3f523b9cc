"""The command that prints what has changed in a source."""

import operator
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from itertools import takewhile
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derlem import open_project
from derlem.cli.options import SourceName
from derlem.cli.output import print_table
from derlem.cli.reviews import write_json_lines
from derlem.terminal import print_note

if TYPE_CHECKING:
    from derlem.api.changes import Change

app = typer.Typer()

_MAX_ROWS_PER_KIND = 50
_MAX_TEXT_WIDTH = 50
_MAX_ITEM_WIDTH = 24
_CONTEXT_LENGTH = 15  # characters shown before the first difference of an edit


@app.command("changes")
def print_changes(
    source: SourceName,
    since: Annotated[
        str, typer.Option(help="A date or time, such as 2026-05-01T12:00, or an export.", metavar="TIME|EXPORT")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print every change in full, as JSON Lines.")] = False,
) -> None:
    """List the reviews that are new, edited, gone, back or answered since a time or an export."""
    with open_project() as project, closing(project.iter_changes(source, since)) as changes:
        if as_json:
            write_json_lines(changes)
        else:
            _print_change_table(source, changes)


def _print_change_table(source: str, changes: Iterable["Change"]) -> None:
    counts: Counter[str] = Counter()
    rows = []
    for change in changes:
        counts[change.change] += 1
        if counts[change.change] <= _MAX_ROWS_PER_KIND:
            rows.append(_format_change(change))
    print_table(rows, as_json=False, empty_message=f"{source}: no changes")
    if rows:
        print_note(f"{source}: {', '.join(f'{count:,} {kind}' for kind, count in counts.items())}")
    if len(rows) < counts.total():
        print_note(f"The table has the first {_MAX_ROWS_PER_KIND} of each kind. --json prints all of them.")


def _format_change(change: "Change") -> dict[str, Any]:
    if change.before and change.after:
        review = "\n".join(_format_field(name, old, change.after[name]) for name, old in change.before.items())
    else:
        review = _truncate_text(change.text or change.title or "", 2 * _MAX_TEXT_WIDTH)
    return {
        "change": change.change,
        "changed_at": f"{change.changed_at.astimezone():%Y-%m-%d %H:%M}",
        "id": change.id,
        "item": _truncate_text(change.item_title or change.item, _MAX_ITEM_WIDTH),
        "rating": _format_value(change.rating),
        "review": review,
    }


def _format_field(name: str, old: Any, new: Any) -> str:
    """Long values are shown from just before their first difference."""
    texts = [_format_value(old), _format_value(new)]
    start = sum(takewhile(bool, map(operator.eq, *texts))) - _CONTEXT_LENGTH
    if start > 0 and max(map(len, texts)) > _MAX_TEXT_WIDTH:
        texts = [f"…{text[start:]}" for text in texts]
    return f"{name}: {' → '.join(_truncate_text(text, _MAX_TEXT_WIDTH) for text in texts)}"


def _format_value(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _truncate_text(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"
