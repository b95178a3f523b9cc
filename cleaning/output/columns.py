"""The columns of an export's data files: their order, types and descriptions."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl


class Column(NamedTuple):
    dtype: pl.DataType | type[pl.DataType]
    description: str


_ID_COLUMNS = {
    "review_id": Column(pl.String, "A keyed pseudonym, the same in every export from one store and in their rebuilds."),
    "user": Column(pl.String, "A keyed pseudonym; null for an unknown user."),
    "source": Column(pl.String, "The source's name."),
    "item": Column(
        pl.String, "The source's id of the reviewed item, prefixed with the source's name if there are several."
    ),
}
TEXT_EXPORT_COLUMNS = _ID_COLUMNS | {
    "item_title": Column(pl.String, "The item's title."),
    "rating": Column(pl.Float64, "The rating on the dataset's scale; null if none was given."),
    "rating_max": Column(pl.Float64, "The maximum of that scale."),
    "text": Column(pl.String, "The review as the recipe cleaned it."),
    "original_text": Column(pl.String, "The review as written, without markup and personal data."),
    "title": Column(pl.String, "The review's headline, without markup and personal data."),
    "date": Column(pl.Date, "The date on which the review was written."),
    "helpful": Column(pl.List(pl.Int64), "The number of helpful votes, and the number of all votes."),
    "categories": Column(pl.List(pl.String), "The item's categories."),
    "time": Column(pl.Time, "The time of day at which the review was written, in the source's time zone."),
    "label": Column(pl.String, "The source's own word for the review's verdict."),
    "reply": Column(pl.String, "The reply of the item's owner, without markup and personal data."),
    "verified": Column(pl.Boolean, "Whether the source verified the purchase or the author."),
}
LINKS_EXPORT_COLUMNS = _ID_COLUMNS | {
    "url": Column(pl.String, "The URL of the review, or else of its item."),
    "identity": Column(pl.String, "An unkeyed hash of the review's identity on its source."),
    "sha256": Column(pl.String, "The SHA-256 of the rating, the title and the original text, joined by newlines."),
}
_EXTRA_COLUMN = Column(pl.String, "The source's field of this name, with contact details masked.")


def get_columns(*, links_only: bool, extra_names: Iterable[str] = ()) -> dict[str, Column]:
    """The columns that a new export has. `extra_names` is its recipe's `keep`."""
    return LINKS_EXPORT_COLUMNS if links_only else TEXT_EXPORT_COLUMNS | dict.fromkeys(extra_names, _EXTRA_COLUMN)
