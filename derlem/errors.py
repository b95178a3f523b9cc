"""The errors that an interface reports in one line, without a traceback."""

from derlem_core.errors import DerlemError
from turkish.errors import TurkishError

# `turkish` is a standalone library, so its error has no base of ours.
USER_ERRORS = (DerlemError, OSError, TurkishError)


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return " ".join(str(error).split())
