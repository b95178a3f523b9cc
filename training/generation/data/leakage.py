"""Refuses to start from weights that were trained on the new run's test reviews."""

import hashlib
from collections.abc import Sequence

from training.errors import TrainingError
from training.exports import Review
from training.runs import INFO, PRETRAINING, Run, open_run

_MIN_DISTINCTIVE_TOKENS = 8  # different people write the same shorter texts
_MIN_DISTINCT_SHARE = 0.7


def check_test_leakage(parent: Run, run: Run, test: Sequence[Review]) -> None:
    """Also records in `run` what its parents were trained on, so that the check outlives them."""
    trained = _collect_fingerprints(parent)
    if count := sum(not trained.isdisjoint(_compute_fingerprints(review)) for review in test):
        raise TrainingError(
            f"start_from={parent.name} was trained on {count:,} of the {len(test):,} test reviews of "
            f"{run.info.export.name}, so the scores would be inflated. Start from a run on an export with the same "
            "split settings, or on another source."
        )
    run.write_json(PRETRAINING, sorted(trained))


def _collect_fingerprints(run: Run) -> set[str]:
    reviews = run.read_training_reviews()
    # Where most texts are stock sentences that many reviews share, an equal text is no evidence of the same review.
    is_formulaic = len({review.text for review in reviews}) < _MIN_DISTINCT_SHARE * len(reviews)
    fingerprints = {key for review in reviews for key in _compute_fingerprints(review, with_text=not is_formulaic)}
    if (run.path / PRETRAINING).is_file():
        return fingerprints | set(run.read_json(PRETRAINING))
    parent = run.info.started_from
    if parent and (parent / INFO).is_file() and open_run(parent).info.created < run.info.created:
        return fingerprints | _collect_fingerprints(open_run(parent))
    return fingerprints


def _compute_fingerprints(review: Review, *, with_text: bool = True) -> list[str]:
    """Of its id and of its text, since the same review has another id in another store or source."""
    keys = [review.review_id]
    if with_text and len(review.text.split()) >= _MIN_DISTINCTIVE_TOKENS:
        keys.append(review.text)
    return [hashlib.blake2b(key.encode(), digest_size=8).hexdigest() for key in keys]
