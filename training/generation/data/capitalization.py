"""Learns from reviews as they were written which words are names, so that lower-cased text can get them back."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import islice, pairwise

import regex

from turkish.casing import lower

_TOKEN = regex.compile(r"\w+(?:-\w+)*|[.!?…:\n\"“(]")
_MIN_REVIEWS = 2
_MAX_CAPITALIZED_SHARE = 0.4  # above it, a review is in upper case or title case throughout
_MAX_TEXTS = 20_000


def learn_capitalization(texts: Iterable[str], language: str) -> dict[str, str]:
    """Maps each lower-case word or word pair to its usual form, if most writers capitalize it inside a sentence.

    Only reviews that capitalize some word inside a sentence count, since many writers never do. Pairs cover the names
    that are ordinary words too, such as `Engin Günaydın`.
    """
    fold = cache(lower if language == "tr" else str.lower)
    lowercase_counts: Counter[str] = Counter()
    capitalized_counts: Counter[str] = Counter()
    for text in islice(texts, _MAX_TEXTS):
        pairs = [pair for pair in pairwise(_TOKEN.findall(text)) if pair[0][0].isalnum()]
        capitalized = [pair for pair in pairs if pair[1][0].isupper()]
        if not 0 < len(capitalized) <= _MAX_CAPITALIZED_SHARE * len(pairs):
            continue
        capitalized_counts.update({second for _, second in capitalized})
        capitalized_counts.update({f"{first} {second}" for first, second in capitalized if first[0].isupper()})
        lowercase = [pair for pair in pairs if pair[1][0].islower()]
        lowercase_counts.update({second for _, second in lowercase})
        lowercase_counts.update({f"{fold(first)} {second}" for first, second in lowercase})
    forms: dict[str, str] = {}
    for form, count in sorted(capitalized_counts.items(), key=lambda entry: (-entry[1], entry[0])):
        if count >= _MIN_REVIEWS and count > lowercase_counts[fold(form)]:
            forms.setdefault(fold(form), form)
    return forms
