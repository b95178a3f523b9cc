"""Records which custom steps the local user has run, so that a worker runs no others.

A job or a schedule names a recipe file, but it may come from a backup, along with that file and its code. An approval
is therefore a symbolic link, named after the code's checksum: a restore creates only regular files, so it can't forge
one.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cleaning.errors import CleaningError
from cleaning.steps.custom import CustomFunction

_APPROVALS_DIRECTORY = "approved-steps"


def approve_functions(home: Path, functions: Iterable[CustomFunction]) -> None:
    for function in functions:
        link = _get_link_path(home, function)
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.is_symlink():
            link.unlink(missing_ok=True)
            with suppress(FileExistsError):  # a concurrent export has approved it
                link.symlink_to(function.path)


def check_approved(home: Path, functions: Iterable[CustomFunction]) -> None:
    for function in functions:
        if not _get_link_path(home, function).is_symlink():
            raise CleaningError(
                f"a job may not run the custom step {function.step_name}, since {function.path} is new or has changed: "
                "read it, then run `derlem export` with its recipe once"
            )


def _get_link_path(home: Path, function: CustomFunction) -> Path:
    return home / _APPROVALS_DIRECTORY / f"{function.checksum}-{function.function_name}"
