"""Splits a review into clauses: spans that are short enough to hold one opinion."""

import re
from collections.abc import Iterator

_CONJUNCTIONS = frozenset(("and", "because", "so", "which", "while", "when", "since", "ve", "çünkü", "ayrıca", "hatta"))
_MIN_PART_WORDS = 3
_LONG_CLAUSE_WORDS = 10
_MAX_CLAUSE_WORDS = 20
_MAX_SEARCHED_WORDS = 200  # bounds the depth of the recursion
_MAX_CLAUSE_CHARACTERS = 300  # for scripts without spaces, and runs of one character
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?…])(?![.!?…\d\"”)])|\n")
_CLAUSE_BOUNDARY = re.compile(
    r"[.,](?!\d)|[!?;…]| [-–—] |\b(?:but|however|although|though|whereas|ama|ancak|fakat|lakin)\b", re.IGNORECASE
)
_HAS_WORD = re.compile(r"[^\W\d_]{2}")


def split_sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_BOUNDARY.split(text) if _HAS_WORD.search(sentence)]


def split_clauses(text: str) -> list[str]:
    """The clauses that contain a word, without the punctuation and the conjunctions between them."""
    spans = (span for line in text.split("\n") for span in _CLAUSE_BOUNDARY.split(line))
    return [clause for span in spans for clause in _limit_length(span.split()) if _HAS_WORD.search(clause)]


def _limit_length(words: list[str]) -> Iterator[str]:
    """Splits a long span at the conjunction nearest to its middle. A very long one without any is halved."""
    middle = len(words) // 2
    indices = range(_MIN_PART_WORDS, len(words) - _MIN_PART_WORDS) if len(words) > _LONG_CLAUSE_WORDS else ()
    conjunction_indices = [index for index in indices if words[index].lower() in _CONJUNCTIONS]
    if conjunction_indices and len(words) <= _MAX_SEARCHED_WORDS:
        index = min(conjunction_indices, key=lambda index: abs(index - middle))
        yield from _limit_length(words[:index])
        yield from _limit_length(words[index + 1 :])
    elif len(words) > _MAX_CLAUSE_WORDS:
        yield from _limit_length(words[:middle])
        yield from _limit_length(words[middle:])
    else:
        yield " ".join(words)[:_MAX_CLAUSE_CHARACTERS]
