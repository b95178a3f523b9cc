"""Reads submitted forms, and keeps their input and their errors for the page that shows them again."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import ValidationError

from derlem.errors import USER_ERRORS, describe_error
from derlem.web.dependencies import get_server_state
from derlem.web.parameters import FieldError, get_plain_message

_MESSAGES = {
    "missing": "this is required",
    "int_parsing": "use a whole number",
    "int_from_float": "use a whole number",
    "float_parsing": "use a number",
}


class FormState:
    def __init__(self, fields: Iterable[tuple[str, Any]] = ()) -> None:
        """An empty field is omitted."""
        self._fields = [(name, value) for name, value in fields if isinstance(value, str) and value.strip()]
        self.values: dict[str, Any] = dict(self._fields)
        self.errors: dict[str, str] = {}
        """By field. The key of an error of the whole form is the empty string."""

    def get_list(self, name: str, separator: str | None = None) -> list[str]:
        """The values of a field that repeats, each split at `separator`."""
        values = [value for field_name, value in self._fields if field_name == name]
        parts = [part for value in values for part in value.split(separator)] if separator else values
        return [part.strip() for part in parts if part.strip()]

    def get_overrides(self) -> list[str]:
        return self.get_list("overrides", "\n")

    @contextmanager
    def capture_errors(self) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            for detail in error.errors():
                field_name = str(detail["loc"][0]) if detail["loc"] else ""
                self.errors.setdefault(field_name, _MESSAGES.get(detail["type"], get_plain_message(detail)))
        except FieldError as error:
            self.errors[error.field_name] = describe_error(error)
        except USER_ERRORS as error:
            self.errors[""] = describe_error(error)


async def _read_posted_form(request: Request) -> FormState:
    return FormState((await request.form()).multi_items())


async def _read_query_form(request: Request) -> FormState:
    return FormState(request.query_params.multi_items())


Form = Annotated[FormState, Depends(_read_posted_form)]
QueryForm = Annotated[FormState, Depends(_read_query_form)]


def store_submission(request: Request, value: Any) -> str:
    """Returns an id for a redirect's URL. Going back to that URL then shows the result without posting again."""
    submission_id = secrets.token_urlsafe(9)
    get_server_state(request).submissions.put((request.scope["path"], submission_id), value)
    return submission_id


def load_submission(request: Request) -> Any:
    """What a post to the same path stored, or None. Only the latest submissions are kept, until a restart."""
    return get_server_state(request).submissions.get((request.scope["path"], request.query_params.get("submission")))
