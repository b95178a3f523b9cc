"""Parses single cells. Each parser raises `BadRow` for an invalid or ambiguous value, naming it by `field_name`."""

import ast
import datetime as dt
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any
from uuid import UUID

import orjson

from crawler.files.report import BadRow, format_value
from crawler.parsing import dates
from crawler.parsing.missing_values import is_missing
from crawler.parsing.ratings import parse_strict_rating
from crawler.schema_inference import flatten_record
from crawler.schema_inference.name_evidence import score_name
from crawler.schema_inference.vocabulary import load_vocabulary, normalize_name
from db.records import MAX_ID_LENGTH, MAX_TEXT_LENGTH

SPLITS_BY_NAME = {
    **dict.fromkeys(("train", "training", "egitim"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "dogrulama"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}

_LITERAL_ERRORS = (MemoryError, RecursionError, SyntaxError, TypeError, ValueError)
_MAX_LITERAL_LENGTH = 5_000_000
_MAX_RATING_LENGTH = 100
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
_VOTE_PHRASE = re.compile(r"(?:([\d.,]+)|one|bir) (?:people|person|kişi)\b", re.IGNORECASE)
_MAX_EXACT_NUMBER = 10**15  # Excel keeps 15 digits


def parse_text(value: Any, field_name: str) -> str:
    """Accepts numbers too, since Excel stores the title `1917` and the review `10` as numbers."""
    if type(value) is str:
        if len(value) > MAX_TEXT_LENGTH:
            raise BadRow(
                "size", f"the {field_name} has {len(value):,} characters, and the limit is {MAX_TEXT_LENGTH:,}"
            )
        return value
    if value is None or value != value:
        return ""
    if type(value) is float and value.is_integer():
        return str(int(value))
    if isinstance(value, int | float | Decimal | dt.date | dt.time | UUID):
        return str(value)
    if isinstance(value, bytes):
        return parse_text(value.decode(errors="replace"), field_name)
    raise BadRow("value", f"the {field_name} {format_value(value)} is not text")


def parse_optional_text(value: Any, field_name: str) -> str | None:
    return parse_text(value, field_name) or None


def join_text_parts(values: Iterable[Any]) -> str:
    """Joins a text's parts, such as pros and cons, as paragraphs."""
    placeholders = load_vocabulary().values["empty_text_parts"]
    texts = (parse_text(value, "text").strip() for value in values if not is_missing(value))
    return "\n\n".join(text for text in texts if len(text) > 20 or normalize_name(text) not in placeholders)


def _decode_id(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.hex()


def parse_id(value: Any, field_name: str, normalize: bool) -> str:
    """If `normalize` is set, the id is trimmed and converted to NFC."""
    if type(value) is str and len(value) <= MAX_ID_LENGTH and "E+" not in value:
        return unicodedata.normalize("NFC", value.strip()) if normalize else value
    id_text = _decode_id(value) if type(value) is bytes else parse_text(value, field_name)
    if len(id_text) > MAX_ID_LENGTH:
        raise BadRow("size", f"the {field_name} has {len(id_text):,} characters, and the limit is {MAX_ID_LENGTH}")
    is_rounded_number = type(value) is float and abs(value) >= _MAX_EXACT_NUMBER
    if is_rounded_number or (normalize and "E+" in id_text and _ROUNDED_ID.fullmatch(id_text)):
        raise BadRow(
            "value", f"the {field_name} {format_value(value)} has lost digits as a number: save the column as text"
        )
    return unicodedata.normalize("NFC", id_text.strip()) if normalize else id_text


def parse_rating(value: Any, field_name: str = "rating") -> tuple[float | None, float | None]:
    """Returns the rating, and its scale if the value states one, as `8/10` does."""
    if type(value) is str and len(value) < _MAX_RATING_LENGTH:
        return _parse_rating_text(value, field_name)
    if type(value) in (int, float, Decimal) and abs(value) < _MAX_EXACT_NUMBER:
        return float(value), None
    if is_missing(value):
        return None, None
    if isinstance(value, dt.date):
        raise BadRow(
            "rating",
            f"the {field_name} is the date {value}: Excel converts 4.5 to a date, so format the column as text",
        )
    raise BadRow("rating", f"the {field_name} {format_value(value)} is not a number")


@lru_cache(1000)
def _parse_rating_text(value: str, field_name: str) -> tuple[float | None, float | None]:
    if is_missing(value):
        return None, None
    parsed = parse_strict_rating(value)
    if parsed is None or any(number and number >= _MAX_EXACT_NUMBER for number in parsed):
        raise BadRow("rating", f"the {field_name} {format_value(value)} is not a number")
    return parsed


def parse_vote_count(value: Any) -> int | None:
    if type(value) is int and 0 <= value < _MAX_EXACT_NUMBER:
        return value
    if is_missing(value) or value in (-1, "-1"):  # some datasets use -1 for an unknown count
        return None
    text = parse_text(value, "number of votes").strip()
    if re.fullmatch(r"\d{1,3}([.,]\d{3}){1,4}", text):
        return int(re.sub("[.,]", "", text))
    if match := re.fullmatch(r"(\d{1,15})([.,]0)?", text):
        return int(match[1])
    if match := _VOTE_PHRASE.match(text):
        return parse_vote_count(match[1]) if match[1] else 1
    raise BadRow("value", f"the number of votes {format_value(value)} is not a count")


def parse_votes(value: Any) -> tuple[int | None, int | None]:
    """Returns the helpful and the total vote count, from `[2, 3]`, `2/3` or `2`."""
    if type(value) is str and (pair := re.fullmatch(r"\s*(?:\[(\d+), ?(\d+)\]|(\d+) ?/ ?(\d+))\s*", value)):
        value = [part for part in pair.groups() if part]
    if type(value) is list and len(value) == 2:
        return parse_vote_count(value[0]), parse_vote_count(value[1])
    return parse_vote_count(value), None


def parse_split(value: Any) -> str | None:
    if is_missing(value):
        return None
    if split_name := SPLITS_BY_NAME.get(normalize_name(parse_text(value, "split"))):
        return split_name
    raise BadRow("value", f"the split {format_value(value)} is not train, validation or test")


def parse_literal(text: str) -> Any:
    """Parses JSON or a Python literal, as pandas writes a list or a dict into a cell. Returns None for other text."""
    if len(text) > _MAX_LITERAL_LENGTH:
        return None
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    with warnings.catch_warnings(action="ignore"), suppress(*_LITERAL_ERRORS):
        return ast.literal_eval(text)
    return None


def parse_categories(value: Any) -> list[str] | None:
    """Parses a list, Amazon's list of paths, the `repr` of either as pandas writes it, or `Drama, Crime`."""
    if type(value) is not list:
        text = parse_text(value, "list of categories").strip()
        value = parse_literal(text) if re.match(r"""\[+["'\]]""", text) else None
        if type(value) is not list:
            value = [part.strip() for part in re.split(r"\|" if "|" in text else "[,;]", text)]
    names = (parse_text(name, "category") for part in value for name in (part if type(part) is list else [part]))
    return list(dict.fromkeys(filter(None, names))) or None


def parse_description(value: Any) -> str | None:
    parts = value if type(value) is list else [value]
    return "\n".join(filter(None, (parse_text(part, "description") for part in parts))) or None


def parse_extra(value: Any) -> dict[str, Any] | None:
    if is_missing(value):
        return None
    try:
        value = orjson.loads(value) if type(value) is str else value
        orjson.dumps([[[value]]], default=str)  # at the nesting depth that the store serializes it at
    except (orjson.JSONDecodeError, orjson.JSONEncodeError) as error:
        raise BadRow("value", f"the extra fields can't be stored as JSON: {error}") from None
    return (value or None) if type(value) is dict else {"extra": value}


def collect_extra(row: Mapping[str, Any], columns: Iterable[str]) -> tuple[dict[str, Any], dict[str, BadRow]]:
    """Returns the non-empty cells of `columns` as JSON values, and the errors of those that can't be stored."""
    extra = {}
    errors = {}
    for column in columns:
        value = row[column]
        try:
            if type(value) is str:
                if value:
                    extra[column] = parse_text(value, f"column {column!r}") if len(value) > MAX_TEXT_LENGTH else value
            elif type(value) is bytes:
                extra[column] = _decode_id(value)
            elif not is_missing(value) and value not in ([], {}):
                extra |= parse_extra({column: value}) or {}
        except BadRow as error:
            errors[column] = error
    return extra, errors


def parse_label(value: Any) -> str | None:
    if type(value) is bool:
        return str(value).lower()
    return None if is_missing(value) else parse_text(value, "label").strip()


def parse_flag(value: Any, field_name: str) -> bool | None:
    if type(value) is bool:
        return value
    if is_missing(value):
        return None
    word = normalize_name(parse_text(value, field_name).removesuffix(".0"))
    words = load_vocabulary().values
    if word not in words["true"] and word not in words["false"]:
        raise BadRow("value", f"the {field_name} {format_value(value)} is neither true nor false")
    return word in words["true"]


def parse_reply(value: Any) -> str | None:
    """Parses a text, an object with a text, a list of such objects, or the `repr` of either as pandas writes it."""
    if type(value) is str and len(value) <= MAX_TEXT_LENGTH and value.startswith(("{'", '{"', "[{", "[]")):
        if (parsed := parse_literal(value)) is None:
            raise BadRow("value", f"the reply {format_value(value)} is neither a text nor an object")
        value = parsed
    if is_missing(value) or value in ([], {}):
        return None
    parts = [
        _find_reply_text(part) if type(part) is dict else part for part in (value if type(value) is list else [value])
    ]
    return parse_text("\n\n".join(parse_text(part, "reply") for part in parts), "reply") or None


def _find_reply_text(reply: dict[str, Any]) -> Any:
    for name, value in flatten_record(reply).items():
        if type(value) is str and not score_name(name).keys().isdisjoint(("text", "reply")):
            return value
    return reply


def parse_time(value: Any) -> dt.time | None:
    if isinstance(value, dt.time):
        return value
    if is_missing(value):
        return None
    if (time := dates.find_time_of_day(parse_text(value, "time")[: dates.MAX_DATE_LENGTH])) is None:
        raise BadRow("date", f"the time {format_value(value)} is not a time of day")
    return time


# The fields of a review whose parsing needs no other cell and no option.
PARSERS_BY_FIELD: dict[str, Callable[[Any], Any]] = {
    "title": lambda value: parse_text(value, "title") or None,
    "label": parse_label,
    "reply": parse_reply,
    "verified": partial(parse_flag, field_name="verified flag"),
    "time": parse_time,
    "helpful_yes": parse_vote_count,
    "helpful_all": parse_vote_count,
    "split": parse_split,
    "url": partial(parse_optional_text, field_name="URL"),
    "extra": parse_extra,
    "author_extra": parse_extra,
}
