"""What can be scored with no model: training reviews, selected by the test review's attributes."""

import random
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import torch

from training.exports import Review
from training.generation.decoding.mbr import build_overlap_table, compute_gains, extract_text_features

_GroupKey = Callable[[Review], Hashable]
_MAX_CONSTANT_CANDIDATES = 1000


def _get_user(review: Review) -> Hashable:
    return review.user


def _get_item(review: Review) -> Hashable:
    return review.item and (review.source, review.item)


def _with_rating(get_key: _GroupKey) -> _GroupKey:
    return lambda review: get_key(review) and (get_key(review), review.rating)


def build_baselines(train: Sequence[Review], test: Sequence[Review], seed: int) -> dict[str, list[str]]:
    rng = random.Random(seed)

    def sample_texts(*group_keys: _GroupKey) -> list[str]:
        """From the first of a test review's groups that isn't empty, or else from all training reviews."""
        groupings: dict[_GroupKey, dict[Hashable, list[Review]]] = {
            get_key: defaultdict(list) for get_key in group_keys
        }
        for review in train:
            for get_key, groups in groupings.items():
                if key := get_key(review):
                    groups[key].append(review)
        pools = ([groups.get(get_key(review)) for get_key, groups in groupings.items()] for review in test)
        return [rng.choice(next(filter(None, review_pools), train)).text for review_pools in pools]

    item_keys = _with_rating(_get_item), _get_item
    return {
        "random_training_review": sample_texts(),
        "same_item_and_rating": sample_texts(*item_keys),
        "same_user_and_rating": sample_texts(_with_rating(_get_user), _get_user, *item_keys),
        "one_constant_review": [_select_constant(train)] * len(test),
    }


def _select_constant(train: Sequence[Review]) -> str:
    """The strongest constant that a person wrote: of the reviews nearest the mean length, the most typical."""
    mean_length = sum(len(review.text.split()) for review in train) / len(train)
    texts = sorted((review.text for review in train), key=lambda text: abs(len(text.split()) - mean_length))
    texts = texts[: min(_MAX_CONSTANT_CANDIDATES, len(texts) // 15 + 1)]
    lengths = torch.tensor([len(text.split()) for text in texts]).float()
    features = extract_text_features(texts, with_characters=False)
    groups = torch.zeros(len(texts), dtype=torch.long)
    gains = compute_gains(features, groups, build_overlap_table(features, groups))
    return texts[(gains / (lengths + lengths.mean())).argmax()]
