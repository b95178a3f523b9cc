"""Reads the TOML of sites, recipes and configs, with `extends` and `KEY=VALUE` overrides."""

import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from derlem_core.errors import DerlemError

Table = dict[str, Any]


class TomlError(DerlemError):
    """A TOML file or an override is malformed."""


def read_toml(path: Path) -> Table:
    """Accepts the byte order mark that Windows editors write."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise TomlError(f"{path} is not valid TOML in UTF-8: {error}") from None


def read_toml_chain(path: Path, resolve_parent: Callable[[str, Path], Path]) -> list[tuple[Path, Table]]:
    """The file at `path` and those that it extends, the base first, each without its `extends` key.

    `resolve_parent` maps the value of `extends`, and the file that holds it, to the parent's path. The caller
    merges the tables, since each kind of file has its own rules for that.
    """
    chain: list[tuple[Path, Table]] = []
    while True:
        if any(path.resolve() == visited.resolve() for visited, _ in chain):
            raise TomlError(f"{path} extends itself")
        table = read_toml(path)
        chain.insert(0, (path, table))
        parent = table.pop("extends", None)
        if not parent:
            return chain
        path = resolve_parent(str(parent), path)


def parse_overrides(assignments: Iterable[str]) -> dict[str, str]:
    """Parses `KEY=VALUE` strings. Values stay strings, for a pydantic model to convert."""
    overrides = {}
    for assignment in assignments:
        key, separator, value = assignment.partition("=")
        if not separator:
            raise TomlError(f"--set takes KEY=VALUE, not {assignment!r}")
        overrides[key.strip()] = value.strip()
    return overrides
