from derlem_core.errors import DerlemError


class CleaningError(DerlemError):
    """A recipe is invalid, or an export operation failed. The message names the cause and the remedy."""
