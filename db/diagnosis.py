"""Finds the cause of a database failure. A full disk crashes Postgres, and clients see only a lost connection."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psycopg

_MIN_FREE_BYTES = 32 << 20  # two segments of the write-ahead log
_LOG_TAIL_BYTES = 8192
# Postgres quotes strerror in its messages.
_DISK_FULL_MESSAGES = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


def describe_full_disk(error: BaseException, server_directory: Path | None) -> str | None:
    """The message for `error` if a full disk caused it. `server_directory` is the embedded server's."""
    is_reported = any(map(_reports_full_disk, _iterate_exception_chain(error)))
    if server_directory is None:
        return "the disk of the Postgres server is full: free some space there, then try again" if is_reported else None
    if is_reported or (getattr(error, "sqlstate", None) is None and _ran_out_of_space(server_directory)):
        return f"no space left on the disk that holds {server_directory}: free some space, then try again"
    return None


def _iterate_exception_chain(error: BaseException | None) -> Iterator[BaseException]:
    """The rollback after a crash raises its own error, which replaces the server's last message."""
    while error is not None:
        yield error
        error = error.__context__


def _reports_full_disk(error: BaseException) -> bool:
    return isinstance(error, psycopg.errors.DiskFull) or any(message in str(error) for message in _DISK_FULL_MESSAGES)


def _ran_out_of_space(server_directory: Path) -> bool:
    """A full disk may keep the log from growing, and crash recovery may free space, so either sign suffices."""
    with suppress(OSError):
        if shutil.disk_usage(server_directory).free < _MIN_FREE_BYTES:
            return True
        with (server_directory / "server.log").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
            tail = log.read().decode(errors="replace")
        return any(message in tail for message in _DISK_FULL_MESSAGES)
    return False
