"""An export as a recommender reads it: user-item interactions as arrays, and review texts as a stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from training.arrays import Array
from training.catalogue import Item
from training.errors import TrainingError
from training.exports import SPLITS, Export
from training.polarity import get_polarity_bounds, resolve_rating_max

TRAIN_SPLIT, VALIDATION_SPLIT, TEST_SPLIT = range(3)  # indices into `SPLITS`
ANONYMOUS_USER = -1
NO_DATE = -1
_MIN_RELEVANT_RATING = 0.8  # as a share of rating_max
_BATCH_SIZE = 8192
_INTERACTION_COLUMNS = ("review_id", "user", "source", "item", "item_title", "categories", "rating", "date")
Columns = list[list[Any]]


class Interactions(NamedTuple):
    """Parallel arrays with an element per review."""

    user: Array
    item: Array
    scaled_rating: Array
    """rating / rating_max, or NaN if the review has no rating."""
    polarity: Array
    month: Array

    @classmethod
    def from_columns(
        cls,
        users: Sequence[int],
        items: Sequence[int],
        ratings: Sequence[float | None],
        months: Sequence[int],
        rating_max: float,
    ) -> Self:
        values = np.array(ratings, dtype=float)
        max_negative, min_positive = get_polarity_bounds(rating_max)
        return cls(
            user=np.array(users, np.int32),
            item=np.array(items, np.int32),
            scaled_rating=(values / rating_max).astype(np.float32),
            polarity=(values >= min_positive).astype(np.int8) - (values <= max_negative),
            month=np.array(months, np.int32),
        )

    def select_rows(self, mask: Array) -> "Interactions":
        return Interactions(*(column[mask] for column in self))

    def concatenate(self, other: "Interactions") -> "Interactions":
        return Interactions(*map(np.concatenate, zip(self, other, strict=True)))

    @property
    def has_rating(self) -> Array:
        mask: Array = ~np.isnan(self.scaled_rating)
        return mask

    @property
    def is_relevant(self) -> Array:
        mask: Array = self.scaled_rating >= _MIN_RELEVANT_RATING - 1e-6
        return mask

    def to_matrix(self, values: Array | float, shape: tuple[int, int]) -> sparse.csr_array:
        """Returns `values` as a matrix of users by items. If a user reviewed an item several times, the last counts."""
        keys = self.user.astype(np.int64) * shape[1] + self.item
        _, reversed_rows = np.unique(keys[::-1], return_index=True)
        rows = len(keys) - 1 - reversed_rows
        values = np.broadcast_to(values, len(keys))
        rows = rows[(self.user[rows] != ANONYMOUS_USER) & (values[rows] != 0)]
        return sparse.csr_array((values[rows].astype(np.float32), (self.user[rows], self.item[rows])), shape=shape)


@dataclass
class Corpus:
    """The reviews that have an item, in the order train, validation, test."""

    export: Export
    users: list[str]
    items: list[Item]
    introductions: list[str | None]
    """Each item's stored description."""
    review_ids: list[str]
    split_indices: Array
    interactions: Interactions
    rating_max: float
    include_test_texts: bool

    @classmethod
    def from_export(cls, export: Export, *, include_test_texts: bool = False) -> Self:
        user_indices: dict[str, int] = {}
        item_indices: dict[tuple[str, str], int] = {}
        items: list[Item] = []
        rows = []
        for split_index in range(len(SPLITS)):
            for columns in _iterate_split_batches(export, split_index, _INTERACTION_COLUMNS):
                for review_id, user, source, item_id, title, categories, rating, date in zip(*columns, strict=True):
                    item_index = item_indices.setdefault((source, item_id), len(item_indices))
                    if item_index == len(items):
                        items.append(Item(source, item_id, title, categories or []))
                    user_index = ANONYMOUS_USER if user is None else user_indices.setdefault(user, len(user_indices))
                    month = date.year * 12 + date.month if date else NO_DATE
                    rows.append((rating, review_id, split_index, user_index, item_index, month))
        if all(rating is None for rating, *_ in rows):
            raise TrainingError(f"No review of {export.manifest.name} has a rating.")
        ratings, review_ids, split_indices, user_column, item_column, months = zip(*rows, strict=True)
        rating_max = resolve_rating_max(export.manifest.rating_max, ratings)
        return cls(
            export=export,
            users=list(user_indices),
            items=items,
            introductions=_read_introductions(export, items),
            review_ids=list(review_ids),
            split_indices=np.array(split_indices),
            interactions=Interactions.from_columns(user_column, item_column, ratings, months, rating_max),
            rating_max=rating_max,
            include_test_texts=include_test_texts,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a matrix of users by items."""
        return len(self.users), len(self.items)

    def get_user_name(self, user_index: int) -> str | None:
        return None if user_index == ANONYMOUS_USER else self.users[user_index]

    def select_split(self, split_index: int) -> Interactions:
        return self.interactions.select_rows(self.split_indices == split_index)

    def iterate_batches(self, *column_names: str) -> Iterator[tuple[slice, Columns]]:
        """Yields row ranges and their columns. The test split is read only with `include_test_texts`."""
        split_indices = [TRAIN_SPLIT, VALIDATION_SPLIT]
        if self.include_test_texts:
            split_indices.append(TEST_SPLIT)
        start = 0
        for split_index in split_indices:
            for columns in _iterate_split_batches(self.export, split_index, column_names):
                stop = start + len(columns[0])
                yield slice(start, stop), columns
                start = stop


def _iterate_split_batches(export: Export, split_index: int, column_names: Sequence[str]) -> Iterator[Columns]:
    """Skips the reviews that have no item. A column that the export lacks is all None."""
    import pyarrow.parquet as pq

    files, available_columns = export.list_split_files(SPLITS[split_index], may_be_empty=True)
    selected_columns = list({"item", *column_names} & available_columns)
    for file in files:
        for batch in pq.ParquetFile(file).iter_batches(_BATCH_SIZE, columns=selected_columns):
            batch = batch.filter(batch["item"].is_valid())
            yield [
                batch[name].to_pylist() if name in available_columns else [None] * len(batch) for name in column_names
            ]


def _read_introductions(export: Export, items: Sequence[Item]) -> list[str | None]:
    import pyarrow.parquet as pq

    path = export.path / "items.parquet"
    rows = pq.read_table(path, columns=["source", "item", "description"]).to_pylist() if path.is_file() else []
    descriptions = {(row["source"], row["item"]): row["description"] for row in rows}
    return [descriptions.get((item.source, item.id)) for item in items]
