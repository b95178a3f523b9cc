"""Measures the wall and CPU time of one command or method."""

import atexit
import gc
import importlib
import inspect
import os
import pkgutil
import shlex
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from string import Formatter

import psutil

from benchmarks.commands.operation import Operation
from benchmarks.commands.workspace import Workspace

_PACKAGES = ("cleaning", "crawler", "db", "derlem.api", "training", "turkish")
_LAZILY_IMPORTED_LIBRARIES = ("ctranslate2", "datasets", "lightgbm", "procrastinate", "torch._dynamo")


@dataclass
class Measurement:
    seconds: float = 0
    cpu_seconds: float = 0


def read_descendant_cpu_seconds() -> float:
    """A process that has exited counts in its parent's time, so the tree is read again if one exits meanwhile."""
    process = psutil.Process()
    while True:
        with suppress(psutil.NoSuchProcess):
            descendants = process.children(recursive=True)
            seconds = sum(sum(descendant.cpu_times()[:4]) for descendant in descendants)
            seconds += sum(process.cpu_times()[2:4])
            if process.children(recursive=True) == descendants:
                return seconds


@contextmanager
def measure_time() -> Iterator[Measurement]:
    """The CPU time includes Postgres, and the loopback servers in this process."""
    measurement = Measurement()
    start_descendant_seconds = read_descendant_cpu_seconds()
    start_cpu_seconds = time.process_time()
    start_time = time.perf_counter()
    yield measurement
    measurement.seconds = time.perf_counter() - start_time
    measurement.cpu_seconds = time.process_time() - start_cpu_seconds
    measurement.cpu_seconds += read_descendant_cpu_seconds() - start_descendant_seconds


def measure_command(operation: Operation, workspace: Workspace) -> Measurement:
    with workspace.isolate_operation():
        names = [field.partition(".")[0] for _, field, _, _ in Formatter().parse(operation.command) if field]
        values = {name: getattr(workspace, name) for name in dict.fromkeys(names)}
        values = {name: os.fspath(value) if isinstance(value, os.PathLike) else value for name, value in values.items()}
        arguments = [word.format_map(values) for word in shlex.split(operation.command)]
        if operation.prepare:
            operation.prepare(workspace)
        with ExitStack() as stack, measure_time() as measurement:
            process = stack.enter_context(workspace.start_command(*arguments))
            if operation.wait_for_response:
                operation.wait_for_response(workspace, process)
            else:
                process.communicate()
                if process.returncode:
                    raise RuntimeError(f"derlem {shlex.join(arguments)} failed:\n{workspace.error_log.read_text()}")
    return measurement


def measure_method(operation: Operation, workspace: Workspace) -> Measurement:
    """An iterator that the method returns is exhausted, and a context manager is entered."""
    import_libraries()
    with workspace.isolate_operation():
        arguments = [getattr(workspace, name) for name in inspect.signature(operation.call).parameters]
        if operation.prepare:
            operation.prepare(workspace)
        with measure_time() as measurement:
            result = operation.call(*arguments)
            if isinstance(result, Iterator):
                deque(result, maxlen=0)
            elif isinstance(result, AbstractContextManager):
                with result:
                    pass
    return measurement


@cache
def import_libraries() -> None:
    """Otherwise the first method that needs a library would be charged for its import."""
    for package_name in _PACKAGES:
        for module in pkgutil.walk_packages(importlib.import_module(package_name).__path__, f"{package_name}."):
            importlib.import_module(module.name)
    for library_name in _LAZILY_IMPORTED_LIBRARIES:
        importlib.import_module(library_name)
    gc.freeze()  # a full collection of their objects would be charged to an arbitrary method
    atexit.register(gc.unfreeze)  # nanobind reports frozen objects as leaks
