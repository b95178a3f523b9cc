"""Joins the spilled shards with the index, users and items, into the rows of an export."""

from collections.abc import Iterator

import polars as pl

from cleaning.output.columns import TEXT_EXPORT_COLUMNS
from cleaning.pipeline.reader import Corpus
from cleaning.steps import extras
from derlem_core.manifest import Manifest

IS_KEPT = pl.col("step").is_null()
SHARDS_PER_FILE = 4


def iter_shard_ranges(corpus: Corpus) -> Iterator[range]:
    """The shards that go into each numbered data file."""
    shard_indices = range(len(corpus.spill))
    return (shard_indices[start : start + SHARDS_PER_FILE] for start in shard_indices[::SHARDS_PER_FILE])


def read_kept_rows(corpus: Corpus, shard_range: range, rating_max: float | None) -> pl.DataFrame:
    """The kept reviews of `shard_range` with their users and items, and ratings rescaled to `rating_max`."""
    rows = pl.concat([corpus.spill[shard_index].drop("signature", strict=False) for shard_index in shard_range])
    first_row_index = corpus.shard_offsets[shard_range[0]]
    index = corpus.index.slice(first_row_index, rows.height)
    export_max = pl.lit(rating_max, pl.Float64)
    review_max = pl.col("rating_max")
    rescaled_rating = (pl.col("rating") * export_max / review_max).round(6)
    rating = pl.when(review_max != export_max).then(rescaled_rating).otherwise("rating")
    votes = pl.when(pl.col("helpful_yes").is_not_null()).then(pl.concat_list("helpful_yes", "helpful_all"))
    return (
        rows.hstack(index.select("row_index", "review_id", "author_id", "split", "step"))
        .filter(IS_KEPT)
        .join(corpus.users.drop("split_hash"), on="author_id", how="left", maintain_order="left")
        .join(corpus.items.drop("source", "description"), on="item_id", how="left", maintain_order="left")
        .with_columns(pl.col("source").cast(pl.String), rating=rating, rating_max=export_max, helpful=votes)
    )


def select_text_columns(rows: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """The columns of a data file with texts, from the result of `read_kept_rows`."""
    internal_names = extras.get_internal_names(manifest.extra_names)
    return rows.select(*TEXT_EXPORT_COLUMNS, *(pl.col(column).alias(name) for name, column in internal_names.items()))
