"""Reads Parquet. Row numbers, starting at 1, are reported as line numbers."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crawler.errors import CrawlerError
from crawler.files.tables import Rows


def read_rows(path: Path, name: str) -> Rows:
    try:
        with path.open("rb") as raw_file, pq.ParquetFile(raw_file, buffer_size=1 << 20, pre_buffer=False) as file:
            batches = (_normalize_types(batch).to_pylist() for batch in file.iter_batches(2000, use_threads=False))
            yield from enumerate((row for batch in batches for row in batch), 1)
    except (pa.ArrowException, OverflowError, ValueError) as error:
        raise CrawlerError(f"{name} can't be read as Parquet: {error}") from None


def _normalize_types(batch: pa.RecordBatch) -> pa.RecordBatch:
    for index, field in enumerate(batch.schema):
        column = batch.column(index)
        if pa.types.is_float32(field.type):  # gives 4.3 instead of 4.300000190734863
            batch = batch.set_column(index, field.name, column.cast(pa.string()).cast(pa.float64()))
        elif pa.types.is_timestamp(field.type):  # the date and time in the column's own time zone
            local_times = pc.floor_temporal(pc.local_timestamp(column), unit="second")
            batch = batch.set_column(index, field.name, local_times.cast(pa.timestamp("s")))
    return batch
