"""The results of an audit. An export stores them in audit.json, so the field names are a stored format."""

import datetime as dt
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cleaning.errors import CleaningError

AUDIT_FILENAME = "audit.json"


@dataclass(frozen=True)
class ReviewGroup:
    """The reviews that were `read`, `kept`, or dropped by the step `name`. A statistic is None if none has a value."""

    name: str
    reviews: int
    tokens: int
    median_tokens: int | None
    mean_rating: float | None
    """On the export's scale."""
    extreme_rating_share: float | None
    """The share of the ratings that are at most 20% or at least 90% of their scale."""
    median_date: dt.date | None
    users: int
    lost_users: int
    """Those of `users` that have no kept review."""
    items: int
    lost_items: int


@dataclass(frozen=True)
class SelectionAudit:
    read: ReviewGroup
    kept: ReviewGroup
    dropped: list[ReviewGroup]
    rating_max: float | None

    @property
    def groups(self) -> list[ReviewGroup]:
        return [self.read, self.kept, *self.dropped]


@dataclass(frozen=True)
class SplitOverlap:
    """What validation shares with train, or what test shares with train and validation."""

    split: str
    reviews: int
    duplicates: int
    short_duplicates: int
    """Those of `duplicates` that are so short that different people write them independently."""
    near_duplicates: int | None
    shared_users: int
    reviews_of_shared_users: int
    shared_items: int
    reviews_of_shared_items: int


@dataclass(frozen=True)
class LeakageAudit:
    reviews: int
    duplicates: int
    """The reviews whose text equals an earlier one's, in any split."""
    near_duplicates: int | None
    """Excludes exact duplicates and short texts. None in the audit.json of a large or links-only export."""
    stated_ratings: int
    overlaps: list[SplitOverlap]


@dataclass(frozen=True)
class Audit:
    """A part is None if neither the export nor the store has the data for it."""

    selection: SelectionAudit | None
    leakage: LeakageAudit | None


def write_audit(export_directory: Path, audit: Audit) -> None:
    text = json.dumps(asdict(audit), ensure_ascii=False, indent=1, default=dt.date.isoformat)
    (export_directory / AUDIT_FILENAME).write_text(text + "\n", encoding="utf-8")


def read_audit(export_directory: Path) -> Audit:
    """The audit as of the export. Both parts are None if the export has no audit.json."""
    path = export_directory / AUDIT_FILENAME
    if not path.is_file():
        return Audit(selection=None, leakage=None)
    try:
        return TypeAdapter(Audit).validate_json(path.read_bytes())
    except ValidationError as error:
        raise CleaningError(f"{path} is damaged: {error.errors()[0]['msg']}") from None
