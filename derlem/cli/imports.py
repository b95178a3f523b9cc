"""Commands that import files and undo an import."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from derlem import open_project
from derlem.cli.options import (
    JsonFlag,
    SourceName,
    YesFlag,
    get_request_fields,
)
from derlem.cli.output import confirm_action, print_json
from derlem.terminal import print_note, print_result
from derlem_core.counts import format_count, select_form
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    import datetime as dt

    from derlem.api.imports import ImportPreview, ImportResult, TableMapping

app = typer.Typer()

_MAX_PRINTED_LINES = 20  # of notes, of bad rows, and of distinct mappings
_MAX_SAMPLE_LENGTH = 60


@app.command("import")
def import_files(
    context: typer.Context,
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="CSV, TSV, text, Excel, JSON, Parquet or HTML files, directories or archives.", metavar="FILE..."
        ),
    ],
    source: SourceName,
    lang: Annotated[str | None, typer.Option(help="The language of a new source: tr, en, ...", metavar="L")] = None,
    rating_max: Annotated[
        float | None, typer.Option(help="The maximum rating, if the files don't give it.", metavar="N")
    ] = None,
    mapping: Annotated[
        list[str] | None,
        typer.Option("--map", help="Take a field from this column, or from none. Repeats.", metavar="FIELD=COLUMN"),
    ] = None,
    item: Annotated[
        str | None,
        typer.Option(help="The item of every review. The default is a column, or the file's name.", metavar="NAME"),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the mapping of columns, and store nothing.")
    ] = False,
    snapshot: Annotated[
        bool, typer.Option("--snapshot", help="Mark the source's reviews that the files lack as gone.")
    ] = False,
    accept_changes: Annotated[
        bool, typer.Option("--accept-changes", help="Store a snapshot that lacks suspiciously many reviews.")
    ] = False,
    date_order: Annotated[
        str | None, typer.Option(help="How to read 01/02/2024: day first or month first.", metavar="dmy|mdy")
    ] = None,
    editorial: Annotated[
        bool | None, typer.Option(help="Whether these are editors' reviews, of which an item has only one or two.")
    ] = None,
    bad_rows: Annotated[
        Path | None, typer.Option(help="List every bad row in this new file, as JSON Lines.", metavar="FILE")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Store the reviews of files in one transaction. Importing a file again changes nothing."""
    options: dict[str, Any] = get_request_fields(context, "mapping", "dry_run") | {
        "mapping": parse_mapping(mapping or [])
    }
    with open_project() as project:
        if dry_run:
            _print_preview(project.preview_import(**options), as_json)
            return
        result = project.import_files(**options)
    for line in _format_mappings(result.tables):
        print_note(line)
    _print_import_notes(result)
    if as_json:
        print_json(result.to_dict())
    else:
        print_result(_format_import_counts(result))


@app.command("undo")
def undo_import(source: SourceName, yes: YesFlag = False, as_json: JsonFlag = False) -> None:
    """Revert a source's last import, as a new revision. Repeat it to revert the one before."""

    def confirm_undo(revision: int, created_at: "dt.datetime") -> None:
        imported_at = f"{created_at.astimezone():%Y-%m-%d %H:%M}"
        confirm_action(f"Revert the import into {source} of {imported_at} (revision {revision})?", yes)

    with open_project() as project:
        result = project.undo_import(source, confirm_undo)
    if as_json:
        print_json(result.to_dict())
        return
    counts = f"{result.removed:,} removed, {result.reverted:,} reverted"
    other_changes = f", {format_count(result.other_changes, 'other change')}" if result.other_changes else ""
    print_result(f"{source}: undid the import of revision {result.undone_revision}: {counts}{other_changes}")


def parse_mapping(assignments: list[str]) -> dict[str, str]:
    columns_by_field = {}
    for assignment in assignments:
        field_name, separator, column = assignment.partition("=")
        if not separator:
            raise DerlemError(f"--map takes FIELD=COLUMN, such as text=Yorum, not {assignment!r}")
        columns_by_field[field_name.strip().lower()] = column
    return columns_by_field


def _print_preview(preview: "ImportPreview", as_json: bool) -> None:
    if as_json:
        print_json(preview.to_dict())
    else:
        for line in _format_mappings(preview.tables):
            print_result(line)
    _print_import_notes(preview)
    if preview.error:
        raise DerlemError(preview.error)
    print_note("Nothing was stored: this was a dry run of the first rows.")


def _format_mappings(tables: Sequence["TableMapping"]) -> Iterator[str]:
    """Tables with the same mapping are printed once, with the first one's samples."""
    groups: dict[tuple[tuple[str, str | None], ...], list[TableMapping]] = {}
    for table in tables:
        groups.setdefault(tuple((column.column, column.field) for column in table.columns), []).append(table)
    for table, *other_tables in list(groups.values())[:_MAX_PRINTED_LINES]:
        yield f"{table.name} and {len(other_tables):,} more:" if other_tables else f"{table.name}:"
        rows = [
            (_shorten_text(column.column), column.field or "(not stored)", column.sample) for column in table.columns
        ]
        if table.item:
            rows.append(("(no column)", "item", table.item))
        column_width = max((len(column) for column, _, _ in rows), default=0)
        field_width = max((len(field_name) for _, field_name, _ in rows), default=0)
        for column, field_name, sample in rows:
            yield f"  {column:{column_width}} -> {field_name:{field_width}}  {_shorten_text(sample)}".rstrip()


def _shorten_text(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _MAX_SAMPLE_LENGTH else line[: _MAX_SAMPLE_LENGTH - 1] + "…"


def _print_import_notes(result: "ImportResult | ImportPreview") -> None:
    for line in (*result.notes[:_MAX_PRINTED_LINES], *result.bad_rows[:_MAX_PRINTED_LINES]):
        print_note(str(line))
    if (omitted_count := result.bad - _MAX_PRINTED_LINES) > 0:
        counts = ", ".join(f"{kind} {count:,}" for kind, count in result.bad_by_kind.items())
        print_note(
            f"... and {format_count(omitted_count, 'more bad row')}, which --bad-rows FILE lists. In all: {counts}"
        )
    if result.bad_cells_by_field:
        counts = ", ".join(f"{field_name} {count:,}" for field_name, count in result.bad_cells_by_field.items())
        print_note(f"Cells that could not be read, whose reviews are kept: {counts}")
        for cell in result.bad_cells[:_MAX_PRINTED_LINES]:
            print_note(f"  {cell}")


def _format_import_counts(result: "ImportResult") -> str:
    parts = [f"{result.new:,} new", f"{result.edited:,} edited", f"{result.unchanged:,} unchanged"]
    bad_cell_count = sum(result.bad_cells_by_field.values())
    optional_counts = {
        "gone": result.gone,
        "repeated in the files": result.repeated,
        "by erased authors": result.erased,
        "bad and left out": result.bad,
        select_form(bad_cell_count, "bad cell"): bad_cell_count,
        f"{select_form(result.items, 'row')} of item details": result.items,
    }
    parts += [f"{count:,} {label}" for label, count in optional_counts.items() if count]
    return f"{result.source}: {', '.join(parts)}"
