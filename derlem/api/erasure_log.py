"""The append-only log of erasures. It is a file outside the database, so that a restore can repeat them."""

import datetime as dt
import hmac
import os
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from db.connection import Connection
from db.secrets import get_pseudonym_key
from db.tombstones import list_tombstones
from derlem.settings import Settings
from derlem_core.atomic_files import sync_path
from derlem_core.errors import DerlemError
from derlem_core.locks import lock_path


class ErasureEntry(BaseModel):
    """One erased author. No field reveals the author to someone who lacks the store's key."""

    source: str
    digest: str = Field(pattern="^[0-9a-f]{64}$")  # the tombstone
    key_id: str
    logged_at: dt.datetime = Field(default_factory=lambda: dt.datetime.now(dt.UTC))
    user: str | None = None  # the pseudonym, for the exports and runs of a removed source
    # They identify one of the author's reviews in a backup from before the key was created.
    source_created_at: dt.datetime | None = None
    review_number: int | None = None


def get_log_path(settings: Settings) -> Path:
    return settings.home / "erasures.jsonl"


def compute_key_id(key: bytes) -> str:
    return hmac.digest(key, b"key id", "sha256").hex()[:16]


def read_entries(*paths: Path) -> list[ErasureEntry]:
    """The first entry for each author in the logs at `paths`."""
    entries: dict[tuple[str, str], ErasureEntry] = {}
    for path in paths:
        for line_number, line in enumerate(path.read_bytes().splitlines(), 1):
            if line.strip():
                entry = _parse_entry(line, f"{path}, line {line_number}")
                entries.setdefault((entry.source, entry.digest), entry)
    return list(entries.values())


def _parse_entry(line: bytes, location: str) -> ErasureEntry:
    try:
        return ErasureEntry.model_validate_json(line)
    except ValidationError:
        raise DerlemError(f"{location} is not an entry of an erasure log: repair or delete that line") from None


def append_entries(path: Path, entries: Iterable[ErasureEntry]) -> None:
    """Appends the entries whose author the log lacks, and flushes them to the disk."""
    new_entries = {(entry.source, entry.digest): entry for entry in entries}
    if not new_entries:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with lock_path(path, open_flags=os.O_RDONLY | os.O_CREAT), path.open("a+b") as file:
        for entry in read_entries(path):
            new_entries.pop((entry.source, entry.digest), None)
        file.seek(max(file.tell() - 1, 0))
        if file.read(1) not in (b"", b"\n"):  # an editor may have dropped the final newline
            file.write(b"\n")
        file.writelines(f"{entry.model_dump_json(exclude_none=True)}\n".encode() for entry in new_entries.values())
    sync_path(path)
    sync_path(path.parent)


def log_stored_erasures(conn: Connection, path: Path) -> None:
    """Adds the store's erasures that the log lacks, such as those that were run from another DERLEM_HOME."""
    key_id = compute_key_id(get_pseudonym_key(conn))
    append_entries(
        path,
        (ErasureEntry(source=source, digest=digest.hex(), key_id=key_id) for source, digest in list_tombstones(conn)),
    )
