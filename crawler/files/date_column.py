"""Parses the dates of one table, and never guesses whether 01/02/2024 is in January or February."""

import datetime as dt
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from crawler.errors import CrawlerError
from crawler.files import cell_parsers
from crawler.files.report import BadRow, format_value
from crawler.parsing import dates
from crawler.parsing.missing_values import is_missing

type DateAndTime = tuple[dt.date | None, dt.time | None]

ORDER_DESCRIPTIONS = {dates.DAY_FIRST: "day first", dates.MONTH_FIRST: "month first"}

_MAX_CACHE_SIZE = 100_000
_MIDNIGHT = dt.time()
_ISO_DATETIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
_UNIX_TIME = re.compile(r"\d{9,}")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
# A cell may have a weekday or a time (`14.05`, `3 pm`) next to its date. Another number may be part of a second date.
_ALLOWED_REMAINDER = re.compile(r"\D*(?:\d\d?[.h]\d\d(?:\.\d\d)?|\d\d? ?[ap]m)?\D*", re.IGNORECASE)


class AmbiguousDateError(Exception):
    """The date is valid in both orders, and no earlier date has determined the order."""


class DateColumn:
    """All dates of a table share one order of day and month: `order` if given, or else the one inferred from them."""

    def __init__(self, language: str | None, order: str | None) -> None:
        self._language = language or "tr"
        self._configured_order = order
        self._order = order
        self.cache: dict[str, DateAndTime] = {}

    def parse_cell(self, value: Any) -> DateAndTime:
        """Midnight is no time of day, since writers add it to plain dates."""
        if type(value) is str:
            if value in self.cache:
                return self.cache[value]
            if _ISO_DATETIME.match(value):
                with suppress(ValueError):
                    return _split_datetime(dt.datetime.fromisoformat(value))
        elif isinstance(value, dt.date):
            return _split_datetime(value) if isinstance(value, dt.datetime) else (value, None)
        if is_missing(value):
            return None, None
        text = cell_parsers.parse_text(value, "date").strip()[: dates.MAX_DATE_LENGTH]
        date_text = dates.remove_time_of_day(text)
        if date_text not in self.cache:
            if len(self.cache) > _MAX_CACHE_SIZE:
                self.cache.clear()
            try:
                self.cache[date_text] = self._parse_text(date_text)
            except OverflowError, ValueError:
                raise BadRow("date", f"the date {format_value(value)} is not a valid day, month and year") from None
        date, time = self.cache[date_text]
        if ":" in text:
            time = dates.find_time_of_day(text)
        return date, None if time == _MIDNIGHT else time

    def infer_order(self, later_values: Iterable[Any]) -> bool:
        """Sets the order from the first unambiguous date. Returns False if there is none."""
        for value in later_values:
            with suppress(BadRow, AmbiguousDateError):
                self.parse_cell(value)
            if self._order:
                return True
        return False

    def _parse_text(self, text: str) -> DateAndTime:
        match = None if _UNIX_TIME.fullmatch(text) else dates.match_date(text, self._language)
        if match is None:
            if not _NUMBER.fullmatch(text):
                raise ValueError(f"{text!r} has no date")
            return _split_datetime(dates.convert_serial_datetime(float(text.replace(",", "."))))
        if not _ALLOWED_REMAINDER.fullmatch(match.remainder):
            raise ValueError(f"{text!r} has numbers that are not part of its date")
        if match.separator is None or match.day == match.month:
            return match.to_date(), None
        order = self._configured_order or match.required_order or self._order or match.conventional_order
        if order is None:
            raise AmbiguousDateError
        date = match.to_date(order)
        if self._order and order != self._order:
            raise CrawlerError(
                f"{text} has the {ORDER_DESCRIPTIONS[order]}, and other dates have the "
                f"{ORDER_DESCRIPTIONS[self._order]}: correct the file, or give --date-order"
            )
        self._order = order
        return date, None


def _split_datetime(value: dt.datetime) -> DateAndTime:
    time = dt.time(value.hour, value.minute, value.second)
    return value.date(), None if time == _MIDNIGHT else time
