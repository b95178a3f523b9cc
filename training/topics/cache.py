"""An SQLite file of embeddings, models and annotations, each keyed on a hash of its inputs."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path

import numpy as np

from training.arrays import Array
from training.errors import TrainingError
from training.topics.encoder import Encoder

_BUSY_TIMEOUT_SECONDS = 60
_KEYS_PER_QUERY = 500


def compute_key(*parts: str) -> bytes:
    return hashlib.blake2b("\0".join(parts).encode(errors="surrogatepass"), digest_size=16).digest()


class Cache:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def read_values(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Absent keys are omitted."""
        values: dict[bytes, bytes] = {}
        for batch in batched(keys, _KEYS_PER_QUERY):
            placeholders = ",".join("?" * len(batch))
            values.update(
                self._connection.execute(f"SELECT key, value FROM entry WHERE key IN ({placeholders})", batch)
            )
        return values

    def write_values(self, values: Mapping[bytes, bytes]) -> None:
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO entry VALUES (?, ?)", values.items())

    def get_or_compute(
        self, namespace: str, texts: Sequence[str], compute: Callable[[list[str]], Sequence[bytes]]
    ) -> list[bytes]:
        """The value of each text. `compute` gets the distinct texts that have none, if there are any."""
        keys = {text: compute_key(namespace, text) for text in texts}
        values = self.read_values(list(keys.values()))
        if missing_texts := [text for text, key in keys.items() if key not in values]:
            new_values = {keys[text]: value for text, value in zip(missing_texts, compute(missing_texts), strict=True)}
            self.write_values(new_values)
            values |= new_values
        return [values[keys[text]] for text in texts]


@contextmanager
def open_cache(path: Path) -> Iterator[Cache]:
    """Several processes may use the file at once, and an erasure may delete it meanwhile."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_TIMEOUT_SECONDS)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("CREATE TABLE IF NOT EXISTS entry (key BLOB PRIMARY KEY, value BLOB NOT NULL)")
            yield Cache(connection)
    except sqlite3.DatabaseError as error:
        raise TrainingError(f"can't use the cache {path}: {error}. It is safe to delete") from error


class CachedEncoder:
    """Stores half precision. A new embedding is rounded too, so that results don't depend on what is cached."""

    def __init__(self, encoder: Encoder, cache: Cache) -> None:
        self._encoder = encoder
        self._cache = cache

    @property
    def fingerprint(self) -> str:
        return self._encoder.fingerprint

    def encode(self, texts: Sequence[str]) -> Array:
        values = self._cache.get_or_compute(f"embedding:{self.fingerprint}", texts, self._encode_to_bytes)
        return np.frombuffer(b"".join(values), np.float16).reshape(len(texts), -1).astype(np.float32)

    def _encode_to_bytes(self, texts: list[str]) -> list[bytes]:
        return [vector.tobytes() for vector in self._encoder.encode(texts).astype(np.float16)]
