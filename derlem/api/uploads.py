"""Files that were uploaded for a job. They are in the cache directory, which an erasure deletes."""

import re
import secrets
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from derlem.api.display import Result
from derlem.settings import Settings
from derlem_core.errors import DerlemError, NotFoundError

MAX_UPLOAD_BYTES = 2_000_000_000
MAX_UPLOAD_FILES = 100
MAX_UPLOAD_AGE_HOURS = 24
_UPLOAD_ID = re.compile(r"[0-9a-f]{24}")
_MAX_FILENAME_BYTES = 200


@dataclass(frozen=True)
class Upload(Result):
    id: str
    paths: list[Path]

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "files": [{"name": path.name, "bytes": path.stat().st_size} for path in self.paths]}


def _get_uploads_directory(settings: Settings) -> Path:
    return settings.cache / "uploads"


def _sanitize_filename(filename: str) -> str:
    """Keeps the end of the name, since its suffixes select the reader."""
    name = re.sub(r"[^\w .()+-]", "_", PureWindowsPath(filename).name)
    return name.encode()[-_MAX_FILENAME_BYTES:].decode(errors="ignore").lstrip(". ") or "file"


def save_upload(settings: Settings, files: Iterable[tuple[str, IO[bytes]]]) -> Upload:
    """`files` has the name and the content of each."""
    upload_id = secrets.token_hex(12)
    directory = _get_uploads_directory(settings) / upload_id
    directory.mkdir(mode=0o700, parents=True)
    try:
        for filename, content in files:
            path = directory / _sanitize_filename(filename)
            if path.exists():
                raise DerlemError(f"two files are named {path.name}: rename one")
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
        return get_upload(settings, upload_id)
    except BaseException:
        delete_upload(settings, upload_id)
        raise


def get_upload(settings: Settings, upload_id: str) -> Upload:
    """`upload_id` may be untrusted."""
    directory = _get_uploads_directory(settings) / upload_id
    if not _UPLOAD_ID.fullmatch(upload_id) or not (paths := sorted(directory.glob("*"))):
        raise NotFoundError(
            f"the upload was imported, discarded or older than {MAX_UPLOAD_AGE_HOURS} hours: upload the file again"
        )
    return Upload(upload_id, paths)


def delete_upload(settings: Settings, upload_id: str) -> None:
    if _UPLOAD_ID.fullmatch(upload_id):
        shutil.rmtree(_get_uploads_directory(settings) / upload_id, ignore_errors=True)


def delete_old_uploads(settings: Settings, required_ids: Iterable[str | None]) -> None:
    kept_ids = set(required_ids)
    for directory in _get_uploads_directory(settings).glob("*"):
        with suppress(FileNotFoundError):
            if directory.name not in kept_ids and time.time() - directory.stat().st_mtime > MAX_UPLOAD_AGE_HOURS * 3600:
                delete_upload(settings, directory.name)
