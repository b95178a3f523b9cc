"""Rejects a correction that would change a word's tense or polarity.

A misspelt word has no analysis, so both it and the correction are searched for the surface forms of the suffixes.
A false match inside a root is harmless: it only keeps a word as it was typed.
"""

import re

from turkish.letters import fold_letters, get_consonant_key, is_subsequence
from turkish.morphology.readings import find_known_readings

_PERSON = r"(?:[mnk]|n[iu]z|l[ae]r)?"
_NEGATION = re.compile(
    r"(?<=..)(?:m[iu]?[yo]|m[iu]c|m[ae]?(?:d[iu]|d[ae]n|z|s[aeiu])|m[ae](?:[my]|$)|s[iu]z)|^de[gy]?il|^yok"
)
_TENSES = {
    "past": re.compile(rf"(?<=..)[dt][iu]{_PERSON}(?:y?s[ae]{_PERSON})?$|(?<=..[zry])d$|(?<=..m[ae])d$"),
    "reported": re.compile(r"(?<=..)m[iu]s"),
    "progressive": re.compile(r"(?<=..)(?:[iu]y?|y)o"),
    "future": re.compile(r"(?<=..)c[ae](?:[kgmnz]|$)"),
    "aorist": re.compile(r"(?<=..)(?:m[ae]?z|[aeiu]r(?=d[iu]|m[iu]s|[iu][mz]$|s[aeiu]))"),
}
_NEGATIVE_TAGS = frozenset(("Neg", "Unable", "Without"))
_VERB_NEGATION = re.compile(r"m(?=[aeiu]?d(?:[iu]|$)|[iu]?yo|[ae]?m[iu]s|[ae]z|zd(?:[iu]|$))")
_REPEATS = re.compile(r"(?!mm[iu]s)(.)\1+")  # `yanmmış` may be `yanmamış`


def preserves_meaning(typed: str, correction: str) -> bool:
    """Checks the correction of a typo. Both arguments are in lower case."""
    typed_key = _normalize_word(typed)
    correction_key = _normalize_word(correction)
    if _negates_verb(typed_key):
        if not _has_negative_reading(correction):
            return False
    elif inserts_vowels(typed_key, correction_key):
        return True  # they can only complete suffixes whose consonants were typed: `gelmdi`, `aramzda`
    typed_tenses = _find_tenses(typed_key)
    correction_tenses = _find_tenses(correction_key)
    if not typed_tenses <= correction_tenses or (_is_negative(typed_key) and not _is_negative(correction_key)):
        return False
    if typed_tenses and typed_tenses != correction_tenses:
        return False
    if not _is_negative(typed_key) and _is_negative(correction_key) and _has_negative_reading(correction):
        return False
    # A stray `m` may be all that is left of the negation: `begenmrdim`.
    return typed_key[2:].count("m") <= correction_key.count("m")


def preserves_past_tense(typed: str, correction: str) -> bool:
    """Checks the correction of a colloquial form. Only the past can be lost: `-dim` also looks like spoken `-deyim`."""
    past = _TENSES["past"]
    return not past.search(fold_letters(typed)) or bool(past.search(_normalize_word(correction)))


def inserts_vowels(typed: str, correction: str) -> bool:
    """Whether `correction` is `typed` with more vowels, whatever the diacritics."""
    has_same_consonants = get_consonant_key(typed) == get_consonant_key(correction)
    return has_same_consonants and is_subsequence(fold_letters(typed), fold_letters(correction))


def _normalize_word(word: str) -> str:
    return _REPEATS.sub(r"\1", fold_letters(word).replace(" ", "").replace("'", ""))


def _find_tenses(key: str) -> set[str]:
    return {name for name, pattern in _TENSES.items() if pattern.search(key)}


def _negates_verb(key: str) -> bool:
    """Whether a negation follows a verb's stem, as in `sızmdı`."""
    stems = (key[: match.start()] for match in _VERB_NEGATION.finditer(key, 2))
    readings = (reading for stem in stems for reading in find_known_readings(stem, folded=True))
    return any(reading.kind == "Verb" and set(reading.tags) <= {"Caus", "Pass"} for reading in readings)


def _has_negative_reading(word: str) -> bool:
    """`sinema` only looks negative."""
    readings = [reading for part in word.split() for reading in find_known_readings(part)]
    return any(reading.root in ("değil", "yok") or _NEGATIVE_TAGS.intersection(reading.tags) for reading in readings)


def _is_negative(key: str) -> bool:
    return bool(_NEGATION.search(key))
