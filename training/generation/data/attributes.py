"""Assigns ids to the users, items and ratings that a generator is conditioned on."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from training.catalogue import Item
from training.exports import Review
from training.polarity import NEGATIVE, POSITIVE, get_polarity, resolve_rating_max

USER, ITEM, RATING = range(3)  # the columns of encoded attributes
UNKNOWN = 0
_MAX_CATEGORIES = 2000
# Whole and half stars keep a vector each. Finer scales, such as 0 to 100, share this many steps.
_RATING_STEPS = 20
_MIN_POSITIVE_LEANING = 0.6  # of the highest rating


def _collect_items(reviews: Iterable[Review]) -> dict[tuple[str, str], Item]:
    return {
        (r.source, r.item): Item(r.source, r.item, r.item_title, r.categories or [])
        for r in reviews
        if r.item is not None
    }


@dataclass(frozen=True)
class Attributes:
    """Each list is numbered from 1. Number 0 stands for a missing value, and for any that training didn't see."""

    users: list[str]
    items: list[Item]
    ratings: list[float]
    untrained_items: list[Item]
    """Items with no training review. Their numbers follow the others', and no model has a vector for them."""
    categories: list[str]

    @classmethod
    def build(cls, train: Sequence[Review], held_out: Sequence[Review]) -> "Attributes":
        users = list(dict.fromkeys(review.user for review in train if review.user is not None))
        items = _collect_items(train)
        ratings = sorted({review.rating for review in train if review.rating is not None})
        if len(ratings) > _RATING_STEPS + 1:
            step = (ratings[-1] - ratings[0]) / _RATING_STEPS
            ratings = sorted({round(ratings[0] + round((r - ratings[0]) / step) * step, 4) for r in ratings})
        untrained = [item for key, item in _collect_items(held_out).items() if key not in items]
        categories = Counter(name for item in items.values() for name in item.categories).most_common(_MAX_CATEGORIES)
        return cls(users, list(items.values()), ratings, untrained, [name for name, _ in categories])

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Attributes":
        items, untrained = ([Item(*row) for row in value[key]] for key in ("items", "untrained_items"))
        return cls(value["users"], items, value["ratings"], untrained, value["categories"])

    @property
    def sizes(self) -> tuple[int, int, int]:
        return len(self.users) + 1, len(self.items) + 1, len(self.ratings) + 1

    def get_polarities(self, rating_max: float | None) -> list[int]:
        """The polarity of each rating, by its id."""
        rating_max = resolve_rating_max(rating_max, self.ratings)
        return [0, *(get_polarity(rating, rating_max) for rating in self.ratings)]

    def get_leanings(self, rating_max: float | None) -> list[int]:
        """As `get_polarities`, except that a neutral rating takes a side too."""
        min_positive = _MIN_POSITIVE_LEANING * resolve_rating_max(rating_max, self.ratings)
        return [0, *(POSITIVE if rating >= min_positive else NEGATIVE for rating in self.ratings)]

    @cached_property
    def _user_ids(self) -> dict[str | None, int]:
        return {user: number for number, user in enumerate(self.users, 1)}

    @cached_property
    def _item_ids(self) -> dict[tuple[str, str | None], int]:
        return {(item.source, item.id): number for number, item in enumerate(self.all_items, 1)}

    @property
    def all_items(self) -> list[Item]:
        return self.items + self.untrained_items

    @cached_property
    def _category_ids(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.categories, 1)}

    def get_category_ids(self, item: int) -> list[int]:
        if item == UNKNOWN:
            return []
        entry = self.items[item - 1] if item <= len(self.items) else self.untrained_items[item - 1 - len(self.items)]
        return [self._category_ids[name] for name in entry.categories if name in self._category_ids]

    def get_user_id(self, user: str | None) -> int:
        return self._user_ids.get(user, UNKNOWN)

    def get_item_id(self, source: str, item: str | None) -> int:
        return self._item_ids.get((source, item), UNKNOWN)

    def get_rating_id(self, rating: float | None) -> int:
        """The nearest rating that training saw."""
        if rating is None or not self.ratings:
            return UNKNOWN
        distances = [abs(level - rating) for level in self.ratings]
        return 1 + distances.index(min(distances))

    def encode(self, reviews: Iterable[Review]) -> Tensor:
        """A row of user, item and rating ids for each review."""
        return torch.tensor(
            [
                (
                    self.get_user_id(review.user),
                    self.get_item_id(review.source, review.item),
                    self.get_rating_id(review.rating),
                )
                for review in reviews
            ]
        )
