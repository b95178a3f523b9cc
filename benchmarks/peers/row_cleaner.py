"""The v2.2 text steps as they would be written for `datasets.map` or datatrove: a function of one Turkish text.

It uses derlem's patterns, so that the output is the same, and skips each step that a prefilter rules out.
"""

import unicodedata
from collections.abc import Callable
from typing import Any

import regex

from cleaning.text import account_numbers, characters, markup, masking, tokenization
from cleaning.typos import mapping
from turkish import casing, tokens


def _compile_substitution(pattern: str, replacement: Any) -> Callable[[str], str]:
    substitute = regex.compile(pattern).sub
    return lambda text: substitute(replacement, text)


_TAG_SUBSTITUTIONS = [
    _compile_substitution(r"<br ?/?>", "\n"),
    *(_compile_substitution(pattern, " ") for pattern in markup._HIDDEN_ELEMENTS),
    _compile_substitution(rf"(?i)</?(?:{markup._BLOCK_TAGS}){markup._TAG_END}", "\n"),
    _compile_substitution(r"(?i)(\w)</(?:a|span)><(?:a|span)" + markup._TAG_END, r"\1 "),
    _compile_substitution(rf"(?i)</?(?:{markup._INLINE_TAGS}){markup._TAG_END}", ""),
]
_has_bbcode = regex.compile(markup._BBCODE).search
_BBCODE_SUBSTITUTIONS = [_compile_substitution(*pair) for pair in markup._BBCODE_REPLACEMENTS]
_terminate_entities = _compile_substitution(markup._ENTITY_SPAN, lambda match: markup._terminate_entity(match[0]))
_decode_entities = _compile_substitution(markup._ENTITY, lambda match: markup._decode_entity(match[0]))
_is_unnormalized = regex.compile(characters._UNNORMALIZED).search
_UNICODE_SUBSTITUTIONS = [
    _compile_substitution(f"[\0\1{characters._INVISIBLE}]+", ""),
    _compile_substitution(f"[{characters._SPACES}]", " "),
    _compile_substitution(f"\r\n|[{characters._NEWLINES}]", "\n"),
    _compile_substitution(r"[\x80-\x9f]", lambda match: match[0].encode("latin-1").decode("cp1252")),
    _compile_substitution(f"(^|[^{characters._EMOJI}])\u200d+", r"\1"),
    lambda text: casing.remove_redundant_dots(unicodedata.normalize("NFC", text)),
]
_remove_spoiler_label = _compile_substitution(r"(?m)^ *spoiler: *(?:\n|\Z)", "")
_has_address = regex.compile(masking._ADDRESS_PREFILTER).search
_has_digits = regex.compile(masking._PHONE_PREFILTER).search
_has_spaced_email = regex.compile(masking._SPACED_EMAIL_PREFILTER).search
_has_account_digits = regex.compile(masking._ACCOUNT_PREFILTER).search
_remove_emoji = _compile_substitution(f"[{characters._EMOJI}][{characters._EMOJI}\u200d]*", " ")
_has_typographic_marks = regex.compile(f"[{tokenization._TYPOGRAPHIC_MARKS}]").search
_ASCII_TRANSLATION = str.maketrans(
    {mark: replacement for marks, replacement in tokenization._ASCII_REPLACEMENTS for mark in marks}
)
_has_run = regex.compile(r"[^\p{L}\p{N}\s]{2}").search
_PUNCTUATION_SUBSTITUTIONS = [
    *(_compile_substitution(*pair) for pair in ((r"\.\.+", " . "), ("--+", " - "), ("!!+", "!"), (r"\?\?+", "?"))),
    *(_compile_substitution(*pair) for pair in ((r"\?![!?]+", "?!"), (r"!\?[!?]+", "!?"))),
]
_has_rare_run = regex.compile(rf"([{regex.escape(tokenization._JOINING_MARKS + tokenization._OTHER_MARKS)}^])\1").search
_collapse_rare_runs = _compile_substitution(
    rf"{tokenization._RARE_RUN}|\^{{3,}}", lambda match: tokenization._collapse_run(match[0])
)
_has_emoticon_start = regex.compile("[:;=<]").search
_normalize_emoticons = _compile_substitution(
    rf"(?:{tokens.FALSE_EMOTICON}|{tokenization._ELONGATED_EMOTICON})\w*",
    lambda match: tokenization._normalize_emoticon(match[0]),
)
_split_word = regex.compile(rf"{tokenization._SPECIAL_TOKEN}|{tokens.LETTER}+").findall
_TYPOS = mapping.load_typo_map([mapping.BUILT_IN], "tr")


def clean_text(text: str) -> str:
    if "<" in text:
        for substitute in _TAG_SUBSTITUTIONS:
            text = substitute(text)
    if "[" in text and _has_bbcode(text):
        for substitute in _BBCODE_SUBSTITUTIONS:
            text = substitute(text)
    if "&" in text:
        text = _decode_entities(_terminate_entities(text))
    if _is_unnormalized(text):
        for substitute in _UNICODE_SUBSTITUTIONS:
            text = substitute(text)
    if "spoiler:" in text:
        text = _remove_spoiler_label(text)
    if ("@" in text or "(" in text or "[" in text) and _has_spaced_email(text):
        text = masking._mask_spaced_emails(text)
    if _has_address(text):
        text = masking._mask_addresses(text)
    if _has_digits(text):
        if _has_account_digits(text):
            text = account_numbers.mask_account_numbers(text)
        text = masking._mask_phones(text)
    text = _remove_emoji(text)
    text = casing.lower(text) if "I" in text else text.replace("İ", "i").lower()
    if _has_typographic_marks(text):
        text = text.translate(_ASCII_TRANSLATION)
    if _has_run(text):
        for substitute in _PUNCTUATION_SUBSTITUTIONS:
            text = substitute(text)
        if _has_rare_run(text):
            text = _collapse_rare_runs(text)
    if _has_emoticon_start(text):
        text = _normalize_emoticons(text)
    # Most words need no pattern at all.
    text_tokens = [token for word in text.split() for token in ((word,) if word.isalpha() else _split_word(word))]
    return " ".join([_TYPOS.get(token, token) for token in text_tokens])


def clean_batch(batch: dict[str, list[str]]) -> dict[str, list[str]]:
    return {"text": [clean_text(text) for text in batch["text"]]}
