"""Ranking metrics against held-out ratings: over the whole catalogue, and over each user's held-out items alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from derlem_core.counts import format_count
from training.arrays import Array
from training.bootstrap import compute_interval, format_score, resample_sums
from training.recommendation.corpus import ANONYMOUS_USER, Interactions

RANK_CUTOFF = 10
_MIN_HELD_OUT_ITEMS = 10  # for a user to count in the `held_out_` metrics
_MIN_INTERVAL_USERS = 10  # with fewer, a bootstrap interval is far too narrow
_MAX_BATCH_CELLS = 2_000_000  # users times items
_MAX_BATCH_USERS = 1024
_DISCOUNTS = 1 / np.log2(np.arange(RANK_CUTOFF) + 2)
_METRIC_LABELS = {"p5": "P@5", "mrr": "MRR", "ndcg10": "nDCG@10", "recall10": "Recall@10"}


class HeldOutRatings:
    def __init__(self, interactions: Interactions, shape: tuple[int, int]) -> None:
        interactions = interactions.select_rows((interactions.user != ANONYMOUS_USER) & interactions.has_rating)
        self.rated = interactions.to_matrix(1, shape)
        self.relevant = interactions.to_matrix(interactions.is_relevant, shape)
        self.users = np.unique(interactions.user)

    def iterate_batches(self, max_users: int | None = None) -> Iterator[tuple[Array, Array, Array]]:
        """Yields user indices, and the masks of their rated and their relevant items."""
        users = self.users[:: len(self.users) // max_users + 1] if max_users else self.users
        batch_size = min(_MAX_BATCH_CELLS // self.rated.shape[1] + 1, _MAX_BATCH_USERS)
        for start in range(0, len(users), batch_size):
            batch = users[start : start + batch_size]
            yield batch, self.rated[batch].toarray() > 0, self.relevant[batch].toarray() > 0


def sort_masked_items(scores: Array, mask: Array) -> list[Array]:
    """Returns, for each row, the columns in `mask` by descending score."""
    columns_by_row = map(np.flatnonzero, mask)
    return [
        columns[np.argsort(-row[columns], kind="stable")] for row, columns in zip(scores, columns_by_row, strict=True)
    ]


class RankingMetrics:
    """Accumulates means over users. The catalogue metrics count only users with a relevant item."""

    def __init__(self) -> None:
        self._values: dict[str, list[float]] = defaultdict(list)

    def add_top_items(self, top_items: Array, is_relevant: Array) -> None:
        """Adds a batch of users' rankings of the catalogue."""
        hits = np.take_along_axis(is_relevant, top_items, axis=1)
        relevant_counts = is_relevant.sum(axis=1)
        self._add_hits("", hits[relevant_counts > 0], relevant_counts[relevant_counts > 0])

    def add_batch(self, top_items: Array, held_out_rankings: list[Array], is_relevant: Array) -> None:
        """Adds a batch of users' rankings of the catalogue and of their held-out items."""
        self.add_top_items(top_items, is_relevant)
        for ranking, user_is_relevant in zip(held_out_rankings, is_relevant, strict=True):
            hits = user_is_relevant[ranking]
            if len(ranking) >= _MIN_HELD_OUT_ITEMS:
                self._add_hits("held_out_", hits[None, :RANK_CUTOFF], hits.sum(keepdims=True))
            hit_count = int(hits.sum())
            if 0 < hit_count < len(ranking):
                self._values["auc"].append(np.cumsum(hits)[~hits].mean() / hit_count)

    def _add_hits(self, prefix: str, hits: Array, relevant_counts: Array) -> None:
        ideal_dcg = np.cumsum(_DISCOUNTS)[relevant_counts.clip(1, RANK_CUTOFF) - 1]
        metrics = {
            "p5": hits[:, :5].sum(axis=1) / 5,
            "mrr": hits.any(axis=1) / (hits.argmax(axis=1) + 1),
            "ndcg10": hits @ _DISCOUNTS[: hits.shape[1]] / ideal_dcg,
            "recall10": hits.sum(axis=1) / relevant_counts.clip(min=1),
        }
        for name, values in metrics.items():
            self._values[prefix + name] += values.tolist()

    def compute_mean(self, name: str) -> float:
        """`auc` is how often a relevant held-out item is ranked above an irrelevant one."""
        return float(np.mean(self._values[name] or 0))

    def to_dict(self) -> dict[str, Any]:
        names = [prefix + name for prefix in ("", "held_out_") for name in _METRIC_LABELS]
        means = {name: round(self.compute_mean(name), 4) if self._values[name] else None for name in names}
        user_counts = {"users": len(self._values["p5"]), "held_out_users": len(self._values["held_out_p5"])}
        return means | self._compute_intervals("") | self._compute_intervals("held_out_") | user_counts

    def _compute_intervals(self, prefix: str) -> dict[str, list[float]]:
        """The 95% interval of each mean, by the bootstrap over users."""
        names = [prefix + name for name in _METRIC_LABELS]
        values = np.column_stack([self._values[name] for name in names])
        if len(values) < _MIN_INTERVAL_USERS:
            return {}
        samples = resample_sums(values) / len(values)
        return {f"{name}_interval": compute_interval(column) for name, column in zip(names, samples.T, strict=True)}


def _format_row(name: str, metrics: Mapping[str, Any], prefix: str) -> dict[str, str]:
    scores = {label: format_score(metrics, prefix + key, digits=3) for key, label in _METRIC_LABELS.items()}
    return {"Ranking": name.replace("_", " ")} | scores


def build_score_tables(metrics: Mapping[str, Any]) -> dict[str, list[dict[str, str]]]:
    systems = {metrics["config"]: metrics, **metrics["baselines"]}
    titles_by_prefix = {
        "": f"Over the whole catalogue, for {format_count(metrics['users'], 'user')}",
        "held_out_": f"Over each user's held-out items, for the {metrics['held_out_users']:,} with ten or more",
    }
    return {
        title: [_format_row(name, system_metrics, prefix) for name, system_metrics in systems.items()]
        for prefix, title in titles_by_prefix.items()
    }
