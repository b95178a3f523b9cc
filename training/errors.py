from derlem_core.errors import DerlemError


class TrainingError(DerlemError):
    """A run can't be trained or used. The message names the cause and the remedy."""
