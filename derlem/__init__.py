"""derlem turns review sites into versioned datasets and trained models. Start with `open_project`.

This module imports no library, so that `import derlem` is instant.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from derlem.api.project import Project
    from derlem_core.events import Listener

__all__ = ["open_project"]


def open_project(
    home: str | Path | None = None, database_url: str | None = None, *, on_event: Listener | None = None
) -> Project:
    """Opens the project in `home`. The arguments default to DERLEM_HOME and DERLEM_DATABASE_URL.

    Progress goes to stderr, or to `on_event` if it is given. No database is opened until a method needs one.
    """
    from derlem.shadowing import check_packages_not_shadowed

    check_packages_not_shadowed()

    from derlem.api.project import Project
    from derlem.settings import Settings

    arguments = {"home": home, "database_url": database_url}
    return Project(Settings(**{name: value for name, value in arguments.items() if value is not None}), on_event)
