"""Advisory locks on files and directories. The kernel releases one however its process ends."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def lock_path(
    path: Path, *, shared: bool = False, blocking: bool = True, open_flags: int = os.O_RDONLY
) -> Iterator[int]:
    """Locks `path` and yields its file descriptor. `O_CREAT` in `open_flags` creates a file for its owner alone.

    Unless `blocking`, raises `BlockingIOError` if another descriptor holds a conflicting lock.
    """
    descriptor = os.open(path, open_flags, 0o600)
    try:
        operation = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(descriptor, operation if blocking else operation | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)
