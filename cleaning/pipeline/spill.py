"""Holds cleaned shards on disk between the two passes of an export."""

import io
import os
from collections.abc import Iterator
from typing import IO

import polars as pl


class SpillFile:
    """A sequence of frames. Pass an unlinked `file`, such as a `TemporaryFile`, so that `kill -9` leaves no text."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._extents: list[tuple[int, int]] = []  # the offset and size of each frame, in bytes

    def __len__(self) -> int:
        return len(self._extents)

    def __getitem__(self, shard_index: int) -> pl.DataFrame:
        offset, size = self._extents[shard_index]
        return pl.read_ipc(os.pread(self._file.fileno(), size, offset))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (self[shard_index] for shard_index in range(len(self)))

    def append(self, frame: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        frame.write_ipc(buffer, compression="uncompressed")
        offset = self._file.tell()
        size = self._file.write(buffer.getbuffer())
        self._file.flush()
        self._extents.append((offset, size))
