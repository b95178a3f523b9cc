"""Writes that leave either the previous content or the complete new content, even after a power failure."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def sync_path(path: Path) -> None:
    """Flushes a file's content, or a directory's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def commit_file(temporary_path: Path, path: Path) -> None:
    """Replaces `path` with `temporary_path`, which must be on the same file system."""
    sync_path(temporary_path)
    temporary_path.replace(path)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yields a hidden path to write to. It replaces `path` if the block succeeds, and is removed if it fails."""
    temporary_path = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        yield temporary_path
        commit_file(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Text is written as UTF-8."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
