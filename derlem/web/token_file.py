"""The token that `derlem serve` generates if DERLEM_TOKEN is not set."""

import os
import secrets
from pathlib import Path

from derlem_core.locks import lock_path

MIN_TOKEN_LENGTH = 16
_GROUP_AND_OTHER_PERMISSIONS = 0o077


def load_or_create_token(path: Path) -> str:
    """The token in `path`. A file that other users could read or write is replaced, since its token may be known."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_mode & _GROUP_AND_OTHER_PERMISSIONS:
        path.unlink(missing_ok=True)
    with (
        lock_path(path, open_flags=os.O_RDWR | os.O_CREAT) as descriptor,  # concurrent servers must share one token
        os.fdopen(descriptor, "r+", encoding="utf-8", errors="replace", closefd=False) as file,
    ):
        token = file.read().strip()
        if len(token) < MIN_TOKEN_LENGTH:
            token = secrets.token_hex(24)
            file.seek(0)
            file.truncate()
            file.write(f"{token}\n")
        return token
