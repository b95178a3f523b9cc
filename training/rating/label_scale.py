"""Maps a source's labels, such as `Olumlu`, to ratings, so that a model can train on reviews that have no stars."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from derlem_core.toml_files import read_toml
from training.errors import TrainingError
from training.polarity import NEGATIVE, POSITIVE, get_polarity
from turkish.letters import fold_text

LABEL_RATING_MAX = 5
_VALUES_PATH = Path(__file__).with_name("label_values.toml")
# 0, 1 and 2 are absent: datasets use both 1 and 2 for neutral.
_NUMERIC_SCALES = ({"0": 2, "1": 4}, {"-1": 2, "0": 3, "1": 4})
_MAX_LISTED_LABELS = 8


@dataclass(frozen=True)
class LabelScale:
    ratings: Mapping[str, float]
    """By label, in the spelling that is most common in the train split."""

    @classmethod
    def build(cls, labels: Iterable[str], order: str = "") -> Self:
        """`order` lists the labels from the worst to the best, separated by commas. Labels that it omits are unused."""
        spellings: dict[str, str] = {}
        for label, _ in Counter(labels).most_common():
            spellings.setdefault(_normalize_label(label), label)
        ratings = _parse_order(order, spellings) if order else _look_up_ratings(spellings)
        return cls({label: ratings[key] for key, label in spellings.items() if key in ratings})

    def get_ratings(self, labels: Iterable[str | None]) -> list[float | None]:
        ratings = {_normalize_label(label): rating for label, rating in self.ratings.items()}
        return [ratings.get(_normalize_label(label or "")) for label in labels]

    def get_nearest_label(self, rating: float, *, is_positive: bool) -> str:
        """The label whose rating is nearest to `rating`, except those that contradict the predicted polarity."""
        opposite = NEGATIVE if is_positive else POSITIVE
        labels = [label for label, value in self.ratings.items() if get_polarity(value, LABEL_RATING_MAX) != opposite]
        return min(labels, key=lambda label: abs(self.ratings[label] - rating))


def _normalize_label(label: str) -> str:
    label = fold_text(label).strip().removesuffix(".0")
    return label if label.lstrip("-").isdigit() else " ".join(label.replace("_", " ").replace("-", " ").split())


def _look_up_ratings(spellings: Mapping[str, str]) -> Mapping[str, float]:
    word_scale = {
        _normalize_label(word): int(rating) for rating, words in read_toml(_VALUES_PATH).items() for word in words
    }
    for scale in (word_scale, *_NUMERIC_SCALES):
        if spellings.keys() <= scale.keys():
            return scale
    raise TrainingError(
        f"The order of the labels {_format_labels(spellings)} is unknown. "
        "List them from the worst to the best: --set labels=WORST,MIDDLE,BEST."
    )


def _parse_order(order: str, spellings: Mapping[str, str]) -> dict[str, float]:
    keys = [_normalize_label(label) for label in order.split(",")]
    if len(keys) < 2 or len(set(keys)) < len(keys) or not set(keys) <= spellings.keys():
        raise TrainingError(f"labels={order!r} must list two or more of {_format_labels(spellings)}, each once.")
    # The lower half is negative and the upper half positive. Only the middle one of an odd number is neutral.
    half_count = len(keys) // 2
    positive_ratings = [4 + index / max(half_count - 1, 1) for index in range(half_count)]
    negative_ratings = [6 - rating for rating in reversed(positive_ratings)]
    ratings = negative_ratings + [3.0] * (len(keys) % 2) + positive_ratings
    return dict(zip(keys, ratings, strict=True))


def _format_labels(spellings: Mapping[str, str]) -> str:
    listed = ", ".join(map(repr, list(spellings.values())[:_MAX_LISTED_LABELS]))
    return listed + (", …" if len(spellings) > _MAX_LISTED_LABELS else "")
