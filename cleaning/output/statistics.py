"""Computes the frequency tables of the report, one data file at a time."""

from pathlib import Path

import polars as pl

from cleaning.output.parquet import list_data_files, read_parquet
from cleaning.pipeline.executors import WorkerPool
from cleaning.pipeline.shard import count_tokens
from cleaning.pipeline.splits import SPLIT_NAMES

_VALUE_DTYPES = {
    "token": pl.String,
    "length": pl.UInt32,
    "rating": pl.Float64,
    "year": pl.Int32,
    "user": pl.String,
    "item": pl.String,
}
_MIN_MERGE_ROWS = 1_000_000


def count_frequencies(export_directory: Path, pool: WorkerPool, *, is_tokenized: bool) -> dict[str, pl.DataFrame]:
    """One table per key of `_VALUE_DTYPES`, with each `value` and its count in each split and in `all`."""

    def count_file(data_file: tuple[str, Path]) -> dict[str, pl.DataFrame]:
        split, path = data_file
        values_by_kind = _read_values(path, is_tokenized=is_tokenized)
        return {kind: _count_values(values, split) for kind, values in values_by_kind.items()}

    count_schema = dict.fromkeys(SPLIT_NAMES, pl.Int64)
    partial_tables = {
        kind: [pl.DataFrame(schema={"value": dtype} | count_schema)] for kind, dtype in _VALUE_DTYPES.items()
    }
    for file_tables in pool.map(count_file, list_data_files(export_directory)):
        for kind, tables in partial_tables.items():
            merged, *unmerged = tables
            tables.append(file_tables[kind])
            # Merging once the new rows outnumber the merged ones keeps both time and memory linear.
            if sum(map(len, unmerged)) > max(len(merged), _MIN_MERGE_ROWS):
                tables[:] = [_merge_tables(tables)]
    total = pl.sum_horizontal(SPLIT_NAMES)
    return {kind: _merge_tables(tables).with_columns(all=total) for kind, tables in partial_tables.items()}


def _read_values(path: Path, *, is_tokenized: bool) -> dict[str, pl.Series]:
    rows = read_parquet(path, "text", "rating", "date", "user", "item")
    texts = rows["text"].filter(rows["text"] != "")  # `split` would return one token for an empty text
    tokens = texts.str.split(" ") if is_tokenized else texts.str.extract_all(r"\S+")
    return {
        "token": tokens.explode(),
        "length": count_tokens(rows["text"], is_tokenized=is_tokenized),
        "rating": rows["rating"],
        "year": rows["date"].dt.year(),
        "user": rows["user"],
        "item": rows["item"],
    }


def _count_values(values: pl.Series, split: str) -> pl.DataFrame:
    counts = values.rename("value").value_counts()
    # Copy the strings: a long one is a view into its column's buffer, and would keep the whole buffer in memory.
    counts = counts.with_columns(pl.col(pl.String) + "")
    split_counts = {name: pl.col("count").cast(pl.Int64) * (name == split) for name in SPLIT_NAMES}
    return counts.select("value", **split_counts)


def _merge_tables(tables: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tables).group_by("value").sum()
