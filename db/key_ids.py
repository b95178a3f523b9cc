"""Adds the items and authors of staged rows, and caches their ids for the later chunks of a batch."""

from typing import Any, Literal

from psycopg import Cursor

from db.connection import Connection

# Together, these limit a cache to about 15 MB.
_MAX_CACHED_KEYS = 100_000
_MAX_CACHED_KEY_BYTES = 64

_ADD_KEYS = """
WITH found AS MATERIALIZED (
    SELECT key, (SELECT id FROM {table} WHERE source_id = %(source)s AND key = incoming.key) AS id
    FROM (SELECT DISTINCT {table} AS key FROM staged WHERE known_{table}_id IS NULL AND {table} IS NOT NULL) incoming
), added AS (
    INSERT INTO {table} (source_id, key) SELECT %(source)s, key FROM found WHERE id IS NULL ORDER BY key
    RETURNING key, id
), cached AS (
    INSERT INTO found_{table} SELECT * FROM (SELECT * FROM found WHERE id IS NOT NULL UNION ALL TABLE added) known
    WHERE octet_length(key) <= %(max_key_bytes)s LIMIT %(free_slots)s
)
SELECT count(*) FROM added
"""


class KeyIds:
    """A row that is staged with its id saves two index lookups. The ids stay valid while the source is locked."""

    def __init__(self, conn: Connection, source_id: int, table: Literal["item", "author"]) -> None:
        self._conn = conn
        self._source_id = source_id
        self._table = table
        self.ids_by_key: dict[str, int] = {}

    def add_staged_keys(self, *, is_last: bool) -> Cursor[Any]:
        """Sends the statement without waiting. The cursor's one value is the number of keys that it added."""
        parameters = {
            "source": self._source_id,
            "max_key_bytes": _MAX_CACHED_KEY_BYTES,
            "free_slots": 0 if is_last else _MAX_CACHED_KEYS - len(self.ids_by_key),
        }
        return self._conn.execute(_ADD_KEYS.format(table=self._table), parameters)

    def cache_found_ids(self) -> None:
        """Call it outside a pipeline, in which a result larger than the socket's buffer would block the server."""
        self.ids_by_key.update(self._conn.execute(f"TABLE found_{self._table}", binary=True).fetchall())
