"""Masks IBANs, payment card numbers and Turkish national ids.

A pattern finds candidates and the checksum confirms them, so order numbers, barcodes and prices are kept.
python-stdnum is imported on first use, because most texts have no candidate.
"""

from collections.abc import Callable

import regex

IBAN = "<iban>"
CARD = "<card>"
NATIONAL_ID = "<id>"

SEPARATOR = r"[\s./_–-]"
_GAP = rf"{SEPARATOR}{{1,3}}"
_NUMBER_START = r"(?<![0-9$€£₺])"
_NUMBER_END = r"(?![0-9]|[.,][0-9]{1,2}(?![0-9/])| ?(?:[$€£₺]|(?i:tl|lira)\b))"

# The match ends anywhere after the IBAN. Its length depends on the country, and words or numbers may follow it.
_IBAN_CANDIDATE = regex.compile(
    rf"(?:[A-Za-z]{{2}}(?:: ?|{_GAP})?|{_NUMBER_START}(?=(?:[0-9]{SEPARATOR}{{0,3}}){{24}}))"
    rf"[0-9]{{2}}(?:{SEPARATOR}{{0,3}}[A-Za-z0-9]){{11,30}}"
)
_IBAN_GROUP = regex.compile(r"[0-9]+|[A-Za-z]+")
_MIN_IBAN_LENGTH = 15
_MIN_IBAN_DIGITS = 10

_CARD_CANDIDATES = [
    regex.compile(rf"{_NUMBER_START}(?<![0-9][.,](?=[0-9]{{5}})){layout}{_NUMBER_END}")
    for layout in (
        rf"(?:[0-9]{{4}}(?:{_GAP})?){{3}}[0-9]{{4}}",
        rf"3[0-9]{{3}}(?:{_GAP})?(?:[0-9]{{6}}(?:{_GAP})?[0-9]{{4,5}}|(?:[0-9]{{4}}{_GAP}){{2}}[0-9]{{2,3}})",
        rf"(?:[0-9]{{4}}(?:{_GAP})?){{4}}[0-9]{{3}}",
    )
]
# Issuer prefixes with their lengths: Visa, Mastercard and Maestro, Troy, JCB, Mir, Discover and UnionPay; American
# Express; Diners Club. The Luhn check alone passes a tenth of all numbers.
_CARD_ISSUER = regex.compile(r"(?=4|5[0-8]|2[2-7]|9792|35|6)\d{16}|[46]\d{18}|3[47]\d{13}|3[0689]\d{12}")
_NATIONAL_ID_CANDIDATE = regex.compile(
    rf"{_NUMBER_START}(?<![0-9][.,])(?:[0-9]{{11}}|(?<![0-9][ -])[0-9]{{2,4}}(?:[ -][0-9]{{2,5}}){{2,4}}){_NUMBER_END}"
)


def mask_account_numbers(text: str) -> str:
    # Longest first: a group of an IBAN's digits may pass the other checksums.
    text = _mask_matches(text, _IBAN_CANDIDATE, _get_iban_length, IBAN)
    for pattern in _CARD_CANDIDATES:
        text = _mask_matches(text, pattern, _get_card_length, CARD)
    return _mask_matches(text, _NATIONAL_ID_CANDIDATE, _get_national_id_length, NATIONAL_ID)


def _mask_matches(text: str, pattern: "regex.Pattern[str]", get_length: Callable[[str], int], placeholder: str) -> str:
    """`get_length` returns the length of a candidate's valid prefix, or 0. A rejected one may overlap a valid one."""
    segments: list[str] = []
    position = 0
    for match in pattern.finditer(text, overlapped=True):
        if match.start() >= position and (length := get_length(match[0])):
            segments += (text[position : match.start()], placeholder)
            position = match.start() + length
    return "".join(segments) + text[position:]


def _get_digits(candidate: str) -> str:
    return "".join(filter(str.isdigit, candidate))


def _get_iban_length(candidate: str) -> int:
    if len(_get_digits(candidate)) < _MIN_IBAN_DIGITS:
        return 0
    from stdnum import iban

    number = "TR" if candidate[0].isdigit() else ""  # Turkish writers often omit the country code
    for group in _IBAN_GROUP.finditer(candidate):
        number += group[0]
        if len(number) >= _MIN_IBAN_LENGTH and iban.is_valid(number, check_country=False):
            return int(group.end())
    return 0


def _get_card_length(candidate: str) -> int:
    digits = _get_digits(candidate)
    if not _CARD_ISSUER.fullmatch(digits):
        return 0
    from stdnum import luhn

    return len(candidate) if luhn.is_valid(digits) else 0


def _get_national_id_length(candidate: str) -> int:
    digits = _get_digits(candidate)
    if len(digits) != 11:
        return 0
    from stdnum.tr import tckimlik

    return len(candidate) if tckimlik.is_valid(digits) else 0
