"""An export's Parquet files: their names, and reading and writing them."""

import re
from pathlib import Path

import polars as pl

from cleaning.output.columns import get_columns
from cleaning.pipeline.splits import SPLIT_NAMES
from derlem_core.manifest import DATA_DIRECTORY, Manifest

ITEMS_FILENAME = "items.parquet"
REJECTS_FILENAME = "rejects.parquet"
TRACE_FILENAME = "trace.parquet"
EXAMPLES_FILENAME = "examples.parquet"
ID_MAP_FILENAME = "id_map.parquet"

_DATA_FILE_NAME = re.compile(rf"{DATA_DIRECTORY}/({'|'.join(SPLIT_NAMES)})-[^/]*\.parquet")


def is_data_file_name(name: str) -> bool:
    """Whether loaders would read a file with this relative path as part of a split."""
    return bool(_DATA_FILE_NAME.fullmatch(name))


def describe_columns(export_directory: Path, manifest: Manifest) -> dict[str, str]:
    """The description of each column of the data files, in order. An earlier release's files have fewer columns."""
    columns = get_columns(links_only=manifest.links_only, extra_names=manifest.extra_names)
    stored_names = list(columns)
    if data_files := list_data_files(export_directory):
        stored_names = read_column_names(data_files[0][1])
    descriptions = {name: columns[name].description for name in stored_names if name in columns}
    return descriptions | (manifest.annotation.columns if manifest.annotation else {})


def read_column_names(path: Path) -> list[str]:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema().names()


def write_parquet(frame: pl.DataFrame, path: Path) -> None:
    # One chunk and fixed row groups, or the bytes would depend on how threads had partitioned the frame.
    with path.open("wb") as file:
        frame.rechunk().write_parquet(
            file, compression="zstd", compression_level=1, row_group_size=8192, statistics=False
        )


def read_parquet(path: Path, *columns: str) -> pl.DataFrame:
    """Reads all columns if none is named."""
    return pl.read_parquet(path, columns=list(columns) or None, glob=False, hive_partitioning=False)


def list_data_files(export_directory: Path) -> list[tuple[str, Path]]:
    """Each data file's split and path, in the order in which loaders read them."""
    data_directory = export_directory / DATA_DIRECTORY
    return [(split, path) for split in SPLIT_NAMES for path in sorted(data_directory.glob(f"{split}-*.parquet"))]
