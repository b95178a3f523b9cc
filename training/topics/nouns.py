"""Decides, from counts alone, which nouns can name a topic and which are a main complaint."""

from functools import cache
from pathlib import Path

from turkish.letters import fold_text

_GENERIC_NOUNS_PATH = Path(__file__).with_name("generic_nouns.txt")
MIN_COMPLAINT_COUNT = 8
_COMPLAINT_SHARE = 0.18
_COMPLAINT_RATIO = 2


def is_generic_noun(lemma: str) -> bool:
    """True for one that names no aspect in any domain, such as `thing`."""
    return len(lemma) < 2 or fold_text(lemma) in _load_generic_terms()


def is_main_complaint(negative_mentions: int, negative_count: int, other_mentions: int, other_count: int) -> bool:
    """True for a noun that is in many of the negative reviews, and in few of the others."""
    if negative_mentions < max(MIN_COMPLAINT_COUNT, _COMPLAINT_SHARE * negative_count):
        return False
    return negative_mentions / negative_count >= _COMPLAINT_RATIO * other_mentions / max(other_count, 1)


@cache
def _load_generic_terms() -> frozenset[str]:
    lines = _GENERIC_NOUNS_PATH.read_text(encoding="utf-8").splitlines()
    return frozenset(fold_text(word) for line in lines if not line.startswith("#") for word in line.split())
