"""Runs the crawler, which starts its own event loop, from a thread that may already run one, as a notebook's does."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


def call_outside_loop[T](function: Callable[[], T], on_exit: Callable[[], None] = lambda: None) -> T:
    """If another thread is needed, `on_exit` runs before it is joined, so that an interrupted caller can stop it."""
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        has_running_loop = False
    else:
        has_running_loop = True
    if not has_running_loop:
        return function()
    with ThreadPoolExecutor(1, thread_name_prefix="derlem-crawl") as executor:
        try:
            return executor.submit(function).result()
        finally:
            on_exit()
