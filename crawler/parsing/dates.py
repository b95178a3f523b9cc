"""Parses dates. `match_date` is the grammar; callers decide the order of day and month where the text does not.

dateparser takes a millisecond per date, reads the Turkish `Mart` as a time zone once English is enabled, and fills in
missing fields from the current date. It is therefore used only for month names and relative dates.
"""

import datetime as dt
import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple

from turkish.letters import fold_text

DAY_FIRST = "dmy"
MONTH_FIRST = "mdy"
MAX_DATE_LENGTH = 120

_MONTH_KEYS = "january february march april may june july august september october november december"
_FALLBACK_LANGUAGES = ("tr", "de", "fr", "es", "pt", "it", "nl")
_MONTH_NAME = r"(?P<month>[^\W\d]{3,})\.?"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?!\d)(?:\.|er|º|st|nd|rd|th)?"
_OPTIONAL_YEAR = r"(?:,?[ /-]?(?:de )?(?P<year>\d{4}|\d\d$)(?!\d))?"
_NAMED_MONTH_PATTERNS = (
    re.compile(rf"{_DAY}[ /-]?(?:de |of )?{_MONTH_NAME}{_OPTIONAL_YEAR}"),
    re.compile(rf"{_MONTH_NAME}[ /-]{_DAY}{_OPTIONAL_YEAR}"),
    re.compile(rf"^(?P<year>\d{{4}}),?[ /-]{_MONTH_NAME}[ /-]{_DAY}$"),
)
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_SPACED_YEAR_LAST = re.compile(r"(\d\d?)([-/. ])(\d\d?),? (\d{4}|\d\d)")  # Amazon's `02 28, 2014`
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_TIME_OF_DAY = re.compile(
    r"(?:(?<=\d)T|[ ,]*(?:\bat )?(?<!\d))\d\d?:\d\d(?::\d\d?(?:[.,]\d+)?)?(?: ?[ap]m\b)?"
    r"(?: ?(?:z|utc|gmt)\b| (?-i:[A-Z]{2,3}T)(?= \d{4}$))?(?: ?[+-]\d\d?(?::?\d\d)?(?![\d./-]))?",
    re.IGNORECASE,
)
_CLOCK_TIME = re.compile(
    r"(?<![\d+:])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d?)(?:[.,]\d+)?)?(?:\s?(?P<half>[ap]m|ö[ös])\b)?",
    re.IGNORECASE,
)
_MAX_RELATIVE_WORD_COUNT = 5  # `il y a 3 jours`
_SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)
_UNIX_EPOCH = dt.datetime(1970, 1, 1)


class DateMatch(NamedTuple):
    """The fields of a date, not yet checked against the calendar."""

    year: int | None
    month: int
    day: int
    remainder: str  # the text before and after the date
    # Set only for the form `01/02/2024`, where `day` is the first number and `month` is the second.
    separator: str | None = None

    @property
    def required_order(self) -> str | None:
        """For the form `01/02/2024`, the only possible order if a number is above 12."""
        if self.day > 12:
            return DAY_FIRST
        return MONTH_FIRST if self.month > 12 else None

    @property
    def conventional_order(self) -> str | None:
        """The order that the separator implies: no locale writes `month.day.year`."""
        return DAY_FIRST if self.separator == "." else None

    def to_date(self, order: str | None = None) -> dt.date:
        """Raises `ValueError` if the year is missing or the date does not exist."""
        if self.year is None:
            raise ValueError("the date has no year")
        if self.separator and order == MONTH_FIRST:
            return dt.date(self.year, month=self.day, day=self.month)
        return dt.date(self.year, self.month, self.day)


class ParsedDate(NamedTuple):
    date: dt.date | None
    is_approximate: bool = False  # computed from the current date, so it can differ between crawls


def match_date(text: str, locale: str | None) -> DateMatch | None:
    """Finds an absolute date in `text`, which must be the output of `remove_time_of_day`."""
    if match := _YEAR_FIRST.search(text) or _COMPACT.fullmatch(text):
        return DateMatch(int(match[1]), int(match[2]), int(match[3]), _get_remainder(match))
    named_matches = [match for pattern in _NAMED_MONTH_PATTERNS for match in pattern.finditer(text)]
    for match in sorted(named_matches, key=lambda match: not match["year"]):
        if month := _load_month_numbers(locale).get(fold_text(match["month"])):
            return DateMatch(_parse_year(match["year"]), month, int(match["day"]), _get_remainder(match))
    if match := _YEAR_LAST.search(text) or _SPACED_YEAR_LAST.fullmatch(text):
        return DateMatch(_parse_year(match[4]), int(match[3]), int(match[1]), _get_remainder(match), match[2])
    return None


def remove_time_of_day(text: str) -> str:
    """Removes the time with its zone, and collapses whitespace."""
    text = " ".join(text.split())
    return _TIME_OF_DAY.sub("", text).strip() if ":" in text else text


def find_time_of_day(text: str) -> dt.time | None:
    """Returns the time in `text` as written, to the second and without its zone."""
    match = _CLOCK_TIME.search(text)
    if not match:
        return None
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"].lower() in ("pm", "ös") else 0)
    try:
        return dt.time(hour, int(match["minute"]), int(match["second"] or 0))
    except ValueError:
        return None


@lru_cache(maxsize=10_000)
def parse_date(text: str | None, locale: str | None, today: dt.date) -> ParsedDate:
    """Parses a date on a page. `locale` decides `01/02/2024`; `3 gün önce` and `4 Mart` count back from `today`."""
    text = " ".join((text or "").split())
    if not text or len(text) > MAX_DATE_LENGTH:
        return ParsedDate(None)
    match = match_date(remove_time_of_day(text), locale)
    if match is None:
        date = _parse_relative_date(text, locale, today)
        return ParsedDate(date, is_approximate=date is not None)
    try:
        if match.year is None:
            is_later_in_year = (match.month, match.day) > (today.month, today.day)
            year = today.year - 1 if is_later_in_year else today.year
            return ParsedDate(dt.date(year, match.month, match.day), is_approximate=True)
        if match.separator is None:
            return ParsedDate(match.to_date())
        return ParsedDate(match.to_date(match.required_order or match.conventional_order or _get_order(locale)))
    except ValueError:
        return ParsedDate(None)


def convert_serial_date(number: float) -> dt.date:
    return convert_serial_datetime(number).date()


def convert_serial_datetime(number: float) -> dt.datetime:
    """Converts a spreadsheet's day number, or Unix time in s, ms, µs or ns. Raises `ValueError` for other numbers."""
    if 20_000 <= number < 80_000:  # 1954 to 2119
        return _SPREADSHEET_EPOCH + dt.timedelta(days=int(number), seconds=min(round(number % 1 * 86_400), 86_399))
    for ticks_per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / ticks_per_second < 5e9:  # 1973 to 2128
            return _UNIX_EPOCH + dt.timedelta(seconds=number // ticks_per_second)
    raise ValueError(f"{number} is neither a spreadsheet's day number nor a Unix time")


def _get_remainder(match: re.Match[str]) -> str:
    return f"{match.string[: match.start()]} {match.string[match.end() :]}".strip()


def _parse_year(digits: str | None) -> int | None:
    if digits is None:
        return None
    year = int(digits)
    return year if len(digits) == 4 else dt.datetime.strptime(f"{year:02}", "%y").year


def _get_order(locale: str | None) -> str:
    return MONTH_FIRST if _load_locale_data(locale).get("date_order") == "MDY" else DAY_FIRST


@cache
def _load_locale_data(locale: str | None) -> dict[str, Any]:
    """Returns dateparser's data for the locale (`en-GB`), else for its language (`en`), else for English."""
    from dateparser.languages.loader import default_loader  # takes a quarter of a second to import

    language, _, region = (locale or "en").replace("_", "-").partition("-")
    for name in (f"{language.lower()}-{region.upper()}", language.lower()):
        with suppress(ValueError):
            return dict(default_loader.get_locale(name).info)
    return _load_locale_data("en")


@cache
def _load_month_numbers(locale: str | None) -> dict[str, int]:
    """Maps folded month names to numbers.

    Themes leave month names in English and pages misstate their language, so other languages' full names are included.
    """
    return {
        fold_text(name): number
        for language in (*_FALLBACK_LANGUAGES, "en", locale)
        for number, key in enumerate(_MONTH_KEYS.split(), 1)
        for name in _load_locale_data(language)[key]
        if len(name) > 3 or language in ("en", locale)
    }


def _parse_relative_date(text: str, locale: str | None, today: dt.date) -> dt.date | None:
    """Parses the longest n-gram of `text` that is a relative date: `3 gün önce` in `3 gün önce yazıldı`."""
    import dateparser

    settings: Any = {"RELATIVE_BASE": dt.datetime.combine(today, dt.time(12)), "PARSERS": ["relative-time"]}
    words = re.sub(r"(?i)\bbir\b", "1", text).split()
    ngrams = [
        " ".join(words[start : start + length])
        for length in range(min(len(words), _MAX_RELATIVE_WORD_COUNT), 0, -1)
        for start in range(len(words) - length + 1)
    ]
    page_language = _load_locale_data(locale)["name"].partition("-")[0]
    for language in dict.fromkeys([page_language, "en"]):
        for ngram in ngrams:
            with suppress(ValueError, OverflowError):
                parsed = dateparser.parse(ngram, languages=[language], settings=settings)
                if parsed and parsed.date() <= today:
                    return dt.date(parsed.year, parsed.month, parsed.day)
    return None
