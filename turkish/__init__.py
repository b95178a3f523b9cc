"""Turkish text tools, usable without the rest of derlem. Each is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from turkish.api import analyze, find_entities, parse
    from turkish.casing import lower, upper
    from turkish.deasciifier import deasciify
    from turkish.morphology.readings import readings
    from turkish.spelling.corrector import correct
    from turkish.tokenizer import sentences, tokenize
    from turkish.vowelizer import vowelize

__all__ = [
    "analyze",
    "correct",
    "deasciify",
    "find_entities",
    "lower",
    "parse",
    "readings",
    "sentences",
    "tokenize",
    "upper",
    "vowelize",
]
_MODULES = {
    **dict.fromkeys(("analyze", "find_entities", "parse"), "api"),
    **dict.fromkeys(("lower", "upper"), "casing"),
    **dict.fromkeys(("sentences", "tokenize"), "tokenizer"),
    "correct": "spelling.corrector",
    "deasciify": "deasciifier",
    "readings": "morphology.readings",
    "vowelize": "vowelizer",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'turkish' has no attribute {name!r}")
    return getattr(import_module(f"turkish.{_MODULES[name]}"), name)
