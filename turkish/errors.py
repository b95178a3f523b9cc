class TurkishError(Exception):
    """Invalid training data, or a missing or damaged model."""
