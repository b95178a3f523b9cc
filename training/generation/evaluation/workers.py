"""Runs the work that needs no weights beside training and decoding."""

import threading
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from joblib.externals import loky

from training.arrays import Array, Arrays
from training.exports import Splits
from training.generation.data.capitalization import learn_capitalization
from training.generation.evaluation.judge import load_or_fit_judge
from training.generation.generator import Generator

_WORKER_COUNT = 2  # so that no other task waits for the judge
_IDLE_TIMEOUT_SECONDS = 300  # ends a worker process whose parent was killed


class Workers(NamedTuple):
    executor: Executor
    capitalization: Future[dict[str, str]]
    discriminator_weights: Future[Array] | None
    """None if the model trains its own discriminator."""
    judge: Future[Arrays | None]


@contextmanager
def start_workers(generator: Generator, splits: Splits, cache_directory: Path | None) -> Iterator[Workers]:
    """Starts to fit what doesn't depend on the weights. Leaving the block cancels the judge's fit.

    Beside a GPU the workers are processes, since every kernel launch would wait for a thread to release the GIL.
    Unlike the standard library's, loky's processes don't run the caller's main script again.
    """
    export = generator.run.info.export
    with ExitStack() as stack:
        is_cancelled = None
        if generator.device.torch_device.type == "cpu":
            executor = stack.enter_context(ThreadPoolExecutor(_WORKER_COUNT))
            is_cancelled = threading.Event()
            stack.callback(is_cancelled.set)
        else:
            executor = loky.ProcessPoolExecutor(_WORKER_COUNT, timeout=_IDLE_TIMEOUT_SECONDS)
            stack.callback(executor.shutdown, kill_workers=True)
        judge = executor.submit(load_or_fit_judge, splits, export, cache_directory, is_cancelled)
        raw_texts = [review.raw_text for review in splits.train]
        capitalization = executor.submit(learn_capitalization, raw_texts, export.language)
        has_discriminator = generator.family.discriminator is not None
        weights = None if has_discriminator else executor.submit(generator.build_discriminator_fit(splits.train))
        yield Workers(executor, capitalization, weights, judge)
