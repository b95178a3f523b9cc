"""A recipe's `custom_steps`: the user's own Python functions.

A manifest records only the name and checksum of each. The code itself comes from `read_function`, which only a recipe
file reaches, so nothing that reads a manifest can run it.
"""

import hashlib
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import polars as pl

from cleaning.errors import CleaningError
from cleaning.text.series import remove_delimiters
from derlem_core.counts import format_count

MAX_CUSTOM_STEPS = 12  # each takes one of the 32 bits of `changed_by`
DROP_REASON = "the function returned None"
_load_lock = threading.Lock()  # a module runs once per process, since it may load a model


@dataclass(frozen=True)
class CustomFunction:
    """Holds the file's bytes, so that the code that runs is the code that was hashed, on Dask workers too."""

    path: Path
    function_name: str
    source: bytes = field(repr=False)

    @property
    def step_name(self) -> str:
        return f"{self.path.name}:{self.function_name}"

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    def apply(self, texts: pl.Series) -> pl.Series:
        """Returns the new texts, with null for those to drop."""
        if texts.is_empty():
            return texts
        try:
            with _load_lock:
                function = _load_function(self)
            results = function(texts.to_list())
        except CleaningError:
            raise
        except (Exception, SystemExit) as error:
            raise CleaningError(f"the custom step {self.step_name} failed{self._describe_error(error)}") from error
        return remove_delimiters(self._convert_results(results, len(texts)))

    def _describe_error(self, error: BaseException) -> str:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self.path)]
        location = f" at line {frames[-1].lineno}" if frames else ""
        return f"{location}: {type(error).__name__}: {error}"

    def _convert_results(self, results: Any, expected_count: int) -> pl.Series:
        prefix = f"the custom step {self.step_name} must return"
        if not isinstance(results, list):
            raise CleaningError(f"{prefix} a list, not {type(results).__name__}")
        if len(results) != expected_count:
            raise CleaningError(
                f"{prefix} one value for each of {format_count(expected_count, 'text')}, not {len(results):,}; "
                "None drops a review"
            )
        for result in results:
            if result is not None and not isinstance(result, str):
                raise CleaningError(f"{prefix} strings or None, not {type(result).__name__}")
        try:
            return pl.Series(results, dtype=pl.String)
        except UnicodeEncodeError, TypeError:
            raise CleaningError(f"{prefix} valid Unicode, without lone surrogates") from None


def read_function(reference: str) -> CustomFunction:
    """Reads the file of `PATH:FUNCTION` and checks its syntax. It runs none of it."""
    file_name, _, function_name = reference.rpartition(":")
    if not file_name or not function_name.isidentifier():
        raise CleaningError(f'custom_steps takes "FILE.py:FUNCTION", not {Path(reference).name!r}')
    path = Path(file_name)
    if not path.is_file():
        raise CleaningError(f"custom_steps names {path}, which is not a file")
    source = path.read_bytes()
    try:
        compile(source, path, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise CleaningError(f"{path}, line {error.lineno}: {error.msg}") from None
    return CustomFunction(path, function_name, source)


def _load_function(custom: CustomFunction) -> Callable[[list[str]], Any]:
    function: Callable[[list[str]], Any] | None = getattr(
        _execute_module(custom.path, custom.source), custom.function_name, None
    )
    if not callable(function):
        raise CleaningError(f"{custom.path} defines no function {custom.function_name!r}")
    return function


@cache
def _execute_module(path: Path, source: bytes) -> ModuleType:
    module = ModuleType(f"derlem_custom_steps_{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # `dataclasses` and `pickle` look a class's module up there
    exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
    return module
