"""Prints JSON and tables, and asks for confirmation."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer

from derlem.terminal import print_note, print_result, replace_controls
from derlem_core.errors import DerlemError

# JSON encoders escape only U+0000 to U+001F. This adds DEL, the C1 controls (U+009B starts an escape sequence), the
# Unicode line separators and the bidirectional overrides.
_UNESCAPED_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def confirm_action(question: str, is_confirmed: bool) -> None:
    if is_confirmed:
        return
    if not sys.stdin.isatty():
        raise DerlemError(f"{question} Nothing was changed: add --yes to confirm")
    typer.confirm(replace_controls(question), abort=True, err=True)


def escape_json_controls(document: str) -> str:
    """The same JSON value, with every control character written as an escape."""
    return _UNESCAPED_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", document)


def print_json(value: Any) -> None:
    print(escape_json_controls(json.dumps(value, ensure_ascii=False, default=str)))


def print_json_lines(rows: Iterable[Any]) -> None:
    for row in rows:
        print_json(row)


def print_table(rows: Sequence[Mapping[str, Any]], *, as_json: bool, empty_message: str = "Nothing to show.") -> None:
    """Prints aligned columns, or one JSON list."""
    if as_json:
        print_json(rows)
    elif not rows:
        print_note(empty_message)
    else:
        from tabulate import tabulate

        print_result(tabulate(rows, headers="keys", missingval="-", disable_numparse=True))
