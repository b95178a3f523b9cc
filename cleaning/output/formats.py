"""The additional formats of an export's data, each in a subdirectory of its name."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import BinaryIO

import polars as pl

from cleaning.output.parquet import list_data_files, read_parquet
from cleaning.pipeline.executors import WorkerPool
from cleaning.pipeline.splits import SPLIT_NAMES

# A spreadsheet evaluates a cell that starts like a formula. One configured for semicolons also starts a cell at each
# semicolon, tab or newline, regardless of quoting.
_LEADING_FORMULA = r"^\s*[=+@-]|^[\t\r]"
_INNER_FORMULA = r'([;\t\r\n])( *"? *(?:=|[+@-][^\s;]*[(|!]))'


def escape_formulas() -> pl.Expr:
    """Inserts `'` before anything in a string column that a spreadsheet would evaluate."""
    return pl.col(pl.String).str.replace(_LEADING_FORMULA, "'$0").str.replace_all(_INNER_FORMULA, "$1'$2")


def _append_csv(rows: pl.DataFrame, file: BinaryIO) -> None:
    votes = pl.col("helpful").list
    rows = rows.with_columns(pl.col("categories").list.join(" | "), helpful_yes=votes.first(), helpful_all=votes.last())
    rows = rows.with_columns(pl.selectors.struct().struct.json_encode())  # the topics of an annotated copy
    rows = rows.drop("helpful").with_columns(escape_formulas())
    is_first_batch = file.tell() == 0
    # Without the byte order mark, Excel reads UTF-8 in the local code page.
    rows.write_csv(file, include_bom=is_first_batch, include_header=is_first_batch)


def _append_jsonl(rows: pl.DataFrame, file: BinaryIO) -> None:
    rows.write_ndjson(file)


def _append_dong(rows: pl.DataFrame, file: BinaryIO) -> None:
    """Tab-separated user, item, rating and text: the format of Dong et al. (2017)."""
    cells = rows.select(pl.col("user").fill_null("<unk>"), "item", "rating", "text")
    cells = cells.with_columns(pl.col(pl.String).str.replace_all(r"[^\S ]", " "))
    cells.write_csv(file, separator="\t", quote_style="never", include_header=False)


FORMATS: dict[str, Callable[[pl.DataFrame, BinaryIO], None]] = {
    "csv": _append_csv,
    "dong": _append_dong,
    "jsonl": _append_jsonl,
}


def write_formats(export_directory: Path, format_names: Sequence[str], pool: WorkerPool) -> None:
    data_files = list_data_files(export_directory)

    def write_split(task: tuple[str, str]) -> None:
        format_name, split = task
        data_paths = [path for file_split, path in data_files if file_split == split]
        if not data_paths:
            return
        output_directory = export_directory / format_name
        output_directory.mkdir(exist_ok=True)
        with (output_directory / _get_filename(format_name, split)).open("wb", buffering=0) as file:
            for path in data_paths:
                FORMATS[format_name](read_parquet(path), file)

    list(pool.map(write_split, product(format_names, SPLIT_NAMES)))


def is_format_file_name(name: str) -> bool:
    """Whether `write_formats` may write a file with this relative path."""
    return any(
        name == f"{format_name}/{_get_filename(format_name, split)}"
        for format_name, split in product(FORMATS, SPLIT_NAMES)
    )


def _get_filename(format_name: str, split: str) -> str:
    if format_name != "dong":
        return f"{split}.{format_name}"
    return "dev.txt" if split == "validation" else f"{split}.txt"
