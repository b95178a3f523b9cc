"""The earliest time of the next request to each host. It is in Postgres, so all workers and crawls share it."""

import asyncio
import datetime as dt
import time
from collections import defaultdict

from db.connection import Connection

MAX_WAIT_SECONDS = 3600
_MAX_INTERVAL_SECONDS = 7 * 86400  # a site may request an interval that overflows a timestamp
_POLL_SECONDS = 0.1  # with no delay, how late a worker may notice another worker's pause

_TRY_ACQUIRE = """
WITH acquired AS (
    INSERT INTO host VALUES (%(host)s, clock_timestamp() + %(delay)s * interval '1 second')
    ON CONFLICT (name) DO UPDATE SET next_request_at = excluded.next_request_at
    WHERE host.next_request_at <= clock_timestamp()
    RETURNING 1
)
SELECT CASE WHEN EXISTS (SELECT FROM acquired) THEN 0 ELSE greatest(0.01,
    (SELECT extract(epoch FROM next_request_at - clock_timestamp()) FROM host WHERE name = %(host)s)) END::float8
"""
_PAUSE = """
INSERT INTO host VALUES (%s, clock_timestamp() + %s * interval '1 second')
ON CONFLICT (name) DO UPDATE SET next_request_at = greatest(host.next_request_at, excluded.next_request_at)
"""


class HostClock:
    def __init__(self, conn: Connection) -> None:
        self._conn = conn
        conn.execute("SET synchronous_commit = off")
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._next_poll_at: dict[str, float] = defaultdict(float)

    async def acquire(self, host: str, delay: float) -> dt.datetime | None:
        """Waits until a request may be sent, and blocks `host` for the next `delay` seconds.

        If the wait would exceed `MAX_WAIT_SECONDS`, it acquires nothing and returns the time at which the wait ends.
        """
        if not delay and time.monotonic() < self._next_poll_at[host]:
            return None
        parameters = {"host": host, "delay": min(delay, _MAX_INTERVAL_SECONDS)}
        async with self._locks[host]:
            # No time is reserved in advance, so that a pause also delays the requests that are already waiting.
            while wait_seconds := self._conn.execute(_TRY_ACQUIRE, parameters).fetchall()[0][0]:
                if wait_seconds > MAX_WAIT_SECONDS:
                    return dt.datetime.now().astimezone() + dt.timedelta(seconds=wait_seconds)
                await asyncio.sleep(wait_seconds)
            self._next_poll_at[host] = time.monotonic() + _POLL_SECONDS
        return None

    def pause(self, host: str, seconds: float) -> None:
        self._next_poll_at[host] = 0
        self._conn.execute(_PAUSE, [host, min(seconds, _MAX_INTERVAL_SECONDS)])


class LocalHostClock:
    """A `HostClock` in this process's memory, for a command that uses no database."""

    def __init__(self) -> None:
        self._next_request_at: dict[str, float] = defaultdict(float)

    async def acquire(self, host: str, delay: float) -> dt.datetime | None:
        while (wait_seconds := self._next_request_at[host] - time.monotonic()) > 0:
            if wait_seconds > MAX_WAIT_SECONDS:
                return dt.datetime.now().astimezone() + dt.timedelta(seconds=wait_seconds)
            await asyncio.sleep(wait_seconds)
        self.pause(host, delay)
        return None

    def pause(self, host: str, seconds: float) -> None:
        resume_at = time.monotonic() + min(seconds, _MAX_INTERVAL_SECONDS)
        self._next_request_at[host] = max(self._next_request_at[host], resume_at)
