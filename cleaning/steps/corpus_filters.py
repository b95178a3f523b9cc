"""Steps that compare reviews with each other. All but `filter` read only an index of a few numbers per review."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from cleaning.steps import row_filter

# Different people write the same short text, such as `çok güzel`, independently.
MIN_DISTINCTIVE_TOKENS = 8
DEFAULT_SIMILARITY = 0.8
# The default `min_item_reviews` is waived for a source of which it would keep less than this.
_MIN_KEPT_SHARE = 0.1


@dataclass(frozen=True)
class CorpusStep:
    """`find_dropped` takes the index of the remaining reviews, in storage order, and returns the `row_index` and
    `reason` of those to drop. Increment `version` with any change to which those are.
    """

    version: int
    description: str
    find_dropped: Callable[..., pl.DataFrame]
    settings: tuple[str, ...] = ()
    required_steps: tuple[str, ...] = ()
    uses_signatures: bool = False
    uses_rows: bool = False


def _select_with_reason(index: pl.DataFrame, condition: pl.Expr, reason: str) -> pl.DataFrame:
    return index.filter(condition).select("row_index", reason=pl.lit(reason))


def _group_comparable(index: pl.DataFrame) -> pl.DataFrame:
    """The reviews that can be duplicates, each with the `group` within which it is compared.

    Long texts are all in group 0. Short ones have a group for each known author and item.
    """
    is_short = pl.col("token_count") < MIN_DISTINCTIVE_TOKENS
    comparable = index.filter(~is_short | pl.col("author_id").is_not_null())
    short_group = pl.col("row_index").min().over("author_id", "item_id") + 1
    return comparable.with_columns(group=pl.when(is_short).then(short_group).otherwise(0).cast(pl.UInt32))


def _find_duplicates(index: pl.DataFrame) -> pl.DataFrame:
    # The digest is 128 random bits, so XOR with the group keeps the groups apart.
    index = _group_comparable(index).with_columns(key=pl.col("text_digest") ^ pl.col("group").cast(pl.UInt128))
    # A published test set must stay complete for scores to be comparable, so its duplicates are dropped instead.
    test_keys = index.filter("is_source_test")["key"].implode()
    candidates = index.filter(~pl.col("is_source_test"))
    is_in_test = pl.col("key").is_in(test_keys)
    is_repeated = ~is_in_test & ~pl.col("key").is_first_distinct()
    return pl.concat(
        [
            _select_with_reason(candidates, is_in_test, "same text as a review of the source's own test split"),
            _select_with_reason(candidates, is_repeated, "same text as an earlier review"),
        ]
    )


def _find_near_duplicates(index: pl.DataFrame, near_duplicates: float, signatures: Iterable[pl.Series]) -> pl.DataFrame:
    from cleaning.steps import minhash  # numpy takes 0.1 s to import

    test_rows_first = _group_comparable(index).sort("is_source_test", descending=True, maintain_order=True)
    duplicate_indices = minhash.find_near_duplicates(test_rows_first, near_duplicates, signatures)
    is_dropped = pl.col("row_index").is_in(duplicate_indices.implode()) & ~pl.col("is_source_test")
    return _select_with_reason(index, is_dropped, "nearly the same text as another")


def find_sparse_sources(index: pl.DataFrame, min_item_reviews: int) -> list[str]:
    """The sources that `min_item_reviews` would nearly empty."""
    item_sizes = index.filter(~pl.col("is_item_minimum_exempt")).group_by("source", "item_id").len("size")
    kept_share = pl.col("size").filter(pl.col("size") >= min_item_reviews).sum() / pl.col("size").sum()
    shares = item_sizes.group_by("source").agg(kept_share=kept_share)
    return shares.filter(pl.col("kept_share") < _MIN_KEPT_SHARE)["source"].to_list()


def _find_reviews_of_rare_items(index: pl.DataFrame, min_item_reviews: int) -> pl.DataFrame:
    is_rare = (pl.len().over("item_id") < min_item_reviews) & ~pl.col("is_item_minimum_exempt")
    return _select_with_reason(index, is_rare, f"its item has fewer than {min_item_reviews} reviews")


def _find_reviews_outside_k_core(index: pl.DataFrame, k_core: int, min_item_reviews: int = 0) -> pl.DataFrame:
    item_minimum = pl.when("is_item_minimum_exempt").then(k_core).otherwise(max(k_core, min_item_reviews))
    is_below_minimum = (pl.len().over("author_id") < k_core) | (pl.len().over("item_id") < item_minimum)
    reason = f"outside the {k_core}-core of users and items"
    dropped = [_select_with_reason(index, pl.col("author_id").is_null(), "no known user")]
    core = index.drop_nulls("author_id").select("row_index", "author_id", "item_id", "is_item_minimum_exempt")
    while True:
        core = core.with_columns(is_dropped=is_below_minimum)
        if not core["is_dropped"].any():
            return pl.concat(dropped)
        dropped.append(_select_with_reason(core, pl.col("is_dropped"), reason))
        core = core.filter(~pl.col("is_dropped"))


CORPUS_STEPS = {
    "filter": CorpusStep(
        1, "keeps the reviews that meet a condition", row_filter.find_dropped, settings=("filter",), uses_rows=True
    ),
    "duplicates": CorpusStep(2, "keeps the first stored of identical texts", _find_duplicates),
    "near_duplicates": CorpusStep(
        2,
        "keeps the first stored of nearly identical texts",
        _find_near_duplicates,
        settings=("near_duplicates",),
        uses_signatures=True,
    ),
    "min_item_reviews": CorpusStep(
        1, "drops items with few reviews", _find_reviews_of_rare_items, settings=("min_item_reviews",)
    ),
    "k_core": CorpusStep(
        1, "keeps users and items that have k reviews each", _find_reviews_outside_k_core, settings=("k_core",)
    ),
}
