"""Writes annotated reviews as JSON Lines, CSV or Parquet, one batch at a time."""

import json
from collections.abc import Callable
from pathlib import Path

import polars as pl

from cleaning.output.formats import escape_formulas
from derlem.api.annotation import Annotation
from derlem_core.errors import DerlemError

FileWriter = Callable[[Annotation, Path], None]


def _write_jsonl(annotation: Annotation, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for batch in annotation.iter_batches():
            for row in map(annotation.build_row, batch):
                print(json.dumps(row, ensure_ascii=False, default=str), file=file)


def _write_csv(annotation: Annotation, path: Path) -> None:
    with path.open("wb", buffering=0) as file:
        for index, batch in enumerate(annotation.iter_batches()):
            topics = [json.dumps(annotation.build_row(review)["topics"], ensure_ascii=False) for review in batch]
            frame = annotation.build_frame(batch).with_columns(topics=pl.Series(topics))
            frame.with_columns(escape_formulas()).write_csv(file, include_bom=not index, include_header=not index)


def _write_parquet(annotation: Annotation, path: Path) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, annotation.build_frame([]).to_arrow().schema, compression="zstd") as writer:
        for batch in annotation.iter_batches():
            writer.write_table(annotation.build_frame(batch).to_arrow())


_WRITERS: dict[str, FileWriter] = {".jsonl": _write_jsonl, ".csv": _write_csv, ".parquet": _write_parquet}


def get_writer(path: Path) -> FileWriter:
    if path.suffix.lower() not in _WRITERS:
        raise DerlemError(f"--out {path} must end with {', '.join(_WRITERS)}; for a copy of an export, give --copy")
    return _WRITERS[path.suffix.lower()]
