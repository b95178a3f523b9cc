"""The store as a whole: its schema, backups and restores."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from derlem.api.base import ProjectBase
from derlem.api.requests import PathOrName

if TYPE_CHECKING:
    from derlem.api.backups import RestoreResult


class StoreMethods(ProjectBase):
    def migrate_schema(self) -> None:
        """Applies any pending migration, as every method that opens the database does."""
        with self.open_database():
            pass

    def create_backup(self, file: PathOrName) -> list[Path]:
        """Writes the store, exports, runs and site definitions to a new zip file.

        Returns the paths that the store refers to but the backup omits, since they are outside the home directory.
        """
        from derlem.api.backups import create_backup

        return create_backup(self.settings, Path(file).expanduser())

    def restore_backup(self, file: PathOrName, erasures: PathOrName | None = None) -> RestoreResult:
        """Restores a backup into an empty store, and repeats the erasures that were logged after it.

        It reads the erasure log in the home directory, and the one that `erasures` names.
        """
        from derlem.api.backups import restore_backup

        log_path = None if erasures is None else Path(erasures).expanduser()
        return restore_backup(self.settings, Path(file).expanduser(), log_path)
