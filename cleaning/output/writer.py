"""The second pass of an export: writes its Parquet files from the spilled shards."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from cleaning.errors import CleaningError
from cleaning.output import examples, parquet
from cleaning.output.columns import LINKS_EXPORT_COLUMNS
from cleaning.output.parquet import write_parquet
from cleaning.pipeline.executors import WorkerPool
from cleaning.pipeline.reader import Corpus
from cleaning.pipeline.rows import IS_KEPT, SHARDS_PER_FILE, iter_shard_ranges, read_kept_rows, select_text_columns
from cleaning.pipeline.splits import SPLIT_NAMES
from derlem_core.counts import format_count, select_form
from derlem_core.manifest import DATA_DIRECTORY, Manifest

# No excerpt of an excluded or unpublished review may appear in the export, and an oversized one has no text.
_STEPS_WITHOUT_EXAMPLES = ("exclude", "size", "links")


def write_tables(export_directory: Path, corpus: Corpus, manifest: Manifest, pool: WorkerPool) -> None:
    _write_data_files(export_directory, corpus, manifest, pool)
    table_writers = [_write_rejects, _write_trace]
    if not manifest.links_only:
        table_writers += [_write_items, _write_examples]
    list(pool.map(lambda write_table: write_table(export_directory, corpus), table_writers))
    if corpus.id_map is not None:
        write_parquet(corpus.id_map, export_directory / parquet.ID_MAP_FILENAME)


def add_link_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the `url`, `identity` and `sha256` of a links-only export. The hashes are the same in every store."""
    rating = pl.col("rating").cast(pl.String)
    content = pl.concat_str(rating.fill_null(""), pl.col("title").fill_null(""), "original_text", separator="\n")
    contents = rows.select(content.cast(pl.Binary)).to_series().to_list()
    return rows.with_columns(
        url=pl.coalesce(pl.col("url").replace("", None), pl.col("item_url").replace("", None)),
        identity=pl.Series([f"{identity:016x}" for identity in rows["identity"].to_list()], dtype=pl.String),
        sha256=pl.Series([hashlib.sha256(data).hexdigest() for data in contents], dtype=pl.String),
    )


def _write_data_files(export_directory: Path, corpus: Corpus, manifest: Manifest, pool: WorkerPool) -> None:
    data_directory = export_directory / DATA_DIRECTORY
    data_directory.mkdir()

    def write_shard_range(shard_range: range) -> int:
        """Returns the number of links that lack a URL."""
        rows = read_kept_rows(corpus, shard_range, manifest.rating_max)
        splits = rows["split"]
        if manifest.links_only:
            rows = add_link_columns(rows).select(*LINKS_EXPORT_COLUMNS)
        else:
            rows = select_text_columns(rows, manifest)
        file_number = shard_range[0] // SHARDS_PER_FILE
        for split in SPLIT_NAMES:
            split_rows = rows.filter(splits == split)
            if split_rows.height:
                write_parquet(split_rows, data_directory / f"{split}-{file_number:05}.parquet")
        return rows["url"].null_count() if manifest.links_only else 0

    missing_url_count = sum(pool.map(write_shard_range, iter_shard_ranges(corpus)))
    if missing_url_count:
        raise CleaningError(
            f"--links-only needs a URL for each review or its item, but {missing_url_count:,} of "
            f"{format_count(manifest.review_count, 'review')} {select_form(missing_url_count, 'has', 'have')} none; "
            "crawl them, or import them with a url column"
        )


def _write_rejects(export_directory: Path, corpus: Corpus) -> None:
    rejects = corpus.index.lazy().filter(~IS_KEPT).select("review_id", "source", "step", "reason").cast(pl.String)
    write_parquet(rejects.collect(), export_directory / parquet.REJECTS_FILENAME)


def _write_trace(export_directory: Path, corpus: Corpus) -> None:
    trace = corpus.index.lazy().filter(IS_KEPT).select("review_id", "version", "changed_by")
    write_parquet(trace.collect(), export_directory / parquet.TRACE_FILENAME)


def _write_items(export_directory: Path, corpus: Corpus) -> None:
    kept_item_ids = corpus.index.select(pl.col("item_id").filter(IS_KEPT).unique()).to_series()
    items = corpus.items.filter(pl.col("item_id").is_in(kept_item_ids.implode())).rename({"item_title": "title"})
    items = items.select("item", pl.col("source").cast(pl.String), "title", "categories", "description")
    write_parquet(items.sort("source", "item"), export_directory / parquet.ITEMS_FILENAME)


def _write_examples(export_directory: Path, corpus: Corpus) -> None:
    rows = examples.select_first_examples([*corpus.examples, *_iter_drop_examples(corpus)])
    # The `user` column lets an erasure find an excerpt even after its source was removed from the store.
    is_quoted = pl.col("review_id").is_in(rows["review_id"].implode())
    authors = corpus.index.select("review_id", "author_id").filter(is_quoted)
    users = authors.join(corpus.users, on="author_id").select("review_id", "user")
    rows = rows.join(users, on="review_id", how="left", maintain_order="left")
    write_parquet(rows, export_directory / parquet.EXAMPLES_FILENAME)


def _iter_drop_examples(corpus: Corpus) -> Iterator[examples.Example]:
    dropped = corpus.index.select("row_index", pl.col("step").cast(pl.String)).drop_nulls()
    dropped = dropped.filter(~pl.col("step").is_in(_STEPS_WITHOUT_EXAMPLES))
    dropped = dropped.filter(pl.int_range(pl.len()).over("step") < examples.EXAMPLES_PER_STEP)
    shard_indices = pl.Series(corpus.shard_offsets).search_sorted(dropped["row_index"], side="right") - 1
    dropped = dropped.with_columns(shard_index=shard_indices)
    for (shard_index,), group in dropped.group_by("shard_index", maintain_order=True):
        shard = corpus.spill[shard_index]
        for row_index, step_name in group.select("row_index", "step").iter_rows():
            offset = row_index - corpus.shard_offsets[shard_index]
            review_id = corpus.index["review_id"][row_index]
            yield examples.build_drop_example(step_name, review_id, shard["original_text"][offset])
