"""The records that crawls and imports store. None means unknown, and never overwrites a stored value."""

import datetime as dt
from dataclasses import dataclass
from typing import Any, Self

MAX_TEXT_LENGTH = 200_000  # characters; the longest real review seen has about 30,000
MAX_ID_LENGTH = 600  # characters, which fit a Postgres index entry at four bytes each


class FileBoundary:
    """Separates the records of two files in an import. Identical rows are different reviews only within one file."""


@dataclass(slots=True, kw_only=True)
class Item:
    id: str
    title: str | None = None
    categories: list[str] | None = None
    description: str | None = None
    url: str | None = None
    extra: dict[str, Any] | None = None


@dataclass(slots=True, kw_only=True)
class Review:
    item: str
    text: str
    id: str | None = None  # the source's own id
    author: str | None = None  # the source's own id, never a display name
    author_name: str | None = None
    author_extra: dict[str, Any] | None = None
    title: str | None = None
    rating: float | None = None
    rating_max: float | None = None
    label: str | None = None  # the source's own word for its verdict, such as "Olumlu"
    reply: str | None = None  # by the item's owner
    verified: bool | None = None
    date: dt.date | None = None
    time: dt.time | None = None  # the time of day as the source wrote it; a time zone is not stored
    date_is_rough: bool = False  # "3 days ago" drifts, so it neither identifies a review nor replaces a date
    helpful_yes: int | None = None
    helpful_all: int | None = None
    split: str | None = None  # train, validation or test
    url: str | None = None
    extra: dict[str, Any] | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """The inverse of serializing a review as JSON, which writes `date` and `time` as ISO 8601 strings."""
        review = cls(**fields)
        review.date = dt.date.fromisoformat(fields["date"]) if fields.get("date") else None
        review.time = dt.time.fromisoformat(fields["time"]) if fields.get("time") else None
        return review

    @property
    def author_key(self) -> str | None:
        """The value that identifies the author to an erasure: their id, or their name if they have none."""
        return self.author or self.author_name

    def get_validation_error(self) -> str | None:
        """Returns the reason for which the store would reject this review, or None if it is valid."""
        length = len(self.text) + len(self.title or "")
        if length > MAX_TEXT_LENGTH:
            return f"the text has {length:,} characters, and the limit is {MAX_TEXT_LENGTH:,}"
        if self.reply and len(self.reply) > MAX_TEXT_LENGTH:
            return f"the reply has {len(self.reply):,} characters, and the limit is {MAX_TEXT_LENGTH:,}"
        if self.label and len(self.label) > MAX_TEXT_LENGTH:
            return f"the label has {len(self.label):,} characters, and the limit is {MAX_TEXT_LENGTH:,}"
        if max(len(self.item), len(self.id or ""), len(self.author or "")) > MAX_ID_LENGTH:
            return f"an id is longer than {MAX_ID_LENGTH} characters"
        if self.rating is None:
            return None
        if self.rating_max is None:
            return f"the rating {self.rating:g} has no scale"
        if not 0 <= self.rating <= self.rating_max:
            return f"the rating {self.rating:g} is outside the scale of 0 to {self.rating_max:g}"
        return None
