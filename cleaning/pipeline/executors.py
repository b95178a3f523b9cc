"""The executors that clean shards: a local thread pool, or a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import Any

import polars as pl

from cleaning.errors import CleaningError
from cleaning.recipe import STEPS

_MAX_DEFAULT_THREADS = 8  # each thread holds shards in memory
_CONNECT_TIMEOUT_SECONDS = 15  # applies to the scheduler, and again to the first worker
_VERSION_CHECKED_PACKAGES = ("derlem", "polars", "regex", "ftfy", "rensa", "py3langid")


@dataclass(frozen=True)
class WorkerPool:
    executor: Executor
    worker_count: int

    def map[Task, Result](self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yields results in the order of `tasks`. At most two tasks per worker are pending, which bounds memory."""
        # Dask overrides `map` with one that has no `buffersize`, so call the base implementation.
        yield from Executor.map(self.executor, function, tasks, buffersize=2 * self.worker_count)


class _ClusterPool(WorkerPool):
    def map[Task, Result](self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        return super().map(partial(_run_with_version_check, _get_versions(), function), tasks)


@contextmanager
def open_thread_pool(thread_count: int | None = None) -> Iterator[WorkerPool]:
    """Threads suffice because Polars releases the GIL."""
    thread_count = thread_count or min(pl.thread_pool_size(), _MAX_DEFAULT_THREADS)
    with ThreadPoolExecutor(thread_count) as executor:
        yield WorkerPool(executor, thread_count)


@contextmanager
def connect_cluster(address: str) -> Iterator[WorkerPool]:
    """The workers need derlem, but no database or shared disk. Dask reschedules the shards of a lost worker."""
    try:
        import distributed
    except ImportError:
        raise CleaningError("--cluster needs Dask: pip install '.[cluster]'") from None
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CleaningError(f"cannot connect to a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_TIMEOUT_SECONDS)
        except TimeoutError:
            raise CleaningError(
                f"the Dask cluster at {address} has no workers after {_CONNECT_TIMEOUT_SECONDS} s"
            ) from None
        try:
            yield _ClusterPool(client.get_executor(pure=False), sum(client.nthreads().values()))
        except (CancelledError, dask.KilledWorker, dask.client.ClosedClientError) as error:
            raise CleaningError(f"the Dask cluster at {address} failed: {error!r}") from None


def _get_versions() -> dict[str, str]:
    package_versions = {name: metadata.version(name) for name in _VERSION_CHECKED_PACKAGES}
    step_versions = {f"the step {name}": str(step.version) for name, step in STEPS.items()}
    return package_versions | step_versions


def _run_with_version_check[Task, Result](
    client_versions: dict[str, str], function: Callable[[Task], Result], task: Task
) -> Result:
    """Another version could clean differently. The check runs with every task, since workers can join at any time."""
    worker_versions = _get_versions()
    for name, client_version in client_versions.items():
        worker_version = worker_versions.get(name)
        if worker_version != client_version:
            raise CleaningError(
                f"a Dask worker has version {worker_version} of {name}, but the client has {client_version}"
            )
    return function(task)
