"""Sets up a process that runs one command or job, and reports its failure in one line."""

import atexit
import os
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from derlem.errors import USER_ERRORS, describe_error
from derlem.terminal import print_note

ERROR_PREFIX = "error: "


def configure_process() -> None:
    # SIGTERM unwinds the stack as Ctrl-C does, so partial directories are removed and the embedded server stops.
    # asyncio cancels a crawl cleanly only with the default SIGINT handler, which a shell's `&` removes.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    # JSON and TSV are UTF-8 in every locale. Under cron, the locale may be ASCII.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    if not sys.warnoptions:
        warnings.simplefilter("ignore")  # PYTHONWARNINGS=default shows the libraries' warnings


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except USER_ERRORS as error:
        if os.environ.get("DERLEM_TRACEBACK"):
            raise
        print_note(ERROR_PREFIX + describe_error(error))
        sys.exit(1)


@contextmanager
def skip_interpreter_teardown() -> Iterator[None]:
    """After `sys.exit`, ends the process once its threads and exit handlers have finished, without freeing its modules.

    That teardown is a fifth of a short command's time, and a second with torch. Handlers run in reverse order, so enter
    this before any is registered. Any other exception leaves the process to exit as usual.
    """
    exit_status = None

    def exit_immediately() -> None:
        if isinstance(exit_status, int):
            with suppress(OSError, ValueError, AttributeError):  # the interpreter reports a broken or closed stream
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(exit_status)

    atexit.register(exit_immediately)
    try:
        yield
    except SystemExit as system_exit:
        exit_status = system_exit.code or 0
        raise
