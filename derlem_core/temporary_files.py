"""Temporary files and directories that hold reviews, and the removal of those that `kill -9` has left behind.

The creating process holds a lock on each, which the kernel releases however the process ends. So one that can be
locked is abandoned.
"""

import os
import re
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum
from pathlib import Path

from derlem_core.locks import lock_path


class Prefix(StrEnum):
    EXPORT = ".derlem-partial-"
    RESTORE = ".restoring-"
    CACHE = "derlem-"  # holds `unpacked`, `copy`, or the `parquet` cache of the datasets library


_BACKUP_PREFIX = ".derlem-"
_RANDOM_SUFFIX = "[a-z0-9_]{8}"  # as `tempfile` generates it
_CACHE_ENTRY = re.compile(r"unpacked|copy|parquet|.*\.lock")


@contextmanager
def create_temporary_directory(prefix: Prefix, parent: Path | None = None) -> Iterator[Path]:
    """In `parent`, or else in TMPDIR."""
    parent = parent or Path(tempfile.gettempdir())
    with _create_locked(parent, lambda: tempfile.mkdtemp(prefix=prefix, dir=parent)) as path:
        yield path


@contextmanager
def create_temporary_zip(parent: Path) -> Iterator[Path]:
    """An empty file that only the owner can read. Rename it to keep it."""

    def create_file() -> str:
        descriptor, name = tempfile.mkstemp(prefix=_BACKUP_PREFIX, dir=parent)
        os.close(descriptor)
        return name

    with _create_locked(parent, create_file) as path:
        yield path


def remove_abandoned_files(parent: Path) -> list[Path]:
    """Removes the abandoned temporary files and directories directly in `parent`, and returns their paths."""
    removed = []
    for path in (*parent.glob("*derlem-*"), *parent.glob(f"{Prefix.RESTORE}*")):
        with suppress(FileNotFoundError):
            if _is_temporary(path):
                with _try_lock(path) as is_locked:
                    if is_locked:
                        _remove_path(path)
                        removed.append(path)
    return removed


@contextmanager
def _create_locked(parent: Path, create: Callable[[], str]) -> Iterator[Path]:
    with suppress(OSError):
        remove_abandoned_files(parent)
    while True:  # another process may remove the new path before it is locked
        path = Path(create())
        with _try_lock(path) as is_locked:
            if is_locked:
                try:
                    yield path
                finally:
                    with suppress(OSError):
                        _remove_path(path)
                return


@contextmanager
def _try_lock(path: Path) -> Iterator[bool]:
    with ExitStack() as stack:
        is_locked = False
        with suppress(BlockingIOError, FileNotFoundError):
            stack.enter_context(lock_path(path, blocking=False, open_flags=os.O_RDONLY | os.O_NOFOLLOW))
            is_locked = path.exists()
        yield is_locked


def _is_temporary(path: Path) -> bool:
    """A user may have chosen a name such as `derlem-datasets`, so those names count only with derlem's content."""
    mode = path.lstat().st_mode
    if not os.access(path, os.R_OK):
        return False  # another user's
    if stat.S_ISREG(mode) and re.fullmatch(re.escape(_BACKUP_PREFIX) + _RANDOM_SUFFIX, path.name):
        with path.open("rb") as file:
            return file.read(2) in (b"", b"PK")
    if not stat.S_ISDIR(mode):
        return False
    if re.fullmatch(Prefix.CACHE + _RANDOM_SUFFIX, path.name):
        names = [entry.name for entry in path.iterdir()]
        return mode & 0o777 == 0o700 and bool(names) and all(map(_CACHE_ENTRY.fullmatch, names))
    return path.name.startswith((Prefix.EXPORT, Prefix.RESTORE))


def _remove_path(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
