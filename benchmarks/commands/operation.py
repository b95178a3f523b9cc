"""One row of the benchmark: a command, the method that does the same, or only one of them."""

import inspect
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from subprocess import Popen
from typing import Any

from benchmarks.commands.workspace import Workspace
from derlem.api.crawls import CrawlResult
from derlem.api.dataset import Dataset
from derlem.api.display import Table
from derlem.api.jobs import Job
from derlem.api.project import Project
from derlem.api.run import Run
from derlem.api.topic_report import TopicReport

RECEIVER_TYPES: dict[str, type] = {
    "project": Project,
    "empty_project": Project,
    "stopped_project": Project,
    "dataset": Dataset,
    "generator": Run,
    "rating_model": Run,
    "recommender": Run,
    "changes": Table,
    "topic_report": TopicReport,
    "crawl_result": CrawlResult,
    "finished_job": Job,
}


def list_public_methods(receiver_type: type) -> list[str]:
    return [name for name, _ in inspect.getmembers(receiver_type, inspect.isfunction) if not name.startswith("_")]


def format_overrides(overrides: Mapping[str, Any]) -> str:
    return " ".join(f"--set={key}={value}" for key, value in overrides.items())


@dataclass(frozen=True)
class Operation:
    """Each `{field}` of `command`, and each parameter of `call`, names an attribute of `Workspace`.

    They are read before the timing starts. The first parameter of `call` is the object whose method it times.
    """

    command: str = ""
    call: Callable[..., Any] | None = None
    note: str = ""
    prepare: Callable[[Workspace], Any] | None = None
    """Runs before each timing, and is not timed."""
    wait_for_response: Callable[[Workspace, Popen[str]], None] | None = None
    """For a server, whose timing ends when this returns."""
    has_input: bool = True
    """If false, it is timed once, as the small size."""
    is_slow: bool = False
    """If true, only the command gets the large input, since the method would repeat the same long computation."""

    @property
    def command_name(self) -> str:
        """The leading words, such as `exports audit`."""
        words = shlex.split(self.command)
        return " ".join(takewhile(str.isalpha, words)) or " ".join(words[:1])

    @property
    def method_name(self) -> str:
        """Such as `Run.read_epochs`. It is read from the code of `call`, so it can't name another method."""
        if not self.call:
            return ""
        code = self.call.__code__
        receiver_type = RECEIVER_TYPES[code.co_varnames[0]]
        methods = list_public_methods(receiver_type)
        return f"{receiver_type.__name__}.{next(name for name in code.co_names if name in methods)}"

    @property
    def label(self) -> str:
        """In Markdown."""
        names = filter(None, (self.command_name, self.method_name.removeprefix("Project.")))
        return ", ".join(f"`{name}`" for name in names) + (f" ({self.note})" if self.note else "")
