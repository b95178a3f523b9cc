"""Statistics of a column's sample values. Each is computed only if a decision needs it."""

import datetime as dt
import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from typing import Any

from crawler.parsing import dates
from crawler.parsing.missing_values import is_missing
from crawler.parsing.ratings import parse_strict_rating, split_rated_headline
from crawler.schema_inference.vocabulary import load_vocabulary, normalize_name

_MAX_TESTED_VALUES = 60
_MAX_SHORT_LENGTH = 80  # characters
_MAX_COUNTED_LENGTH = 1000  # characters
_LONG_TEXT_WORD_COUNT = 60
_NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d+)*|[.,]\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
_URL = re.compile(r"(?:https?://|www\.|/)\S+")
_RESOURCE_PATH = re.compile(r"[a-z]\w*/[^\s/]+(?:/[a-z]\w*/[^\s/]+)+")
_YEAR = re.compile(r"(?:19|20)\d\d|\d[-/.]\w+[-/.]\d\d")
_RELATIVE_DATE = re.compile(r".{0,30}\b(?:ago|önce|once)\b.{0,12}|yesterday|today|dün|bugün", re.IGNORECASE)


class ColumnProfile:
    """A share is a fraction of the values that are not missing."""

    def __init__(self, name: str, cells: Sequence[Any], row_count: int) -> None:
        self.name = name
        self._cells = cells
        self._row_count = row_count

    @cached_property
    def values(self) -> list[Any]:
        return [cell for cell in self._cells if not is_missing(cell) and cell not in ([], {})]

    @cached_property
    def strings(self) -> list[str]:
        return [str(value)[:_MAX_COUNTED_LENGTH].strip() for value in self.values]

    @property
    def fill_share(self) -> float:
        return len(self.values) / self._row_count

    @cached_property
    def distinct_count(self) -> int:
        return len(set(self.strings))

    @property
    def distinct_share(self) -> float:
        return self.distinct_count / max(1, len(self.values))

    @cached_property
    def run_share(self) -> float:
        """The share of values that equal the previous one. It is high for items, whose reviews are adjacent."""
        return sum(first == second for first, second in pairwise(self.strings)) / max(1, len(self.values) - 1)

    @cached_property
    def is_grouped(self) -> bool:
        """Whether values repeat, and nearly all equal values are adjacent."""
        run_count = 1 + sum(first != second for first, second in pairwise(self.strings))
        return self.run_share >= 0.4 and run_count <= 1.2 * self.distinct_count

    @cached_property
    def mean_word_count(self) -> float:
        return self._compute_mean(lambda value: len(str(value)[:_MAX_COUNTED_LENGTH].split()))

    @cached_property
    def is_scalar(self) -> bool:
        return self._compute_mean(lambda value: isinstance(value, list | dict)) < 0.5

    @cached_property
    def holds_words(self) -> bool:
        """Whether the values are strings other than numbers, URLs, booleans, dates and ratings."""
        other_share = max(self.number_share, self.url_share, self.boolean_share, self.rating_share)
        is_string = self._compute_mean(lambda value: isinstance(value, str | bytes)) >= 0.5
        return is_string and other_share < 0.7 and self.date_share + self.relative_date_share < 0.7

    @cached_property
    def is_categorical(self) -> bool:
        """Whether there are a few distinct short values."""
        has_few_values = self.distinct_share <= 0.2 or self.label_share >= 0.8
        return bool(self.values) and has_few_values and self.mean_word_count <= 4

    @cached_property
    def prose_score(self) -> float:
        """From 0 to 1. It is highest for long, varied strings in every row."""
        if not self.holds_words:
            return 0
        length_score = min(1, math.log1p(self.mean_word_count) / math.log1p(_LONG_TEXT_WORD_COUNT))
        return length_score * min(1, 0.2 + self.distinct_share) * min(1, 0.5 + self.fill_share)

    @cached_property
    def number_share(self) -> float:
        return self._compute_mean(lambda value: parse_number(value) is not None)

    @cached_property
    def numbers(self) -> set[float]:
        return {number for value in set(self.strings) if (number := parse_number(value)) is not None}

    @cached_property
    def is_row_number(self) -> bool:
        """Whether the values count up from 0 or 1. Rows may have been removed since they were numbered."""
        if len(self.values) < 2 or self.number_share < 1 or parse_number(self.values[0]) not in (0, 1):
            return False
        steps = [(parse_number(second) or 0) - (parse_number(first) or 0) for first, second in pairwise(self.values)]
        return steps.count(1) >= 0.8 * len(steps)

    @cached_property
    def rating_share(self) -> float:
        return self._compute_short_share(lambda text: parse_strict_rating(text) is not None)

    @cached_property
    def rated_headline_share(self) -> float:
        return self._compute_mean(lambda value: split_rated_headline(value) is not None)

    @cached_property
    def url_share(self) -> float:
        return self._compute_mean(lambda value: type(value) is str and bool(_URL.fullmatch(value)))

    @cached_property
    def resource_path_share(self) -> float:
        """The share of values such as `places/7/reviews/12`, which Google's APIs give as a record's `name`."""
        return self._compute_mean(lambda value: type(value) is str and bool(_RESOURCE_PATH.fullmatch(value)))

    @cached_property
    def boolean_share(self) -> float:
        values = load_vocabulary().values
        return self._compute_short_share(lambda text: normalize_name(text) in values["true"] | values["false"])

    @cached_property
    def label_share(self) -> float:
        labels = load_vocabulary().values["labels"]
        return self._compute_short_share(lambda text: normalize_name(text).removeprefix("label") in labels)

    @cached_property
    def opinion_share(self) -> float:
        opinions = load_vocabulary().values["opinions"]
        return self._compute_short_share(lambda text: not opinions.isdisjoint(map(normalize_name, text.split())))

    @cached_property
    def first_person_share(self) -> float:
        words = load_vocabulary().values["personal"]
        return self._compute_mean(lambda value: not words.isdisjoint(map(normalize_name, str(value)[:300].split())))

    @cached_property
    def person_name_share(self) -> float:
        """The share of values such as `Ayşe K.` and `A** K**`, which no site uses as an id."""
        return self._compute_short_share(lambda text: " " in text or "**" in text)

    @cached_property
    def anonymous_share(self) -> float:
        """The share of values such as `Amazon Customer`, which sites show in place of a name."""
        words = load_vocabulary().values["anonymous"]
        return self._compute_short_share(lambda text: normalize_name(text.rpartition(" ")[2]) in words)

    @cached_property
    def date_share(self) -> float:
        # The first test spares other columns the loading of month names.
        if self._compute_short_share(lambda text: bool(_YEAR.search(text))) < 0.3:
            return 0
        return self._compute_short_share(_is_date)

    @cached_property
    def serial_date_share(self) -> float:
        return self._compute_mean(_is_serial_date)

    @cached_property
    def relative_date_share(self) -> float:
        return self._compute_short_share(lambda text: bool(_RELATIVE_DATE.fullmatch(text)))

    @cached_property
    def time_share(self) -> float:
        return self._compute_short_share(lambda text: ":" in text and not dates.remove_time_of_day(text))

    def _compute_mean(self, measure: Callable[[Any], float]) -> float:
        tested_values = self.values[:: len(self.values) // _MAX_TESTED_VALUES + 1]
        return sum(map(measure, tested_values)) / max(1, len(tested_values))

    def _compute_short_share(self, predicate: Callable[[str], bool]) -> float:
        return self._compute_mean(
            lambda value: len(text := str(value).strip()) <= _MAX_SHORT_LENGTH and predicate(text)
        )


def parse_number(value: Any) -> float | None:
    if type(value) in (int, float, Decimal):
        value = str(value)
    if type(value) is not str or len(value) > _MAX_SHORT_LENGTH or not _NUMBER.fullmatch(value := value.strip()):
        return None
    has_grouped_digits = value.count(".") + value.count(",") > 1
    return None if has_grouped_digits else float(value.replace(",", "."))


def _is_date(text: str) -> bool:
    match = dates.match_date(dates.remove_time_of_day(text), "tr")
    return match is not None and match.year is not None and max(match.day, match.month) <= 31


def _is_serial_date(value: Any) -> bool:
    try:
        return dates.convert_serial_date(parse_number(value) or 0) > dt.date(1990, 1, 1)
    except ValueError:
        return False
