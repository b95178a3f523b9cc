"""Searches names by their parts, ignoring case, accents and punctuation."""

import re
from collections.abc import Iterable
from itertools import islice

from turkish.letters import fold_text

_WORD = re.compile(r"[^\W_]+")
_MAX_RANKED_MATCHES = 1000


def normalize_name(name: str) -> str:
    return " ".join(_WORD.findall(fold_text(name)))


class NameIndex:
    def __init__(self, entries: Iterable[Iterable[str | None]]) -> None:
        """Each entry has the names of one thing, such as its title and its id. Earlier entries rank higher."""
        self._texts = ["".join(f"\n {normalize_name(name)}" for name in names if name) + "\n" for names in entries]

    def find_equal(self, query: str) -> list[int]:
        """The indices of the entries that have `query` as a whole name."""
        if not (normalized_query := normalize_name(query)):
            return []
        whole_name = f"\n {normalized_query}\n"
        return [index for index, text in enumerate(self._texts) if whole_name in text]

    def find_matches(self, query: str, limit: int) -> list[int]:
        """The indices of the entries that contain every word of `query`: whole names first, then word prefixes."""
        if not query.strip():
            return list(range(min(limit, len(self._texts))))
        if not (words := normalize_name(query).split()):
            return []
        longest_word = max(words, key=len)
        matches = (
            index
            for index, text in enumerate(self._texts)
            if longest_word in text and all(word in text for word in words)
        )
        ranked_matches = sorted(
            islice(matches, max(limit, _MAX_RANKED_MATCHES)),
            key=lambda index: not all(f" {word}" in self._texts[index] for word in words),
        )
        return list(dict.fromkeys([*self.find_equal(query), *ranked_matches]))[:limit]
