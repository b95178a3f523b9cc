"""A trained recommender, loaded from its run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from training.arrays import Array
from training.catalogue import Item, get_item, normalize_title
from training.errors import TrainingError
from training.recommendation.corpus import NO_DATE, Interactions
from training.recommendation.ranking.features import Histories
from training.recommendation.ranking.rankers import CANDIDATE_COUNT, compute_features, mask_unseen_items
from training.recommendation.ranking.similarity import ItemSimilarity
from training.recommendation.storage import load_model
from training.recommendation.text.descriptions import build_description
from training.recommendation.text.opinions import Opinions, Summary
from training.runs import QUOTES, Run

MAX_COUNT = min(100, CANDIDATE_COUNT)
MAX_QUERY_ITEMS = 1000
_MAX_LISTED_CATEGORIES = 25
_DISLIKED_RATING = 0.2  # as a share of rating_max


@dataclass(frozen=True)
class Recommendation:
    source: str
    item: str
    item_title: str | None
    categories: Sequence[str]
    description: str
    resembles: str | None
    """The id of the liked item that `description` names as similar."""


class Recommender:
    def __init__(self, run: Run, *, warm_up: bool = True) -> None:
        """`warm_up` builds the lazy matrices of `recommend` now, in about a second, so that its first call is fast."""
        self.run = run
        self._language = run.info.export.language
        self._model = load_model(run)
        self.users = self._model.user_indices
        self.items = self._model.items
        self._item_indices = {(item.source, item.id): index for index, item in enumerate(self.items)}
        self._opinions = Opinions(self.items, self._model.interactions, run.read_json_lines(QUOTES))
        self._similarity = ItemSimilarity(self._model.feature_builder)
        if warm_up:
            self.recommend(like=[f"{self.items[0].source}:{self.items[0].id}"])

    def recommend(
        self,
        user: str | None = None,
        *,
        like: Sequence[str] = (),
        dislike: Sequence[str] = (),
        category: str | None = None,
        count: int = 10,
    ) -> list[Recommendation]:
        """Returns items that the user hasn't reviewed, best first. `like` and `dislike` take ids or titles."""
        if not 1 <= count <= MAX_COUNT:
            raise TrainingError(f"The count must be from 1 to {MAX_COUNT}, not {count}.")
        if user is None and not like and not dislike:
            raise TrainingError("Give a user, or some items that they like or dislike.")
        history = self._build_history(user, like, dislike)
        is_eligible = mask_unseen_items(history.seen)
        if category:
            is_eligible &= self._mask_category(category)
        ranker = self._model.ranker
        features = compute_features(ranker.model, self._model.feature_builder, history)
        is_candidate = ranker.select_candidates(features, is_eligible)
        components = ranker.compute_components(features, is_candidate)
        [top_items], _ = ranker.rank_items(components, is_candidate, is_candidate, count)
        top_items = top_items[is_candidate[0, top_items]]  # there may be fewer than `count` candidates
        similar_items = self._similarity.find_most_similar(top_items, history.liked.indices)
        return list(map(self._build_recommendation, top_items.tolist(), similar_items))

    def list_summaries(self, item: str | None = None) -> list[Summary]:
        """Returns the pros and cons of the item with the id or title `item`, or of all items."""
        return self._opinions.list_summaries(item, self._language)

    def get_summary(self, item: str) -> Summary:
        return self.list_summaries(item)[0]

    def _get_item_index(self, query: str) -> int:
        item = get_item(self.items, query, self._language)
        return self._item_indices[item.source, item.id]

    def _build_history(self, user: str | None, like: Sequence[str], dislike: Sequence[str]) -> Histories:
        """Returns a single row: the stored interactions of `user`, followed by `like` and `dislike`."""
        if user is not None and user not in self.users:
            raise TrainingError(f"The run doesn't know the user {user!r}. For a new user, name items that they like.")
        item_count = len(like) + len(dislike)
        if item_count > MAX_QUERY_ITEMS:
            raise TrainingError(f"like and dislike take at most {MAX_QUERY_ITEMS} items in total, not {item_count}.")
        liked = list(map(self._get_item_index, like))
        disliked = list(map(self._get_item_index, dislike))
        if conflicts := set(liked) & set(disliked):
            item = self.items[conflicts.pop()]
            raise TrainingError(f"{item.title or item.id} is both liked and disliked.")
        rating_max = self._model.rating_max
        interactions = Interactions.from_columns(
            users=[0] * item_count,
            items=liked + disliked,
            ratings=[rating_max] * len(liked) + [_DISLIKED_RATING * rating_max] * len(disliked),
            months=[NO_DATE] * item_count,
            rating_max=rating_max,
        )
        if user is not None:
            stored = self._model.interactions.select_rows(self._model.interactions.user == self.users[user])
            interactions = stored._replace(user=np.zeros_like(stored.user)).concatenate(interactions)
        return self._model.feature_builder.build_histories(interactions, user_count=1)

    @cached_property
    def _items_by_category(self) -> dict[str, list[int]]:
        items_by_category = defaultdict(list)
        for index, item in enumerate(self.items):
            for name in item.categories:
                items_by_category[name].append(index)
        return items_by_category

    def _mask_category(self, category: str) -> Array:
        normalized_category = normalize_title(category)
        mask = np.zeros(len(self.items), bool)
        for name, indices in self._items_by_category.items():
            if normalize_title(name) == normalized_category:
                mask[indices] = True
        if not mask.any():
            names = sorted(self._items_by_category, key=lambda name: -len(self._items_by_category[name]))
            listed_names = ", ".join(names[:_MAX_LISTED_CATEGORIES])
            hint = f"The most common are {listed_names}." if names else "The items have no categories."
            raise TrainingError(f"No item is in the category {category!r}. {hint}")
        return mask

    def _build_recommendation(self, item_index: int, similar_index: int | None) -> Recommendation:
        item = self.items[item_index]
        similar_item: Item | None = None if similar_index is None else self.items[similar_index]
        quotes = [opinion.quote for opinion in self._opinions.get_opinions(item_index, is_positive=True)]
        description = build_description(
            item, self._model.introductions[item_index], quotes, similar_item, self._language
        )
        return Recommendation(
            item.source, item.id, item.title, item.categories, description, similar_item.id if similar_item else None
        )
