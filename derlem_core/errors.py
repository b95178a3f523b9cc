"""The base of every error that derlem raises for a cause that its user can correct."""


class DerlemError(Exception):
    """An operation can't continue. The message names the cause and the remedy."""


class NotFoundError(DerlemError):
    """Nothing has the requested name or id."""
