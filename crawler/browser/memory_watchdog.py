"""Enforces the browser's memory limit while pages render."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

MEMORY_LIMIT_BYTES = 2 * 2**30
_HEADROOM_BYTES = 256 * 2**20  # for what a page allocates between two polls
_POLL_SECONDS = 0.03
_LIST_SECONDS = 0.3  # listing the processes reads all of /proc, so it is done less often


def measure_memory(processes: set[psutil.Process]) -> dict[psutil.Process, int]:
    """Returns the resident bytes of each live process. Shared pages count once per process."""
    sizes = {}
    for process in processes:
        with suppress(psutil.Error):
            sizes[process] = process.memory_info().rss
    return sizes


class MemoryWatchdog:
    """Kills the largest browser process as the total nears the limit, which crashes only the tab that it serves.

    It polls from a thread, since parsing a page can block the event loop.
    """

    def __init__(self, list_processes: Callable[[], set[psutil.Process]], is_rendering: Callable[[], bool]) -> None:
        self.kill_count = 0
        self._list_processes = list_processes
        self._is_rendering = is_rendering
        self._stopped = threading.Event()
        threading.Thread(target=self._poll, name="browser-memory-watchdog", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _poll(self) -> None:
        processes: set[psutil.Process] = set()
        listed_at = -_LIST_SECONDS
        while not self._stopped.wait(_POLL_SECONDS):
            if not self._is_rendering():
                continue
            if time.monotonic() - listed_at > _LIST_SECONDS:
                processes = self._list_processes()
                listed_at = time.monotonic()
            sizes = measure_memory(processes)
            if sum(sizes.values()) > MEMORY_LIMIT_BYTES - _HEADROOM_BYTES:
                largest = max(sizes, key=sizes.__getitem__)
                self.kill_count += 1
                with suppress(psutil.Error):
                    largest.kill()
                processes.discard(largest)
