"""The uploads made from a home, so that an erasure can name the copies that it can't rewrite."""

import datetime as dt
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from cleaning.errors import CleaningError
from cleaning.recipe import compute_fingerprint
from derlem_core.atomic_files import write_atomically
from derlem_core.manifest import ManifestError, read_manifest

_HOME_DIRECTORY = "publications"

Status = Literal["current", "outdated", "unknown"]


class PublicationRecord(BaseModel):
    """The latest upload of one export to one repository. The field names are a stored format."""

    export_name: str
    export_path: Path
    sources: list[str]
    data_checksums: dict[str, str]
    url: str
    private: bool
    license: str
    published_at: dt.datetime
    commit: str | None = None
    """None if the upload was interrupted, in which case the Hub may still have received it."""
    history_has_erased_reviews: bool = False
    """Whether an earlier upload of the export, from before an erasure, is in the repository's history."""

    def get_status(self, exports_directory: Path) -> Status:
        """`outdated` if the repository holds reviews that were erased since, and `unknown` if the export is gone."""
        if self.history_has_erased_reviews:
            return "outdated"
        for export_directory in (self.export_path, exports_directory / self.export_name):  # the home may have moved
            with suppress(ManifestError):
                manifest = read_manifest(export_directory)
                if manifest.name == self.export_name:
                    return "current" if manifest.data_checksums == self.data_checksums else "outdated"
        return "unknown"


def write_record(home: Path, record: PublicationRecord) -> None:
    (home / _HOME_DIRECTORY).mkdir(parents=True, exist_ok=True)
    write_atomically(_get_record_path(home, record), record.model_dump_json(indent=1))


def delete_records(home: Path, url: str) -> None:
    """For a repository that was deleted, and all its uploads with it."""
    for record in list_records(home):
        if record.url == url:
            _get_record_path(home, record).unlink(missing_ok=True)


def _get_record_path(home: Path, record: PublicationRecord) -> Path:
    return home / _HOME_DIRECTORY / f"{compute_fingerprint([record.url, record.export_name])[:16]}.json"


def list_records(home: Path) -> list[PublicationRecord]:
    """Oldest first."""
    records = []
    for path in (home / _HOME_DIRECTORY).glob("[!.]*.json"):
        try:
            records.append(PublicationRecord.model_validate_json(path.read_bytes()))
        except ValidationError as error:
            raise CleaningError(f"{path} is damaged: {error.errors()[0]['msg']}; repair or delete it") from None
    return sorted(records, key=lambda record: record.published_at)
