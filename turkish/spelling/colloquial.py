"""Generates the written forms of folded colloquial words: `geliyo`, `izlicem`, `diycek`, `bakıyim`."""

import re
from collections.abc import Iterator

_FUTURE_ENDINGS = {"m": "Agim", "n": "Aksin", "z": "Agiz", "niz": "Aksiniz", "": "Ak"}
# Each pattern has its possible replacements. The morphology later selects the valid words and their diacritics.
_RULES = [
    (r"(?<=[iu])y?o+(?!r)(?=$|[dlsmkt])", ["yor"]),  # geliyo, geliodu, geliyosun
    (r"(?<=[iu])y?o+m(?=$|[dm])", ["yorum"]),
    (r"(?<=[iu])y?o+r?n$", ["yorsun"]),
    (r"(?<=[iu])y?o+z$", ["yoruz"]),
    (r"(?<=[iu])y?o+nuz$", ["yorsunuz"]),
    (r"(?<=[iu])or", ["yor"]),
    (r"(?<=[^aeiou])yo+r?(?=$|[dlsmu])", ["iyor", "uyor"]),  # gelmyo
    (r"(?<=[^aeiou])(?:[iu]y?)?(?=c[ae][kg])", ["A", "AyA"]),  # gelicek, izlicek, gelcek
    (r"(?<=[aeiou])y?(?=c[ae][kg])", ["yA"]),  # diycek, okucak
    (r"(?<=[^aeiou])[iu](?=y[ae])", ["A"]),  # izliyen, olmıyacak
    (r"(?<=[^aeiou])[iu]y?[iu]?m$", ["Ayim", "AyAyim", "uyayim"]),  # bakıyım, gidiyim, bakim
    (r"(?<=^d)i(?=y[iu]m$|yin|yip)", ["e"]),  # diyince
    (r"(?<=[ae])m$", ["yim", "lim"]),  # gidem
    (r"(?<=[dt][iu])[iu](?=[mn]|$)", ["gi", "gu"]),  # geldiimde
    (r"(?<=c[iu])m$", ["gim", "gum"]),  # annecim
    (r"(?<=[^aeiou])s[ae]n[ae]z[ae]$", ["sAnizA"]),
    (r"(?<=[aeiou])(?=[aeiou])", ["g", "y"]),  # deil, yapmaa
]
_COMPILED_RULES = [(re.compile(pattern), forms) for pattern, forms in _RULES]
_FUTURE = re.compile(r"(?:(?<=[^aeiou])([iu]y?|[ae])?|(?<=[aeiou])(?:y[ae]?)?)c[ae]+(m|n|z|niz|)$")


def _expand_vowel_harmony(prefix: str, form: str, suffix: str) -> Iterator[str]:
    for vowel in "ae" if "A" in form else "a":
        yield prefix + form.replace("A", vowel) + suffix


def generate_written_forms(key: str) -> Iterator[str]:
    for pattern, forms in _COMPILED_RULES:
        for match in pattern.finditer(key, 1):
            for form in forms:
                yield from _expand_vowel_harmony(key[: match.start()], form, key[match.end() :])
    for start in range(max(1, len(key) - 9), len(key)):
        if future := _FUTURE.match(key, start):
            for buffer in ("yA",) if key[start - 1] in "aeiou" else ("A", "AyA"):
                yield from _expand_vowel_harmony(key[:start], f"{buffer}c{_FUTURE_ENDINGS[future[2]]}", "")
