from derlem_core.errors import DerlemError


class StoreError(DerlemError):
    """The database can't be reached, or refuses a request. The message names the cause and the remedy."""


class UnsupportedServerError(StoreError):
    """The server's configuration is incompatible with the store, so reconnecting won't help."""
