"""Turns an export's tokens back into readable text: `hector ' un filmi .` becomes `Hector'un filmi.`"""

import re
from collections.abc import Mapping
from itertools import pairwise

_CLOSING = frozenset(".,!?;:)]}…”»")
_OPENING = frozenset("([{“«")
_SENTENCE_END = frozenset(".!?…")
_QUOTES = frozenset("'\"")
# A Turkish ordinal has a full stop, as in "2. film". That of a score, as in "10 üzerinden 8.", ends a sentence.
_ORDINAL = re.compile(r"(?:^| )(?<!üzerinden )(?<![Pp]uanım )\d{1,2}$")
# Cleaning writes an apostrophe and a single quote alike. It was an apostrophe if a suffix follows.
_SUFFIX = {
    "tr": re.compile(
        r"(l[ae]r|l[ıiuü][kğ]?|[cç][ıiuü]|s[ıiuü]z|[ıiuü]?nc[ıiuü])?(l[ae]r)?"
        r"(s?[ıiuü]|[ıiuü]?m([ıiuü]z)?)?"
        r"([ny]?[aeıiuü]|n?[ıiuü]n|n?[dt][ae]n?|y?l[ae]|[cç][ae])?(ki(ler)?(n?[dt]?en?|n?in?)?)?"
        r"([dt][ıiuü]r|y?[dt][ıiuü]|y?m[ıiuü]ş|y?s[ae]|y?ken)?"
    ),
    "en": re.compile(r"s|t|re|ve|ll|d|m|clock|all"),
}


def detokenize(text: str, language: str, capitalization: Mapping[str, str] | None = None) -> str:
    """Rejoins punctuation and suffixes, and capitalizes sentences and the names in `capitalization`."""
    suffix = _SUFFIX.get(language, _SUFFIX["en"])
    tokens = text.split()
    last_indices = {token: index for index, token in enumerate(tokens)}
    cased_tokens = _restore_names(tokens, capitalization or {})
    pieces: list[str] = []
    open_quotes: set[str] = set()
    is_attached = starts_sentence = True
    precedes_suffix = False
    for previous, token, following, cased in zip(["", *tokens], tokens, [*tokens[1:], ""], cased_tokens, strict=False):
        word = token if precedes_suffix else cased
        precedes_suffix = token == "'" and previous[-1:].isalnum() and bool(following and suffix.fullmatch(following))
        if precedes_suffix or token == "/":
            joins_left = joins_right = True
        elif token in _QUOTES:
            joins_left = token in open_quotes or len(pieces) == last_indices[token]
            joins_right = not joins_left
            open_quotes = open_quotes - {token} if joins_left else open_quotes | {token}
        elif token == "%":
            joins_right = language == "tr" and following[:1].isdigit()
            joins_left = not joins_right
        else:
            joins_left = token in _CLOSING
            joins_right = token in _OPENING
        if token[0].isalnum() and (starts_sentence or (language == "en" and token == "i")):
            word = ("İ" if language == "tr" and word[0] == "i" else word[0].upper()) + word[1:]
        is_ordinal = language == "tr" and token == "." and _ORDINAL.search("".join(pieces[-3:])) is not None
        ends_sentence = token in _SENTENCE_END and not is_ordinal
        starts_sentence = ends_sentence or (starts_sentence and not token[-1].isalnum() and token[0] != "<")
        pieces.append(word if is_attached or joins_left else " " + word)
        is_attached = joins_right
    return "".join(pieces)


def _restore_names(tokens: list[str], capitalization: Mapping[str, str]) -> list[str]:
    words = [capitalization.get(token, token) for token in tokens]
    for index, pair in enumerate(pairwise(tokens)):
        if name := capitalization.get(" ".join(pair)):
            words[index : index + 2] = name.split()
    return words
