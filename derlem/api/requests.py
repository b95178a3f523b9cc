"""The base classes of requests, and the field types that they share. Each resource's module defines its own."""

from __future__ import annotations

import datetime as dt
import json
import os
import shlex
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from derlem.api.base import ProjectBase
    from derlem.api.jobs import Job

DEFAULT_QUEUE = "default"
TRAINING_QUEUE = "training"
_MAX_DESCRIBED_ERRORS = 5

PathOrName = str | os.PathLike[str]
"""A name or a path. A `Dataset` or a `Run` stands for its directory."""


class RequestError(DerlemError):
    """A request has an unknown field, or an invalid value."""


def describe_validation_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Formats pydantic's errors without their input, which may be long or secret."""
    descriptions = []
    for error in errors[:_MAX_DESCRIBED_ERRORS]:
        field_name = ".".join(str(part) for part in error["loc"] if part not in ("body", "path", "query"))
        descriptions.append(f"{field_name or 'request'}: {error['msg']}")
    return "; ".join(descriptions)


def _convert_to_text(value: Any) -> Any:
    if isinstance(value, dt.date):
        return value.isoformat()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def wrap_single_value(value: Any) -> Any:
    """Wraps a single string or path in a list. Iterating over the string would give its characters."""
    return [value] if isinstance(value, str | os.PathLike) else value


def _format_overrides(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return wrap_single_value(value)
    settings = {key: _convert_to_text(setting) for key, setting in value.items()}
    return [
        f"{key}={setting if isinstance(setting, str) else json.dumps(setting, ensure_ascii=False)}"
        for key, setting in settings.items()
    ]


Reference = Annotated[str, BeforeValidator(_convert_to_text)]
"""A name, a path or a time, as the command line takes it."""
References = Annotated[list[Reference], BeforeValidator(wrap_single_value)]
Overrides = Annotated[list[str], BeforeValidator(_format_overrides)]
"""`KEY=VALUE` strings, as `--set` takes them, or a mapping."""


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)

    @classmethod
    def parse(cls, /, **values: Any) -> Self:
        """Validates `values`, and raises `RequestError` with a one-line message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise RequestError(describe_validation_errors(error.errors())) from None

    def to_dict(self) -> dict[str, Any]:
        """The JSON values of the fields that differ from their defaults."""
        return self.model_dump(mode="json", exclude_defaults=True)


class Operation[Result](Request):
    """The request for a long operation."""

    @abstractmethod
    def execute(self, project: ProjectBase) -> Result: ...


class JobResult(BaseModel):
    """What a job's process reports to its worker. `name` is that of the export or run directory that it wrote."""

    summary: str
    name: str | None = None


class JobRequest[Result](Operation[Result]):
    """An operation that a worker can run. Its fields are stored, so renaming one requires a migration."""

    job_kind: ClassVar[str]
    queue_name: ClassVar[str] = DEFAULT_QUEUE
    argument_field: ClassVar[str]
    """The field that the command takes as its positional argument."""
    option_names: ClassVar[Mapping[str, str]] = {}
    """The command's option for each field whose name differs from it."""

    @abstractmethod
    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        """Raises if the job is certain to fail. Returns the job's subject, and the request to store."""

    @abstractmethod
    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        """Runs one attempt of `job`. A later attempt must resume or repeat an interrupted one safely."""

    def list_required_names(self, project: ProjectBase, job: Job) -> set[str]:
        """The names of the exports and runs that retention must keep until `job` ends."""
        return set()

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        """The command that is equivalent to the stored `values`. It is only displayed, and never run."""
        words = ["derlem", cls.job_kind]
        if cls.argument_field in values:
            words.append(values[cls.argument_field])
        for field_name in cls.model_fields:
            if field_name in values and field_name != cls.argument_field:
                option_name = cls.option_names.get(field_name, field_name.replace("_", "-"))
                words += _format_option(option_name, values[field_name])
        return shlex.join(words)


def _format_option(name: str, value: Any) -> list[str]:
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    return [f"--{name}={element}" for element in (value if isinstance(value, list) else [value])]
