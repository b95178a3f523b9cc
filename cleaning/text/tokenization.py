"""The steps that normalize punctuation, tokenize, and correct spelling."""

import threading

import polars as pl
import regex

from cleaning.text.masking import PLACEHOLDERS
from cleaning.text.series import replace_matches, transform_matching
from cleaning.text.stated_ratings import RATING
from turkish import tokens

_corrector_lock = threading.Lock()  # the corrector holds the GIL, so more threads would only reload its tables

_ASCII_REPLACEMENTS = (
    (tokens.APOSTROPHES, "'"),
    (tokens.DOUBLE_QUOTES, '"'),
    (tokens.HYPHENS, "-"),
    (tokens.DASHES, "--"),  # a dash separates words, as a double hyphen does
    ("…", ".."),
)
_TYPOGRAPHIC_MARKS = "".join(marks for marks, _ in _ASCII_REPLACEMENTS)
# A run of these would join the adjacent words if it became one mark without spaces: `7..5`, `film--the`.
_JOINING_MARKS = ".,:-@_"
_OTHER_MARKS = "!?;'\"()[]{}<>/\\|+=~#$%&¡¿•·°¨"
_RARE_RUN = "|".join(f"{pl.escape_regex(mark)}{{2,}}" for mark in _JOINING_MARKS + _OTHER_MARKS if mark not in ".!?-")


def collapse_punctuation(texts: pl.Series) -> pl.Series:
    texts = transform_matching(texts, f"[{_TYPOGRAPHIC_MARKS}]", _replace_typographic_marks)
    texts = texts.str.replace_all(r"\.\.+", " . ").str.replace_all("--+", " - ")
    texts = transform_matching(texts, r"[!?][!?]", _collapse_exclamations)
    return replace_matches(texts, rf"{_RARE_RUN}|\^{{3,}}", _collapse_run)


def _replace_typographic_marks(texts: pl.Series) -> pl.Series:
    for marks, replacement in _ASCII_REPLACEMENTS:
        texts = texts.str.replace_all(f"[{marks}]", replacement)
    return texts


def _collapse_exclamations(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_all("!!+", "!").str.replace_all(r"\?\?+", "?")
    return texts.str.replace_all(r"\?![!?]+", "?!").str.replace_all(r"!\?[!?]+", "!?")


def _collapse_run(run: str) -> str:
    mark = run[0]
    if mark == "^":
        return "^^"
    if mark == ":":
        return " :"  # what follows may complete an emoticon
    return f" {mark} " if mark in _JOINING_MARKS else mark


_SPECIAL_TOKEN = "|".join((*PLACEHOLDERS, RATING, tokens.COMPOUND, tokens.EMOTICON, tokens.STARS, tokens.SYMBOL))
_ELONGATED_EMOTICON = r"[:;=]-?(?:[dD]{2,}|[pP]{2,})|</?33+"


def tokenize_texts(texts: pl.Series) -> pl.Series:
    """Joins tokens by single spaces. Padding the special tokens takes half the time of extracting all tokens."""
    texts = transform_matching(texts, "[:;=<]", _normalize_emoticons)
    texts = texts.str.replace_all(_SPECIAL_TOKEN, " $0 ")
    return texts.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars(" ")


def _normalize_emoticons(texts: pl.Series) -> pl.Series:
    return replace_matches(texts, rf"(?:{tokens.FALSE_EMOTICON}|{_ELONGATED_EMOTICON})\w*", _normalize_emoticon)


_ELONGATION = regex.compile(r"([:;=]-?[dp]|</?3)(?:(?<=d)d+|(?<=p)p+|(?<=3)3{2,})", regex.IGNORECASE)


def _normalize_emoticon(candidate: str) -> str:
    """Shortens `:DDD` to `:D`, and splits a false emoticon, as in `not:dün`, after its first character."""
    match = _ELONGATION.fullmatch(candidate)
    return str(match[1]) if match else f"{candidate[0]} {candidate[1:]}"


_ROMAN_NUMERAL_OR_WWW = regex.compile(r"x{0,3}v?i{3}|x{3}[vi]*|www")
_REPEATED_LETTER = regex.compile(r"(\p{L})\1{2,}")
_DOUBLED_IN_ENGLISH = "bcdefglmnoprstz"


def collapse_repeated_letters(texts: pl.Series, language: str) -> pl.Series:
    """`çoook` becomes `çok`. English has double letters, so `goooood` becomes `good`, and `sooo` becomes `soo`."""
    triple_letter = "|".join(f"{letter}{{3}}" for letter in "abcdefghijklmnopqrstuvwxyzçğıöşü")
    double_letters = "" if language == "tr" else _DOUBLED_IN_ENGLISH

    def collapse_word(word: str) -> str:
        if _ROMAN_NUMERAL_OR_WWW.fullmatch(word):
            return word
        return str(_REPEATED_LETTER.sub(lambda match: match[1] * (2 if match[1] in double_letters else 1), word))

    return replace_matches(texts, rf"\p{{L}}*(?:{triple_letter})\p{{L}}*", collapse_word, prefilter=triple_letter)


def correct_spelling(texts: pl.Series, language: str) -> pl.Series:
    """Runs before lower-casing, since a capital marks a name. Texts in other languages are unchanged."""
    if language != "tr":
        return texts
    from turkish.spelling.corrector import correct

    with _corrector_lock:
        return pl.Series([text and correct(text) for text in texts.to_list()], dtype=pl.String)


# Up to this size, prefiltering the texts that contain a typo is six times faster than replacing in all.
_MAX_PREFILTERED_TYPOS = 3000


def correct_typos(texts: pl.Series, typos: dict[str, str]) -> pl.Series:
    """Replaces whole tokens. `load_typo_map` ensures that no correction contains a typo."""
    if not typos:
        return texts
    padded_typos = [f" {typo} " for typo in typos]
    padded_corrections = [f" {correction} " for correction in typos.values()]
    prefilter = " "
    if len(typos) <= _MAX_PREFILTERED_TYPOS:
        prefilter = f" (?:{'|'.join(map(pl.escape_regex, typos))}) "

    def replace_once(matching: pl.Series) -> pl.Series:
        return matching.str.replace_many(padded_typos, padded_corrections)

    def replace_twice(matching: pl.Series) -> pl.Series:
        # Adjacent tokens share a space, so one pass replaces only every other typo in a run of them.
        return transform_matching(replace_once(matching), prefilter, replace_once)

    return transform_matching(" " + texts + " ", prefilter, replace_twice).str.strip_chars(" ")
