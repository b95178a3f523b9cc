"""Reads lines of text from files or from stdin."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import batched
from pathlib import Path
from typing import Annotated

import typer

from derlem_core.errors import DerlemError

FilesArgument = Annotated[
    list[Path] | None, typer.Argument(help="UTF-8 text files. Default: stdin.", metavar="[FILE]...")
]
MAX_LINE_LENGTH = 1_000_000


def read_lines(files: list[Path] | None) -> Iterator[str]:
    """Yields lines without their terminators, which may be LF, CRLF or CR."""
    sys.stdin.reconfigure(encoding="utf-8-sig", errors="strict", newline=None)  # type: ignore[union-attr]
    paths: list[Path | None] = [*files] if files else [None]
    for path in paths:
        name = path or "the input"
        with path.open(encoding="utf-8-sig") if path else nullcontext(sys.stdin) as file:
            try:
                while line := file.readline(MAX_LINE_LENGTH + 1):
                    line = line.removesuffix("\n")
                    if len(line) > MAX_LINE_LENGTH:
                        raise DerlemError(f"{name} has a line of more than {MAX_LINE_LENGTH:,} characters")
                    if "\0" in line:
                        raise UnicodeError
                    yield line
            except UnicodeError:
                raise DerlemError(f"{name} is not UTF-8 text; save it as UTF-8, or convert it with iconv") from None


def batch_lines[Line](lines: Iterator[Line], files: list[Path] | None, batch_size: int) -> Iterator[list[Line]]:
    """Interactive input is not batched, so that each line gets an immediate result."""
    return map(list, batched(lines, 1 if not files and sys.stdin.isatty() else batch_size))
