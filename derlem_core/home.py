"""The directory that holds the store, exports and runs if DERLEM_HOME is unset."""

from pathlib import Path

DEFAULT_HOME = Path("~/.derlem")
