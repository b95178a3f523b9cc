"""Splits text into tokens and sentences. Unlike the cleaning step, it leaves a suffix on its name: `Ankara'da`."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from turkish import ordinals, tokens
from turkish.casing import lower_turkish
from turkish.resources import load_abbreviations

_SUFFIX = rf"(?:['{tokens.APOSTROPHES}]\p{{L}}+)?"
_TOKEN = regex.compile(
    "|".join(
        (
            r"\p{L}++(?![^\s,;!?)])",  # most tokens, at a third of the cost
            rf"(?:{tokens.ADDRESS}){_SUFFIX}",
            rf"(?:\p{{L}}\.){{2,}}{_SUFFIX}",  # T.C., A.Ş.'nin
            rf"%?(?:{tokens.COMPOUND}|[0-9]+(?:/[0-9]+)+|{tokens.LETTER}+){_SUFFIX}",
            rf"(?!{tokens.FALSE_EMOTICON})(?:{tokens.EMOTICON})",
            r"\.{2,}|[!?]{2,}",
            tokens.STARS,
            r"\X",
        )
    ).join((r"(?=\S)(?:", ")"))
)
_SUFFIX_AFTER_STOP = regex.compile(rf"['{tokens.APOSTROPHES}]\p{{Ll}}++(?=\.?(?![^\s,;!?)]))")  # Dr.'un, 2.'si
# The patterns above look ahead, so a longer sequence of non-space characters is tokenized in chunks.
_MAX_CHUNK_LENGTH = 2000
_CHUNK = regex.compile(rf"(?:\S{{1,{_MAX_CHUNK_LENGTH}}}+(?:\s+|$))++|\S{{{_MAX_CHUNK_LENGTH}}}")
_SENTENCE_TERMINATORS = frozenset(".!?…")
_CLOSING_MARKS = frozenset(")]”»’")
# These abbreviations are much more often ordinary words at the end of a sentence.
_AMBIGUOUS_ABBREVIATIONS = frozenset(
    "al as av bak bel çar dil ev gen gör iz kim kur mal san sok top tar uz yay yön yüz ön öz".split()  # noqa: SIM905
)


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    result: list[Token] = []
    for chunk in _CHUNK.finditer(text):
        for match in _TOKEN.finditer(text, *chunk.span()):
            start, end = match.span()
            if result and start < result[-1].end:
                continue  # a suffix that the previous token includes
            if match[0] == "." and result and result[-1].end == start and _includes_full_stop(result[-1], text):
                start = result.pop().start
                if suffix := _SUFFIX_AFTER_STOP.match(text, end, chunk.end()):
                    end = suffix.end()
            result.append(Token(text[start:end], start, end))
    return result


def split_at_spaces(text: str) -> list[Token]:
    return [Token(match[0], *match.span()) for match in regex.finditer(r"\S+", text)]


def _includes_full_stop(token: Token, text: str) -> bool:
    """Whether the following full stop belongs to `token`: an abbreviation (`Dr.`), initial or ordinal (`2. film`)."""
    word = token.text
    following = text[token.end + 1 : token.end + 4].lstrip()[:1]
    if ordinals.NUMERAL.fullmatch(word):
        return bool(_SUFFIX_AFTER_STOP.match(text, token.end + 1)) or ordinals.is_ordinal(text, token.start, token.end)
    if len(word) == 1:
        return word.isupper() and word != "O" and bool(following)
    key = lower_turkish(word)
    return key in load_abbreviations() and (
        key not in _AMBIGUOUS_ABBREVIATIONS or (word.istitle() and following.isupper())
    )


def sentences(text: str) -> Iterator[list[Token]]:
    """Reviews often continue in lower case, so a full stop ends a sentence whatever follows. An empty line does too."""
    sentence: list[Token] = []
    is_terminated = False
    is_in_quotes = False
    for token in tokenize(text):
        gap = text[sentence[-1].end : token.start] if sentence else ""
        is_closing_mark = token.text in _CLOSING_MARKS or (token.text == '"' and is_in_quotes)
        is_trailing = is_closing_mark or token.text[0] in _SENTENCE_TERMINATORS or not (gap or token.text[0].isalnum())
        # "Geldim!" dedi.
        continues_sentence = (
            is_terminated and token.text[0].islower() and sentence[-1].text[0] not in _SENTENCE_TERMINATORS
        )
        if (is_terminated and not is_trailing and not continues_sentence) or gap.count("\n") > 1:
            yield sentence
            sentence = []
            is_terminated = False
        sentence.append(token)
        is_in_quotes ^= token.text == '"'
        is_terminated = token.text[0] in _SENTENCE_TERMINATORS or (is_terminated and is_trailing and token.text != ",")
    if sentence:
        yield sentence
