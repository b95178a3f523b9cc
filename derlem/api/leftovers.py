"""Removes the temporary files of killed commands, in every work directory. An erasure can't rewrite those files."""

import re
import tempfile
from contextlib import suppress
from pathlib import Path

from db import catalog
from db.connection import Connection
from derlem.settings import Settings
from derlem_core.errors import DerlemError
from derlem_core.temporary_files import remove_abandoned_files
from training import runs

_PARTIAL_RUN_FILE = re.compile(r"\.\w+\.\w+\.[0-9a-f]+")


def remove_leftovers(conn: Connection, settings: Settings) -> list[Path]:
    """Returns their paths. The files of a command that is still running stay."""
    directories = {
        settings.home,
        settings.exports,
        Path(tempfile.gettempdir()),
        *(dataset.path.parent for dataset in catalog.list_datasets(conn, settings.home)),
        *catalog.list_work_directories(conn, settings.home),
    }
    removed = [path for directory in sorted(directories) for path in remove_abandoned_files(directory)]
    run_directories = {*settings.runs.glob("*/"), *(run.path for run in catalog.list_runs(conn, settings.home))}
    return removed + [path for directory in sorted(run_directories) for path in _remove_partial_run_files(directory)]


def _remove_partial_run_files(run_directory: Path) -> list[Path]:
    """An atomic write names its temporary file `.FILE.SUFFIX`, with a decimal or hexadecimal suffix."""
    partial_files = [path for path in run_directory.glob(".*") if _PARTIAL_RUN_FILE.fullmatch(path.name)]
    if partial_files:
        with suppress(DerlemError), runs.lock_run(run_directory):  # raises while the run is being trained
            for path in partial_files:
                path.unlink(missing_ok=True)
            return partial_files
    return []
