"""The training loop that every torch model shares."""
