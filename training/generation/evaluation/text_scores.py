"""Scores a run's generated test reviews beside the baselines. It needs no model, so a worker process can do it."""

from collections.abc import Mapping, Sequence
from typing import Any

from training.exports import Review
from training.generation.data.copy_detection import CopyDetector
from training.generation.evaluation.baselines import build_baselines
from training.generation.evaluation.metrics import Statistics, compute_statistics, summarize_statistics

SHUFFLED_VIEW = "shuffled_attributes"


def score_views(
    train: Sequence[Review],
    test: Sequence[Review],
    texts: Sequence[str],
    groups: Mapping[str, Sequence[int]],
    permutation: Sequence[int],
    seed: int,
) -> dict[str, Any]:
    """The scores of all texts, with `views` for each group of rows and for shuffled attributes, and `baselines`."""
    references = [review.text for review in test]
    copy_detector = CopyDetector([review.text for review in train])

    def summarize(statistics: Statistics) -> dict[str, Any]:
        return summarize_statistics(statistics) | {"copies": copy_detector.compute_copy_percentage(statistics.texts)}

    statistics = compute_statistics(texts, references)
    views = {name: summarize(statistics.select(rows)) for name, rows in groups.items()}
    # A text depends on the attributes alone, so another review's text is one generated for shuffled attributes.
    views[SHUFFLED_VIEW] = summarize(compute_statistics([texts[row] for row in permutation], references))
    baselines = build_baselines(train, test, seed)
    return summarize(statistics) | {
        "views": views,
        "baselines": {name: summarize(compute_statistics(sampled, references)) for name, sampled in baselines.items()},
    }
