"""Decides which reviews an export keeps and in which split."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from cleaning.errors import CleaningError
from cleaning.pipeline import rows, splits
from cleaning.pipeline.reader import Corpus
from cleaning.pipeline.rows import IS_KEPT
from cleaning.recipe import ResolvedRecipe
from cleaning.steps.corpus_filters import CORPUS_STEPS, find_sparse_sources
from cleaning.text.steps import ResolvedStep
from db.sources import Source
from derlem_core.counts import format_count
from derlem_core.manifest import Manifest, StepCount

_HAS_AUTHOR = pl.col("author_id").is_not_null() | pl.col("has_author_name")
_CORPUS_STEP_COLUMNS = (
    *("row_index", "id", "item_id", "author_id", "text_digest", "token_count"),
    *("is_source_test", "is_item_minimum_exempt"),
)


def summarize_source(index: pl.DataFrame, source: Source) -> dict[str, Any]:
    """The fields of a `SourceRecord` that depend on the source's reviews."""
    summary = (
        index.lazy()
        .filter(pl.col("source") == source.name)
        .select(
            review_count=pl.len(),
            item_count=pl.col("item_id").n_unique(),
            has_authors=_HAS_AUTHOR.any(),
            has_own_split=pl.col("own_split").is_not_null().any(),
            rating_max=pl.col("rating_max").max(),
        )
        .collect()
        .row(0, named=True)
    )
    is_editorial = source.editorial
    if is_editorial is None:
        is_editorial = not summary["has_authors"] and summary["review_count"] < 2 * summary["item_count"]
    return {
        "reviews": summary["review_count"],
        "rating_max": source.rating_max or summary["rating_max"],
        "editorial": is_editorial,
        "own_split": summary["has_own_split"],
    }


def select_reviews(corpus: Corpus, manifest: Manifest) -> pl.DataFrame:
    """Returns the index with `split`, and with `step` and `reason` set for every dropped review."""
    split_settings = manifest.recipe["split"]
    if split_settings["by"] == "user" and not corpus.index.select(_HAS_AUTHOR.any()).item():
        raise CleaningError('split = "user" needs authors, but no review has an author id or name')
    uses_own_split = split_settings["by"] == "review"
    exempt_sources = [
        source.name for source in manifest.sources if source.editorial or (source.own_split and uses_own_split)
    ]
    index = corpus.index.with_columns(
        split=splits.assign_splits(split_settings),
        is_source_test=pl.col("own_split").eq_missing("test") & uses_own_split,
        is_item_minimum_exempt=pl.col("source").is_in(exempt_sources),
    )
    settings_by_step = {step["name"]: step["settings"] for step in manifest.recipe["steps"] if step["kind"] == "corpus"}
    for name, settings in settings_by_step.items():
        step = CORPUS_STEPS[name]
        arguments = dict(settings)
        if arguments.pop("waive_if_sparse", False):
            index = _waive_item_minimum(index, manifest, settings["min_item_reviews"])
        kept = index.filter(IS_KEPT).select(_CORPUS_STEP_COLUMNS).sort("id")
        if kept.is_empty():
            break
        if step.uses_rows:
            arguments["batches"] = _iter_kept_rows(replace(corpus, index=index), manifest)
        if step.uses_signatures:
            arguments["signatures"] = (shard["signature"] for shard in corpus.spill)
        if name == "k_core":  # it removes more of each item's reviews, and `min_item_reviews` must still hold
            arguments["min_item_reviews"] = settings_by_step.get("min_item_reviews", {}).get("min_item_reviews", 0)
        index = mark_dropped(index, name, step.find_dropped(kept, **arguments))
    return index


def _iter_kept_rows(corpus: Corpus, manifest: Manifest) -> Iterator[tuple[pl.Series, pl.DataFrame]]:
    for shard_range in rows.iter_shard_ranges(corpus):
        kept_rows = rows.read_kept_rows(corpus, shard_range, manifest.rating_max)
        yield kept_rows["row_index"], rows.select_text_columns(kept_rows, manifest)


def _waive_item_minimum(index: pl.DataFrame, manifest: Manifest, min_item_reviews: int) -> pl.DataFrame:
    """Exempts the sources that the minimum would nearly empty, and records that in `manifest`."""
    kept = index.lazy().filter(IS_KEPT).select("source", "item_id", "is_item_minimum_exempt").collect()
    sparse_names = find_sparse_sources(kept, min_item_reviews)
    for source in manifest.sources:
        source.item_minimum_waived = source.name in sparse_names
    return index.with_columns(pl.col("is_item_minimum_exempt") | pl.col("source").is_in(sparse_names))


def mark_dropped(index: pl.DataFrame, step_name: str, dropped: pl.DataFrame) -> pl.DataFrame:
    """Sets `step` and `reason` at each `row_index` of `dropped`, unless an earlier step has set them."""
    reasons = pl.repeat(None, index.height, dtype=pl.String, eager=True)
    reasons = reasons.scatter(dropped["row_index"], dropped["reason"])
    step = pl.when(reasons.is_not_null()).then(pl.lit(step_name, index.schema["step"]))
    return index.with_columns(step=pl.col("step").fill_null(step), reason=pl.col("reason").fill_null(reasons))


def count_by_split(index: pl.DataFrame) -> dict[str, int]:
    counts = dict(index["split"].filter(index["step"].is_null()).value_counts().iter_rows())
    return {name: counts.get(name, 0) for name in splits.SPLIT_NAMES}


def count_by_step(index: pl.DataFrame, recipe: ResolvedRecipe) -> list[StepCount]:
    """Raises at the first step that leaves no review."""
    dropped_counts = dict(index["step"].value_counts().iter_rows())
    step_counts = []
    input_count = index.height
    for step_index, step in enumerate(recipe["steps"]):
        output_count = input_count - dropped_counts.get(step["name"], 0)
        if not output_count:
            raise CleaningError(_describe_empty_export(index, step, input_count))
        changed_count = 0
        if step["kind"] in ("text", "custom"):
            changed_count = int((index["changed_by"] & (1 << step_index) != 0).sum())
        counts = {"step": step["name"], "in": input_count, "out": output_count, "changed": changed_count}
        step_counts.append(StepCount.model_validate(counts))
        input_count = output_count
    return step_counts


def _describe_empty_export(index: pl.DataFrame, step: ResolvedStep, input_count: int) -> str:
    name = step["name"]
    reason = index.filter(pl.col("step") == name)["reason"].mode().min()
    reviews = format_count(input_count, "review")
    message = f"the export would be empty: the step {name} dropped the last {reviews} ({reason!s})"
    scalar_settings = {key: value for key, value in step["settings"].items() if isinstance(value, int | float | str)}
    if not scalar_settings or step["kind"] == "custom":
        return message
    assignments = ", ".join(f"{key} = {value}" for key, value in scalar_settings.items())
    first_key = next(iter(scalar_settings))
    return f"{message}; the recipe has {assignments}, which --set {first_key}=... changes"
