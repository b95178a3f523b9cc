"""Recognises a date in a short text, quickly enough to try every text of a page. `dates.parse_date` reads it."""

import datetime as dt
import re
from functools import lru_cache
from typing import NamedTuple

from crawler.extraction.inference.vocabulary import TABLES, WORDS, WordSet, split_words
from crawler.parsing import dates
from turkish.letters import fold_text

_NUMERIC = re.compile(
    r"(?<![\d.])(?:(?:19|20)\d\d ?[-/.年년] ?[01]?\d ?[-/.月월] ?[0-3]?\d"
    r"|[0-3]?\d([-/])[0-3]?\d\1(?:(?:19|20)\d\d|\d\d)"
    r"|[0-3]?\d\. ?[0-3]?\d\. ?(?:19|20)\d\d|[0-3]\d\.[01]\d\.\d\d)(?!\d)"
)
_DAY_AND_TIME = re.compile(r"\b[0-3]?\d[/.][0-3]?\d\b\D{1,6}\d\d?:\d\d")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_UNIX_TIME = re.compile(r"1[0-9]{9}(?:[0-9]{3})?")
_MONTHS = {language: set(fold_text(names).split()) for language, names in TABLES["months"].items()}
_ALL_MONTHS = set().union(*_MONTHS.values())
_RELATIVE = {
    language: (set(split_words(words["markers"])), WordSet(words["units"]), set(split_words(words["days"])))
    for language, words in TABLES["relative_dates"].items()
}
_RELATIVE_KEYWORDS = set().union(*(markers | days for markers, _, days in _RELATIVE.values()))
_MAX_OTHER_WORDS = 8  # Reviewed in the United States of America on …
_MAX_OTHER_RELATIVE_WORDS = 6  # a sentence such as `I bought this two weeks ago and love it` is no date


class DatePhrase(NamedTuple):
    languages: tuple[str, ...]  # those that have its words; empty for digits alone
    relative_text: str | None = None  # the words that make a relative date


@lru_cache(maxsize=4096)
def find_date_phrase(text: str) -> DatePhrase | None:
    """Returns None unless `text` is a date, with at most a few words around it."""
    tokens = _TOKEN.findall(fold_text(text))
    word_count = sum(not token.isdigit() for token in tokens)
    if word_count > _MAX_OTHER_WORDS + 2:
        return None
    if word_count < len(tokens):
        if _NUMERIC.search(text) or _UNIX_TIME.fullmatch(text) or _DAY_AND_TIME.search(text):
            return DatePhrase(())
        words = [token for token in tokens if token not in ("de", "of") and token not in WORDS["ordinal_suffix"]]
        for index, word in enumerate(words):
            if word in _ALL_MONTHS and any(map(_is_day_or_year, words[max(0, index - 1) : index + 2])):
                return DatePhrase(tuple(language for language, months in _MONTHS.items() if word in months))
    if word_count <= _MAX_OTHER_RELATIVE_WORDS and not _RELATIVE_KEYWORDS.isdisjoint(tokens):
        for language, (markers, units, days) in _RELATIVE.items():
            if word_count <= 2 and not days.isdisjoint(tokens):
                return DatePhrase((language,), text)
            if not markers.isdisjoint(tokens) and any(token in units for token in tokens):
                return DatePhrase((language,), _trim_relative_date(text, markers, units))
    return None


def parse_date_phrase(text: str, locale: str | None, today: dt.date) -> tuple[dt.date | None, bool]:
    """As `dates.parse_date`, but in the language of the text's own words if the page misstates or omits `locale`."""
    if _UNIX_TIME.fullmatch(text):
        return dates.convert_serial_date(int(text)), False
    if not (phrase := find_date_phrase(text)):
        return None, False
    if phrase.languages and (locale or "")[:2].lower() not in phrase.languages:
        locale = phrase.languages[0]
    if phrase.relative_text:
        return dates.parse_date(phrase.relative_text, locale, today)
    if match := _NUMERIC.search(text):
        text = re.sub(r"[年月년월]", "-", match[0].replace(" ", ""))
    # Where this finds nothing, `parse_date` would spend 50 ms on looking for a relative date.
    is_absolute = dates.match_date(dates.remove_time_of_day(text), locale) is not None
    return dates.parse_date(text, locale, today) if is_absolute else (None, False)


def remove_date(text: str) -> str:
    """Returns the words around the date in `text`."""
    if not (phrase := find_date_phrase(text)):
        return text
    if phrase.relative_text:
        return text.replace(phrase.relative_text, "")
    match = dates.match_date(dates.remove_time_of_day(text), next(iter(phrase.languages), None))
    return match.remainder if match else ""


def _trim_relative_date(text: str, markers: set[str], units: WordSet) -> str:
    """Returns the span of the marker, the unit and the amount before the unit."""
    words = text.split()
    marker = next((index for index, word in enumerate(words) if markers.intersection(split_words(word))), 0)
    unit = next((index for index, word in enumerate(words) if units.occurs_in(word)), len(words))
    return " ".join(words[max(0, min(marker, unit - 1)) : max(marker, unit) + 1])


def _is_day_or_year(token: str) -> bool:
    return token.isdecimal() and len(token) <= 4 and (1 <= int(token) <= 31 or 1990 <= int(token) <= 2099)
