"""Computes the tables and charts of an export's report."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl

from cleaning.output.parquet import EXAMPLES_FILENAME, REJECTS_FILENAME, read_parquet
from cleaning.output.statistics import count_frequencies
from cleaning.pipeline.executors import WorkerPool
from derlem_core.charts import Points, render_column_chart, render_line_chart
from derlem_core.manifest import Manifest

_FREQUENCY_CUTOFFS = (1, 2, 3, 5, 10, 15, 20, 50, 100)
_ACTIVITY_BIN_EDGES = (1, 2, 3, 5, 10, 20, 50, 100, 1000)
_MAX_LENGTH_BINS = 40
_MAX_DISTINCT_RATINGS = 21


def analyze_export(export_directory: Path, manifest: Manifest, pool: WorkerPool) -> dict[str, Any]:
    """The variables of report.html.jinja that come from the export's tables."""
    frequencies = count_frequencies(export_directory, pool, is_tokenized=manifest.is_tokenized)
    split_names = [split for split, review_count in manifest.splits.items() if review_count]
    lengths = frequencies["length"].sort("value")
    ratings = _bin_ratings(frequencies["rating"])
    years = frequencies["year"].drop_nulls().sort("value")
    vocabulary = [_summarize_vocabulary(frequencies["token"], cutoff, split_names) for cutoff in _FREQUENCY_CUTOFFS]
    rejects = read_parquet(export_directory / REJECTS_FILENAME, "step", "reason")
    reasons = rejects.group_by("step", "reason").len("review_count")

    length_series = _build_length_histograms(lengths, split_names)
    unknown_series = {split: [(row["cutoff"], 100 * row[split]) for row in vocabulary] for split in split_names}
    rating_columns = [(f"{rating:g}", count) for rating, count in ratings.select("value", "all").rows()]
    year_columns = [(str(year), count) for year, count in years.select("value", "all").rows()]
    return {
        "nonempty_splits": split_names,
        "lengths": {split: _summarize_distribution(lengths["value"], lengths[split]) for split in split_names},
        "ratings": ratings.to_dicts(),
        "unrated_count": frequencies["rating"].filter(pl.col("value").is_null())["all"].sum(),
        "vocabulary": vocabulary,
        "activity": {kind: _summarize_activity(frequencies[kind]) for kind in ("user", "item")},
        "reasons": reasons.sort("review_count", "reason", descending=[True, False]).to_dicts(),
        "examples": read_parquet(export_directory / EXAMPLES_FILENAME).to_dicts(),
        "charts": {
            "lengths": render_line_chart(length_series, "tokens", "% of reviews", from_zero=True),
            "ratings": render_column_chart(rating_columns, "reviews"),
            "unknown": render_line_chart(unknown_series, "frequency cutoff", "% unknown", from_zero=True),
            "user": render_column_chart(_build_activity_histogram(frequencies["user"]), "users"),
            "item": render_column_chart(_build_activity_histogram(frequencies["item"]), "items"),
            "years": render_column_chart(year_columns, "reviews"),
        },
    }


def _summarize_distribution(values: pl.Series, counts: pl.Series) -> dict[str, float]:
    """`values` is ascending, and `counts` has the number of occurrences of each."""
    total_count = int(counts.sum())
    cumulative_counts = counts.cum_sum()

    def get_quantile(fraction: float) -> float:
        return float(values.filter(cumulative_counts >= max(1, fraction * total_count))[0])

    return {
        "count": total_count,
        "mean": float((values * counts).sum()) / total_count,
        "median": get_quantile(0.5),
        "p95": get_quantile(0.95),
        "max": get_quantile(1),
    }


def _summarize_vocabulary(tokens: pl.DataFrame, cutoff: int, split_names: Sequence[str]) -> dict[str, Any]:
    """The `size` of the vocabulary of tokens that occur `cutoff` times in train, and each split's unknown rate."""
    is_known = pl.col("train") >= cutoff
    unknown_rates = [
        pl.col(split).filter(~is_known).sum() / pl.col(split).sum().clip(lower_bound=1) for split in split_names
    ]
    return {"cutoff": cutoff} | tokens.select(*unknown_rates, size=is_known.sum()).row(0, named=True)


def _bin_ratings(frequencies: pl.DataFrame) -> pl.DataFrame:
    ratings = frequencies.drop_nulls("value")
    if ratings.height > _MAX_DISTINCT_RATINGS:  # a fine scale, such as 0 to 100
        ratings = ratings.group_by(pl.col("value").round_sig_figs(1)).sum()
    return ratings.sort("value")


def _summarize_activity(frequencies: pl.DataFrame) -> dict[str, Any] | None:
    """The distribution of reviews per user or item, or None if no review has one."""
    known = frequencies.drop_nulls("value")
    if known.is_empty():
        return None
    review_counts = known["all"].value_counts().sort("all")
    test_count = int(frequencies["test"].sum())
    seen_test_count = int(known.filter(pl.col("train") > 0)["test"].sum())
    return _summarize_distribution(review_counts["all"], review_counts["count"]) | {
        "unknown_count": int(frequencies["all"].sum()) - int(known["all"].sum()),
        "seen_in_train_share": seen_test_count / test_count if test_count else None,
    }


def _build_activity_histogram(frequencies: pl.DataFrame) -> list[tuple[str, int]]:
    review_counts = frequencies.drop_nulls("value")["all"]
    if review_counts.is_empty():
        return []
    histogram = []
    for low, next_low in pairwise(_ACTIVITY_BIN_EDGES):
        high = next_low - 1
        label = str(low) if low == high else f"{low}-{high}"
        histogram.append((label, int(review_counts.is_between(low, high).sum())))
    last_edge = _ACTIVITY_BIN_EDGES[-1]
    histogram.append((f"{last_edge}+", int((review_counts >= last_edge).sum())))
    return histogram


def _build_length_histograms(lengths: pl.DataFrame, split_names: Sequence[str]) -> dict[str, Points]:
    """For each split, the lower edge of each bin and its percentage of the reviews."""
    if not split_names:
        return {}
    # The longest 5% are omitted, since they would compress the rest of the x axis.
    max_length = int(_summarize_distribution(lengths["value"], lengths["all"])["p95"])
    bin_width = max_length // _MAX_LENGTH_BINS + 1
    bin_edge = pl.col("value") // bin_width * bin_width
    bins = lengths.filter(pl.col("value") <= max_length).group_by(bin_edge).sum().sort("value")
    histograms: dict[str, Points] = {}
    for split in split_names:
        percentages = 100 * bins[split] / lengths[split].sum()
        histograms[split] = list(zip(bins["value"], percentages, strict=True))
    return histograms
