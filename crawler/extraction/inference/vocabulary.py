"""Loads vocabulary.toml, and looks names and visible text up in it."""

import re
from functools import lru_cache
from pathlib import Path

from derlem_core.toml_files import read_toml
from turkish.letters import fold_text

TABLES = read_toml(Path(__file__).with_suffix(".toml"))

_NAME_TOKEN = re.compile(r"[A-Z]?[a-z]+(?:11y)?|[A-Z]+(?![a-z])")
_WORD = re.compile(r"[^\W\d_]+")


class WordSet:
    """Words separated by whitespace, where `word*` matches a prefix and `*word` a suffix."""

    def __init__(self, entries: str) -> None:
        words = fold_text(entries).split()
        self._exact = frozenset(word.strip("*") for word in words)
        self._prefixes = tuple(word[:-1] for word in words if word.endswith("*"))
        self._suffixes = tuple(word[1:] for word in words if word.startswith("*"))

    def __contains__(self, word: str) -> bool:
        return word in self._exact or word.startswith(self._prefixes) or word.endswith(self._suffixes)

    def occurs_in(self, text: str) -> bool:
        return any(word in self for word in split_words(text))


class Hint:
    """What an element's names say about it, as bits of an `int`: `enum.IntFlag` takes 20 times as long to combine."""

    REVIEW = 1 << 0
    COMMENT = 1 << 1
    TESTIMONIAL = 1 << 2
    QUESTION = 1 << 3
    TEASER = 1 << 4
    RATING = 1 << 5
    DATE = 1 << 6
    AUTHOR = 1 << 7
    NAME = 1 << 8
    AVATAR = 1 << 9
    LOCATION = 1 << 10
    TITLE = 1 << 11
    TEXT = 1 << 12
    ASPECT = 1 << 13
    REPLY = 1 << 14
    OWNER = 1 << 15
    CONTROL = 1 << 16
    SCREEN_READER = 1 << 17
    SECONDARY = 1 << 18
    PRODUCT = 1 << 19
    TRUNCATED = 1 << 20
    VERIFIED = 1 << 21
    PAGINATION = 1 << 22
    ITEM = 1 << 23
    NESTED = 1 << 24


def split_words(text: str) -> list[str]:
    """Returns the folded words of visible text, without digits or punctuation."""
    return _WORD.findall(fold_text(text))


def split_name(name: str) -> list[str]:
    """Returns the lowercase tokens of a class name, an id or an attribute's name."""
    return [token.lower() for token in _NAME_TOKEN.findall(name)]


def normalize_phrase(text: str) -> str:
    return " ".join(split_words(text))


_HINT_WORDS = [(getattr(Hint, name.upper()), WordSet(words)) for name, words in TABLES["hints"].items()]
_ANY_HINT_WORD = WordSet(" ".join(TABLES["hints"].values()))
WORDS = {name: WordSet(words) for name, words in TABLES["words"].items()}
PHRASES = {name: frozenset(map(normalize_phrase, text.split(","))) for name, text in TABLES["phrases"].items()}


@lru_cache(maxsize=20_000)
def get_name_hints(name: str) -> int:
    """Returns the `Hint` bits of one class name, id or attribute name."""
    hints = Hint.SCREEN_READER if any(part in name for part in TABLES["classes"]["screen_reader"]) else 0
    for token in _NAME_TOKEN.findall(name):
        hints |= _get_token_hints(token)
    return hints


@lru_cache(maxsize=20_000)
def _get_token_hints(token: str) -> int:
    token = token.lower()
    return sum(bit for bit, words in _HINT_WORDS if token in words) if token in _ANY_HINT_WORD else 0
