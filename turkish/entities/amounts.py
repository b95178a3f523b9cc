"""Finds dates, times, money and percentages by rules, since labelled text has too few of them to learn from."""

import re
from collections.abc import Iterator

from turkish.morphology.readings import NUMBER_WORDS
from turkish.tokens import APOSTROPHES

_NUMBER_WORD = "|".join(NUMBER_WORDS)
_NUMBER = rf"(?:\d{{1,15}}(?:[.,]\d{{1,9}}){{0,5}}|(?:{_NUMBER_WORD}){{1,8}})(?: (?:{_NUMBER_WORD}|trilyon)){{0,8}}"
_SUFFIX = rf"(?:['{APOSTROPHES}]?[^\W\d_]*)"
_APOSTROPHE_SUFFIX = rf"['{APOSTROPHES}]\w+"
_HOUR = r"(?:[01]?\d|2[0-4])"
_MONTH = "ocak|şubat|mart|n[iİ]san|may[ıI]s|haziran|temmuz|ağustos|eylül|ekim|kas[ıI]m|aral[ıI]k"
_CURRENCY = r"(?:(?:türk|abd|amerikan) )?(?:lira|dolar|euro|avro|sterlin|kuruş)[^\W\d_]*|y?tl|usd|eur|[₺$€£]"
_RULES = {
    "PERCENT": rf"(?:% ?|yüzde |binde ){_NUMBER}(?:-\d{{1,3}})?(?:{_APOSTROPHE_SUFFIX})?|{_NUMBER} ?%{_SUFFIX}",
    "MONEY": rf"[₺$€£] ?{_NUMBER}{_SUFFIX}|{_NUMBER} ?(?:{_CURRENCY})(?:{_APOSTROPHE_SUFFIX})?",
    "DATE": rf"[0-3]?\d([./])[01]?\d\1\d{{4}}{_SUFFIX}|[0-3]?\d (?:{_MONTH}) \d{{4}}{_SUFFIX}",
    "TIME": rf"(?:saat )?{_HOUR}:[0-5]\d(?::[0-5]\d)?{_SUFFIX}|saat {_HOUR}(?:\.[0-5]\d{_SUFFIX}|{_APOSTROPHE_SUFFIX})",
}
_PATTERNS = {label: re.compile(rf"(?<![\w.,:])(?:{rule})(?!\w)", re.IGNORECASE) for label, rule in _RULES.items()}


def find_amounts(text: str) -> Iterator[tuple[int, int, str]]:
    for label, pattern in _PATTERNS.items():
        yield from ((*match.span(), label) for match in pattern.finditer(text))
