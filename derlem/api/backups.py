"""A backup: one zip file of the store's tables and of the directories in DERLEM_HOME."""

from __future__ import annotations

import io
import json
import os
import shutil
import zipfile
import zlib
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING

import psycopg

from db import catalog, dump
from db.connection import Connection
from derlem.api import erasure_log
from derlem.api.display import Result
from derlem.settings import Settings
from derlem_core.atomic_files import commit_file
from derlem_core.errors import DerlemError
from derlem_core.manifest import MANIFEST_FILENAME
from derlem_core.temporary_files import Prefix, create_temporary_directory, create_temporary_zip
from migrations.change_log import FILL_CHANGE_LOG
from migrations.typed_requests import accept_legacy_rows
from training.runs import INFO

if TYPE_CHECKING:
    from derlem.api.erasure import ErasureResult

BACKUP_FORMAT = 2  # format 1 has the tables from before migration 0005
_INDEX_FILENAME = "derlem-backup.json"
_INCLUDED_DIRECTORIES = ("exports", "runs", "sites", "logs", "publications", "id-maps")
_BACKED_UP_HIDDEN_FILES = (".gitattributes", ".gitignore")  # a publisher's; other hidden files are partially written
_UNCOMPRESSED_SUFFIXES = (".parquet", ".safetensors")
_BUFFER_BYTES = 1 << 20
_DAMAGE_ERRORS = (zipfile.BadZipFile, zlib.error, KeyError, ValueError, psycopg.DataError, psycopg.IntegrityError)


@dataclass(frozen=True)
class RestoreResult(Result):
    erasure_logs: list[Path]
    erasures: list[ErasureResult]
    """One for each logged erasure that the backup predates."""
    skipped_erasures: int
    """Entries that were logged under another key, so that their authors can't be identified in this store."""


def create_backup(settings: Settings, file: Path) -> list[Path]:
    """Returns the paths that the store refers to but that are outside DERLEM_HOME."""
    if not file.parent.is_dir():
        raise DerlemError(f"there is no directory {file.parent} to write the backup in")
    if file.exists():
        raise DerlemError(f"{file} exists, and a backup never overwrites")
    if not settings.has_store():
        raise DerlemError(f"there is no store in {settings.home}")
    with settings.connect() as conn, create_temporary_zip(file.parent) as temporary_path:
        catalog.record_work_directory(conn, settings.home, file.parent)
        # This also creates the key, without which the backup could not be matched with later erasures.
        erasure_log.log_stored_erasures(conn, erasure_log.get_log_path(settings))
        referenced_paths = _list_referenced_paths(conn, settings.home)
        entries = {path for path in referenced_paths if path.is_relative_to(settings.home)}
        entries |= {entry for name in _INCLUDED_DIRECTORIES for entry in (settings.home / name).glob("[!.]*")}
        _write_archive(conn, settings.home, entries, temporary_path)
        commit_file(temporary_path, file)
    included_paths = {entry.resolve() for entry in entries}
    return [path for path in referenced_paths if path.resolve() not in included_paths]


def _write_archive(conn: Connection, home: Path, entries: set[Path], path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:

        def create_table_file(table: str) -> IO[bytes]:
            return io.BufferedWriter(archive.open(f"tables/{table}", "w", force_zip64=True), _BUFFER_BYTES)

        columns = dump.dump_tables(conn, create_table_file)
        modification_times: dict[str, int] = {}
        for entry in sorted(entries):
            modification_times |= _add_entry(archive, home, entry)
        index = {"format": BACKUP_FORMAT, "columns": columns, "files": modification_times}
        archive.writestr(_INDEX_FILENAME, json.dumps(index))


def _list_referenced_paths(conn: Connection, home: Path) -> list[Path]:
    """The exports and runs in the catalog, and the site, recipe and config files of sources and schedules."""
    names = conn.execute(
        """SELECT plan->>'target' FROM source UNION SELECT jsonb_array_elements_text(plan->'more_targets') FROM source
           UNION SELECT unnest(versions || config) FROM schedule ORDER BY 1"""
    )
    return [
        *(dataset.path for dataset in catalog.list_datasets(conn, home)),
        *(run.path for run in catalog.list_runs(conn, home)),
        *(Path(name) for (name,) in names if name and Path(name).is_absolute()),
    ]


def _add_entry(archive: zipfile.ZipFile, home: Path, entry: Path) -> dict[str, int]:
    """Adds an export, a run or a file. Returns its files' modification times, or none if it was deleted meanwhile.

    The times are restored, since they determine which export of a version is the newest.
    """
    modification_times = {}
    for path in (entry, *sorted(entry.rglob("*"))):
        name = path.relative_to(home).as_posix()
        with suppress(FileNotFoundError):  # a run deletes its checkpoint when it finishes
            if path.is_file() and ("/." not in name or path.name in _BACKED_UP_HIDDEN_FILES):
                modification_time = path.stat().st_mtime_ns
                compression = zipfile.ZIP_STORED if path.suffix in _UNCOMPRESSED_SUFFIXES else None
                archive.write(path, f"home/{name}", compression)
                modification_times[name] = modification_time
    return modification_times if entry.exists() else {}


def restore_backup(settings: Settings, file: Path, erasures: Path | None = None) -> RestoreResult:
    """An export or run that DERLEM_HOME already has is kept, as when a store moves to a server.

    The erasures in the home's log and in the log `erasures` are repeated before the restore commits.
    """
    from derlem.api.erasure_replay import replay_erasures  # it imports the crawler and Polars

    home_log = erasure_log.get_log_path(settings)
    log_paths = [path for path in (home_log if home_log.exists() else None, erasures) if path]
    entries = erasure_log.read_entries(*log_paths)
    try:
        with zipfile.ZipFile(file) as archive:
            index = json.loads(archive.read(_INDEX_FILENAME))
            if index["format"] > BACKUP_FORMAT:
                raise DerlemError(f"a newer derlem wrote {file}: upgrade derlem")
            settings.home.mkdir(parents=True, exist_ok=True)
            with (
                settings.connect() as conn,
                create_temporary_directory(Prefix.RESTORE, settings.home) as staging_directory,
                conn.transaction(),
            ):
                with accept_legacy_rows(conn) if index["format"] == 1 else nullcontext():
                    dump.load_tables(conn, index["columns"], lambda table: archive.open(f"tables/{table}"))
                if "change_log" not in index["columns"]:
                    conn.execute(FILL_CHANGE_LOG)
                for name, time_ns in index["files"].items():
                    os.utime(archive.extract(f"home/{name}", staging_directory), ns=(time_ns, time_ns))
                _move_missing_entries(staging_directory / "home", settings.home)
                erasure_log.append_entries(home_log, entries)
                replay = replay_erasures(conn, settings, entries)
                erasure_log.log_stored_erasures(conn, home_log)
    except _DAMAGE_ERRORS as error:
        raise DerlemError(
            f"{file} is damaged, or is not a backup of derlem's; nothing was restored ({error!s:.200})"
        ) from error
    return RestoreResult(log_paths, replay.results, replay.skipped_count)


def _move_missing_entries(source_directory: Path, target_directory: Path) -> None:
    """Merges directories recursively, but never the files of two exports or of two runs."""
    for entry in list(source_directory.glob("*")):
        target = target_directory / entry.name
        if not target.exists():
            shutil.move(entry, target)  # `exports` may be a symbolic link to another file system
        elif target.is_dir() and not any((entry / filename).exists() for filename in (MANIFEST_FILENAME, INFO)):
            _move_missing_entries(entry, target)
