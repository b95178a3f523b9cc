"""Checks that every command and public method is timed, or is skipped for a stated reason."""

from collections.abc import Iterable, Iterator
from typing import Any

import typer

from benchmarks.commands.operation import RECEIVER_TYPES, Operation, list_public_methods
from derlem.cli import app

SKIP_REASONS = {
    "Project.install_programs": "it downloads Postgres and Chromium",
    "Project.execute": "the timed methods that take a request's fields call it",
    "Project.get_cache": "only other methods call it",
    "Project.report_progress": "only other methods call it",
}


def iter_command_names(command: Any, words: tuple[str, ...] = ()) -> Iterator[str]:
    """A group counts if it runs without a subcommand, as `sites` does."""
    subcommands = getattr(command, "commands", {})
    if not subcommands or command.invoke_without_command:
        yield " ".join(words)
    for name, subcommand in subcommands.items():
        yield from iter_command_names(subcommand, (*words, name))


def list_coverage_problems(operations: Iterable[Operation]) -> list[str]:
    existing_names = {"--help", *iter_command_names(typer.main.get_command(app))}
    for receiver_type in RECEIVER_TYPES.values():
        existing_names |= {f"{receiver_type.__name__}.{name}" for name in list_public_methods(receiver_type)}
    timed_names = {name for operation in operations for name in (operation.command_name, operation.method_name) if name}
    covered_names = timed_names | SKIP_REASONS.keys()
    return [
        *(f"{name} is neither timed nor in SKIP_REASONS" for name in sorted(existing_names - covered_names)),
        *(f"{name} is not a command or a public method" for name in sorted(covered_names - existing_names)),
    ]
