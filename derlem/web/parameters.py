"""The parameter types that routes share, and pagination."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import Path, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from derlem_core.errors import DerlemError

MAX_PAGE_SIZE = 200


def _check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError("use only letters, digits, dots and dashes, and start with a letter or digit")
    return name


def _normalize_source_name(name: str) -> str:
    name = "-".join(unicodedata.normalize("NFC", name).split())
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise ValueError("start with a letter or digit, and use only those, spaces, dots and dashes")
    return name


def _normalize_language(language: str) -> str:
    if not (match := re.fullmatch(r"([a-z]{2,3})(?:[-_]\w+)?", language.lower())):
        raise ValueError("use a language's code, such as tr or en")
    return match[1]


Limit = Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE, description="The maximum number of items.")]
After = Annotated[int | None, Query(ge=0, lt=2**62, description="The `next` of the previous page.")]
RowId = Annotated[int, Path(ge=0, lt=2**62)]
QueryText = Annotated[str, Query(max_length=300, pattern="^[^\0]*$")]
Name = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_check_name)]
SourceName = Annotated[
    str, Field(max_length=100, description="Spaces become dashes."), AfterValidator(_normalize_source_name)
]
Language = Annotated[str, Field(max_length=20, description="A code such as tr."), AfterValidator(_normalize_language)]
Overrides = Annotated[
    list[Annotated[str, Field(max_length=200)]],
    Field(max_length=50, description="`KEY=VALUE` for keys that take a number, a flag or a choice."),
]
Reuse = Annotated[bool, Query(description="Return an equal job or schedule, if there is one, instead of adding one.")]
Delay = Annotated[float, Field(ge=0, le=3600, description="Seconds between requests to the host.")]


def get_plain_message(validation_error: Mapping[str, Any]) -> str:
    """Without the prefix that pydantic adds to a validator's own message."""
    return str(validation_error["msg"]).removeprefix("Value error, ")


class Body(BaseModel):
    """The subset of a request's fields that an HTTP client may set. It never names a file."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)


class Page[Item](BaseModel):
    items: list[Item]
    next: int | None
    """Pass it as `after` to get the next page."""


def paginate_rows[Item](rows: Sequence[Item], limit: int, after: int | None) -> Page[Item]:
    start = after or 0
    end = start + limit
    return Page(items=list(rows[start:end]), next=end if end < len(rows) else None)


class FieldError(DerlemError):
    """An error that a form shows beside the field that caused it."""

    def __init__(self, field_name: str, message: str) -> None:
        super().__init__(message)
        self.field_name = field_name


@contextmanager
def assign_errors_to_field(field_name: str) -> Iterator[None]:
    try:
        yield
    except DerlemError as error:
        raise FieldError(field_name, str(error)) from error


def check_choice(label: str, name: str, choices: Sequence[str]) -> None:
    """The Python API would read any other name as a file's path."""
    if name not in choices:
        raise DerlemError(f"there is no {label} {name!r}: give one of {', '.join(choices)}")
