"""Detects a user's module that Python would import instead of one of derlem's top-level packages."""

import importlib.util
import sys
from pathlib import Path

from derlem_core.errors import DerlemError

_PACKAGE_NAMES = ("cleaning", "crawler", "db", "migrations", "training", "turkish")
_INSTALLATION_DIRECTORY = Path(__file__).resolve().parent.parent


def check_packages_not_shadowed() -> None:
    for name in _PACKAGE_NAMES:
        path = _find_module_path(name)
        if path and path.resolve() != (_INSTALLATION_DIRECTORY / name).resolve():
            raise DerlemError(
                f"{path} shadows derlem's package {name!r}: rename it, or start Python in another directory"
            )


def _find_module_path(name: str) -> Path | None:
    """The file of a module, or the directory of a package. Nothing is imported."""
    if module := sys.modules.get(name):
        filename = getattr(module, "__file__", None)
    else:
        spec = importlib.util.find_spec(name)
        filename = spec.origin if spec else None
    if not filename:
        return None
    path = Path(filename)
    return path.parent if path.stem == "__init__" else path
