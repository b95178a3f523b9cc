"""Cleans one shard. This is all that runs on a worker: a pure function with no access to the database or its key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import polars as pl

from cleaning.output import examples
from cleaning.steps import custom, extras, item_masking
from cleaning.steps.filters import FILTERS
from cleaning.text.stated_ratings import find_stated_ratings
from cleaning.text.steps import TEXT_STEPS, ResolvedStep, clean_original_texts, get_last_masking_step, run_text_steps

TEXT_COLUMNS = ("title", "text", "label", "reply")


@dataclass(frozen=True)
class CleanedShard:
    """`rows` has one row per input row. Bit n of its `changed_by` is set if step n changed the text."""

    rows: pl.DataFrame
    examples: list[examples.Example]
    extra_names: set[str]
    """The names of the shard's extra fields, if the recipe keeps any."""


def clean_shard(
    shard: pl.DataFrame,
    steps: Sequence[ResolvedStep],
    language: str,
    extra_names: Sequence[str],
    custom_functions: Mapping[str, custom.CustomFunction],
) -> CleanedShard:
    """`shard` has `review_id`, `date`, the `TEXT_COLUMNS` and, if there are `extra_names`, `extra`."""
    raw_texts = shard["text"].fill_null("")
    outputs = dict(run_text_steps(raw_texts, steps, language))
    is_tokenized = "tokens" in outputs
    texts = next(reversed(outputs.values()))
    if not is_tokenized:
        texts = texts.str.strip_chars()
    mask_texts = partial(clean_original_texts, steps=steps, language=language)
    rows = shard.with_columns(
        is_oversized=pl.col("text").is_null(),  # the snapshot returns null for a text over its size limit
        text=texts,
        original_text=outputs[get_last_masking_step(steps)].str.strip_chars(),
        title=mask_texts(shard["title"]).replace("", None),
        reply=mask_texts(shard["reply"]).replace("", None),
        label=item_masking.mask_values(shard["label"], mask_texts),
        token_count=count_tokens(texts, is_tokenized=is_tokenized),
        is_reprocessed=_is_reprocessed(steps),
        step=pl.lit(None, pl.String),
        reason=pl.lit(None, pl.String),
    )
    for step in steps:
        if step["kind"] == "filter":
            rows = _apply_filter(rows, step, language)
        elif step["kind"] == "custom":
            input_texts = rows["text"]
            rows = _apply_custom_step(rows, custom_functions[step["name"]], is_tokenized=is_tokenized)
            outputs[step["name"]] = rows["text"].zip_with(rows["text"] != input_texts, next(reversed(outputs.values())))

    changed = _find_changes(raw_texts, outputs)
    rows = rows.with_columns(
        changed_by=_pack_changes(changed, steps),
        states_rating=find_stated_ratings(rows["original_text"], rows["title"]),
    )
    if any(step["name"] == "near_duplicates" for step in steps):
        from cleaning.steps import minhash

        rows = rows.with_columns(signature=minhash.compute_signatures(rows["text"]))
    stored_extra_names: set[str] = set()
    if extra_names:
        extra_columns, stored_extra_names = extras.extract_extras(shard["extra"], extra_names, mask_texts)
        rows = rows.drop("extra").with_columns(**extra_columns)

    is_kept = rows["step"].is_null()
    change_examples = examples.collect_change_examples(rows["review_id"], raw_texts, outputs, changed, is_kept)
    return CleanedShard(rows.drop("review_id", "date", "is_oversized"), change_examples, stored_extra_names)


def count_tokens(texts: pl.Series, *, is_tokenized: bool) -> pl.Series:
    if not is_tokenized:
        return texts.str.count_matches(r"\S+")
    return texts.str.count_matches(" ", literal=True) + (texts != "").cast(pl.UInt32)


def _find_changes(raw_texts: pl.Series, outputs: Mapping[str, pl.Series]) -> pl.DataFrame:
    """One Boolean column per text step: whether its output differs from its input."""
    transitions = pairwise([raw_texts, *outputs.values()])
    return pl.DataFrame({name: before != after for name, (before, after) in zip(outputs, transitions, strict=True)})


def _pack_changes(changed: pl.DataFrame, steps: Sequence[ResolvedStep]) -> pl.Series:
    bits = [
        changed[step["name"]].cast(pl.UInt32) * (1 << bit) for bit, step in enumerate(steps) if step["name"] in changed
    ]
    return pl.DataFrame(bits).sum_horizontal()


def _is_reprocessed(steps: Sequence[ResolvedStep]) -> pl.Expr:
    """In a rebuild, whether the `published_version` of some step may have cleaned the raw review differently."""
    patterns = [TEXT_STEPS[step["name"]].changed_inputs for step in steps if "published_version" in step]
    matches = [pl.col("title", "text").str.contains(pattern) for pattern in patterns if pattern]
    return pl.any_horizontal(pl.lit(False), *matches).fill_null(False)


def _apply_custom_step(rows: pl.DataFrame, function: custom.CustomFunction, *, is_tokenized: bool) -> pl.DataFrame:
    """Passes the function the texts that no earlier step has dropped."""
    row_indices = rows["step"].is_null().arg_true()
    results = function.apply(rows["text"].gather(row_indices))
    if is_tokenized:  # `count_tokens` and the readers of `text` expect single spaces
        results = results.str.replace_all(r"\s{2,}|[^\S ]", " ")
    outputs = rows["text"].clone().scatter(row_indices, results.str.strip_chars())
    texts = outputs.fill_null(rows["text"])
    return rows.with_columns(
        text=texts,
        token_count=count_tokens(texts, is_tokenized=is_tokenized),
        step=pl.when(outputs.is_null()).then(pl.lit(function.step_name)).otherwise("step"),
        reason=pl.when(outputs.is_null()).then(pl.lit(custom.DROP_REASON)).otherwise("reason"),
    )


def _apply_filter(rows: pl.DataFrame, step: ResolvedStep, language: str) -> pl.DataFrame:
    """Sets `step` and `reason` where the filter drops a review that no earlier filter has dropped."""
    definition = FILTERS[step["name"]]
    language_argument = {"language": language} if definition.takes_language else {}
    reason = definition.get_drop_reason(**step["settings"], **language_argument)
    rows = rows.with_columns(reason=pl.col("reason").fill_null(reason))
    step_name = pl.when(pl.col("reason").is_not_null()).then(pl.lit(step["name"]))
    return rows.with_columns(step=pl.col("step").fill_null(step_name))
