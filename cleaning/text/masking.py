"""Masks e-mail addresses, URLs, handles, phone numbers and account numbers.

Polars finds the few candidate spans, and `regex`, which supports lookaround, confirms them. Every quantifier
that could backtrack is bounded, so time stays linear in the text.
"""

import polars as pl
import regex

from cleaning.text import account_numbers, domain_lookalikes
from cleaning.text.series import map_matching, replace_matches

EMAIL = "<email>"
URL = "<url>"
HANDLE = "<handle>"
PHONE = "<phone>"
PLACEHOLDERS = (EMAIL, URL, HANDLE, PHONE, account_numbers.IBAN, account_numbers.CARD, account_numbers.NATIONAL_ID)

# A URL doesn't end in the sentence's punctuation, and only holds brackets in pairs.
_URL_CHARACTER = r"""[^\s<>"“”‘’'()\[\]{}…\p{So}]"""
_URL_TAIL = rf"(?:{_URL_CHARACTER}|\({_URL_CHARACTER}{{0,200}}\))*(?<![.,;:!?*])"
_LABEL = r"[\p{L}0-9][\p{L}0-9-]{0,62}"
_COUNTRY_SUFFIX = r"(?:\.(?:tr|uk|au|br|nz|az|cy|za|cn|mx|ar|jp)(?![\p{Ll}0-9]))?"
_GENERIC_TLDS = "com|net|org|edu|gov|info"
_SHORT_TLDS = "be|ly|me|gl|io|tv|co|cc|gg|fm|to"  # also words, so they count only before a path

_URL_WITH_SCHEME = regex.compile(
    rf"(?i)(?:(?:https?|ftp)://|(?<![\p{{L}}0-9@])www\.(?={_LABEL}\.\p{{L}}))(?=[\w\[]){_URL_TAIL}"
)
_EMAIL = regex.compile(
    rf"(?<!\w)\w(?:\.?[\w%+-]){{0,63}}+(?:@|(?i: ?[\[(]at[\])] ?))(?:"
    # After a common top-level domain, the next sentence may follow without a space: ad@gmail.comNot:
    rf"(?:{_LABEL}\.){{1,5}}?(?:(?:{_GENERIC_TLDS})(?![\p{{Ll}}0-9])|(?i:{_GENERIC_TLDS})\b){_COUNTRY_SUFFIX}"
    # Any other needs a stricter pattern, since `cr@p.The` and `D@bbe.ilk` have the same shape.
    rf"|(?<=[\w.%+-]{{3}}@)(?=[\w-]{{3}}|\w{{1,2}}\.\w+\.)(?:{_LABEL}\.){{1,5}}(?:[a-z]{{2,24}}|[A-Z]{{2,24}})\b"
    rf"|(?:{_LABEL}\.){{1,5}}(?:co\.[a-z]{{2}}|ac\.[a-z]{{2}}|io|co|ru|fr|nl|uk|tr|ca|example|test|invalid)\b"
    r"|(?i:gmail|hotmail|yahoo|outlook|icloud|yandex|mynet)(?:\.?com)?)"
)
# Addresses with spaces, or with `at` and `dot` spelled out: `ad.soyad @ example.com`, `ad (at) example nokta com`.
_MAIL_PROVIDER = "gmail|hotmail|yahoo|outlook|icloud|yandex|mynet|gmx|protonmail"
_SPELLED_DOT = r" ?[\[({] ?(?:dot|nokta) ?[\])}] ?| (?:dot|nokta) "
_SPELLED_AT = r" ?[\[({] ?(?:at|et|@) ?[\])}] ?"
_SPACED_DOT = rf"(?: {{0,2}}\. {{0,2}}|{_SPELLED_DOT})"
_SPACED_TLDS = rf"co{_SPACED_DOT}uk|io|ru|fr|nl|uk|tr"
_WORD_TLDS = "de|it|es|be|me|co|ca|ch|at|az|eu|us|biz|dev|app|example|test|invalid"  # after `. `, these are prose
_SPACED_EMAIL = regex.compile(
    # In English, `@` between spaces is also the preposition: `bought it @ amazon.com`.
    rf"(?i)(?<![\w.])(?!(?:it|this|these|them|one|me|us|out) +@ )\w(?:(?:\.|{_SPELLED_DOT})?[\w%+-]){{1,63}}+"
    rf"(?:\s{{0,2}}@\s{{0,2}}|{_SPELLED_AT}"
    rf"| (?:at|et) (?=(?:{_MAIL_PROVIDER}){_SPACED_DOT}|{_LABEL}(?:{_SPELLED_DOT})))"
    r"(?!(?<=@ )(?:www|amazon|ebay|imdb)\.)"
    rf"(?:{_LABEL}\.){{0,3}}(?:"
    # After a handle or a complete address, `. Net` starts the next sentence: `teşekkürler @ornek. Net bir cevap`.
    rf"(?!(?<=\s@)\w+\. (?:net|info)\b|(?<=\.)(?:{_GENERIC_TLDS}|tr)\b)"
    rf"{_LABEL}{_SPACED_DOT}(?:{_GENERIC_TLDS}|{_SPACED_TLDS})"
    rf"|(?:{_MAIL_PROVIDER})(?:{_SPACED_DOT}(?:de|it|es)| ?com)?"
    rf"|(?<!\s@){_LABEL}\.(?:{_WORD_TLDS})"
    rf")(?:{_SPACED_DOT}tr|\.[a-z]{{2}}(?<=\.(?:uk|au|br|nz|az|cy)))?(?![\p{{L}}0-9/])"
)
_PLAIN_ADDRESS = regex.compile(r"[\w.%+-]+@[\w.-]+")
_SPACED_EMAIL_PREFILTER = (
    rf"(?i)(?:\s@|@\s)\s?(?:{_MAIL_PROVIDER}|[^\s@]+\.(?:{_GENERIC_TLDS}|{_SPACED_TLDS}|{_WORD_TLDS}))"
    rf"|@\s{{0,2}}[^\s@]+(?: +\. *|\. +| (?:dot|nokta) )(?:{_GENERIC_TLDS}|{_SPACED_TLDS})"
    rf"|@(?:{_MAIL_PROVIDER})(?: com| +\.|\. )"
    rf"|[\[({{] ?(?:at|et|@|dot|nokta) ?[\])}}]| (?:dot|nokta) (?:{_GENERIC_TLDS})| (?:at|et) (?:{_MAIL_PROVIDER})"
)
# Sentences often lack a space after the period, so the word before `twitter.com` is no subdomain.
_SUBDOMAIN = r"[A-Za-z0-9-]{1,63}\.(?!(?i:twitter|facebook|instagram|youtube)\.)"
_BARE_DOMAIN = regex.compile(
    rf"(?<![\p{{L}}0-9@-])(?:{_SUBDOMAIN}){{0,2}}?{_LABEL}\.(?:"
    r"(?:(?:blogspot|tumblr|wordpress)\.com|(?:com|org|edu|gov)(?![\p{Ll}0-9])"
    rf"|(?:Com|COM|ORG|net|info|co\.uk|gen\.tr|web\.tr)\b){_COUNTRY_SUFFIX}(?:/{_URL_TAIL})?"
    rf"|(?:{_SHORT_TLDS})/(?=[\w@]{{3}}){_URL_TAIL})"
)
# After a letter or a symbol, @ is part of an obfuscated profanity: f#@king, bad-@ss.
_HANDLE = regex.compile(
    r"(?<![\w@#$%&*^+-])@(?!(?i:ss(?:es|holes?)?)\b|\d+(?:[ap]m|k?hz|db|v|x)\b)(?=[\w.]{0,29}\p{L})"
    r"(?=\w{2}[\w.]?\w|\w\.\w\w)\w{1,30}(?:\.[a-z0-9_]{1,30}\b){0,3}"
)
_GAP = r"[ .-]?"
_PHONE = regex.compile(
    r"(?<![\p{N}$€£₺#/=]|\d[.,-]|[A-Za-z]{2}(?=\d{11}))(?:"
    r"(?:\+ ?|00(?=90|44|49|1[ .-]))[1-9](?:[ .()-]{0,2}\d){8,13}"  # international
    rf"|(?:\(0 ?[2-58]\d\d\)|0 ?\([2-58]\d\d\)|0{_GAP}[2-58]\d\d|90 ?5\d\d){_GAP}\d{{3}}{_GAP}\d\d{_GAP}\d\d"
    r"|(?:\([2-58]\d\d\) ?|[2-58]\d\d[ .-])\d{3}[ .-]\d\d[ .-]\d\d"  # Turkish, without the 0
    r"|5[0345]\d ?(?!0{5})\d{7}"  # a Turkish mobile, without the 0
    r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}"  # North American
    r"|0(?:[17]\d{3} ?\d{3} ?\d{3}|2\d \d{4} \d{4}|[138]\d\d \d{3} \d{4})"  # British
    r")(?!\d|[.,-]\d)"
)

_ADDRESS_PREFILTER = (
    r"@|://|(?i:www\.|[\[(]at[\])])|\.(?:com|Com|COM|org|ORG|edu|gov|net|info|co\.uk|gen\.tr|web\.tr)"
    rf"|\.(?:{_SHORT_TLDS})/"
)
_PHONE_PREFILTER = r"[0-9][0-9 ().-]{7,}[0-9]"
_ACCOUNT_PREFILTER = rf"[0-9](?:{account_numbers.SEPARATOR}{{0,3}}[0-9]){{9}}"
CHANGED_INPUTS = rf"(?:{_SPACED_EMAIL_PREFILTER})|{_ACCOUNT_PREFILTER}|\pL\.(?:net|info|(?:{_SHORT_TLDS})/)"


def mask_personal_data(texts: pl.Series) -> pl.Series:
    texts = map_matching(texts, _SPACED_EMAIL_PREFILTER, _mask_spaced_emails)
    address_span = rf"\S*(?:(?i: ?[\[(]at[\])] ?)|{_ADDRESS_PREFILTER})\S*{domain_lookalikes.FOLLOWING_CONTEXT}?"
    texts = replace_matches(texts, address_span, _mask_addresses, prefilter=_ADDRESS_PREFILTER)
    return _mask_numbers(texts)


def mask_within_urls(urls: pl.Series) -> pl.Series:
    """Masks the e-mail addresses and numbers in each URL, and keeps the rest of it."""
    urls = map_matching(urls, "@", lambda url: str(_EMAIL.sub(EMAIL, url)))
    return _mask_numbers(urls)


def _mask_numbers(texts: pl.Series) -> pl.Series:
    texts = map_matching(texts, _ACCOUNT_PREFILTER, account_numbers.mask_account_numbers)
    # The span includes the characters before the number that `_PHONE` looks behind at.
    number_span = r"[^\s0-9]{0,3}(?:\+ )?[0-9][0-9 ().,+-]{7,}[0-9]"
    return replace_matches(texts, number_span, _mask_phones, prefilter=_PHONE_PREFILTER)


def _mask_addresses(span: str) -> str:
    # The order matters: a URL with a scheme may contain @, and an e-mail address ends in a bare domain.
    span = _URL_WITH_SCHEME.sub(URL, span)
    span = _EMAIL.sub(EMAIL, span)
    span = _BARE_DOMAIN.sub(lambda match: match[0] if domain_lookalikes.is_sentence_boundary(match) else URL, span)
    return str(_HANDLE.sub(HANDLE, span))


def _mask_spaced_emails(text: str) -> str:
    # A plain address is left to `_mask_addresses`, which knows whether it is part of a URL.
    return str(_SPACED_EMAIL.sub(lambda match: match[0] if _PLAIN_ADDRESS.fullmatch(match[0]) else EMAIL, text))


def _mask_phones(span: str) -> str:
    return str(_PHONE.sub(PHONE, span))
