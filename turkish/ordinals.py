"""Decides whether the full stop after a number makes it an ordinal (`II. Mehmet`) or ends a sentence (`Puanım 7.`)."""

import regex

from turkish.casing import lower_turkish
from turkish.letters import fold_letters
from turkish.morphology.readings import find_known_readings

NUMERAL = regex.compile(r"[0-9]+|(?=[IVXL]{2})(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3})")

_CONTEXT_LENGTH = 80
_FOLLOWING_WORDS = regex.compile(r"\s{0,2}(?P<first>\p{L}+)(?:['’]\p{L}+)?(?: (?P<second>\p{L}+))?")
_PRECEDING_WORD = regex.compile(r"(?r)(?P<word>[\p{L}0-9]+)[ :=]*$")
# These match folded words.
_MEASURE = regex.compile(
    r"(?:puan|not|skor|yas|beden|kilo|fiyat|yildiz)(?:[iu]?m(?:[iu]z)?|[iu])?|numara(?:m|si)|uzerinden|benden|imdb"
)
_COUNTED_NOUN = regex.compile(
    r"(?:sezon|bolum|film|kita[pb]|cilt|baski|seri|sinif|cadde|soka[kg]|yuzyil|siparis|alis|izleyis|dakika|hafta|madde"
    r"|yari|kis[im]m?|sahne|kullanim|yikama|sayfa|kolordu|nesil|kusa[kg])\w*|(?:dunya|kez|kere|defa|gun|ay|yil|kat|el|sira|tur|lig|ordu)"
    r"(?:[dt][ae]n?|[iu](?:n[dt][ae]n?)?)?"
)
_LOCATIVE_OR_ABLATIVE = regex.compile(r"[dt][ae]n?$")  # `puanım 2. filmde düştü`
_NOUN_MODIFIER = regex.compile(r"bu|su|benim|bizim|\w{3,}[iu]n")  # `bu 2. Siparişim`, `filmin 2. Yarısı`
# Some of these are also first names in the lexicon.
_SENTENCE_OPENER = regex.compile(
    r"ama|ben|bence|bir|bu|cok|efsane|guzel|harika|herkes\w*|iyi|mukemmel|o|super|tek|yine"
)


def is_ordinal(text: str, start: int, end: int) -> bool:
    """`text[start:end]` matches `NUMERAL`, and a full stop follows it."""
    following = _FOLLOWING_WORDS.match(text, end + 1, end + _CONTEXT_LENGTH)
    if following is None:
        return False
    word = following["first"]
    key = fold_letters(lower_turkish(word))
    preceding = _PRECEDING_WORD.search(text, max(0, start - _CONTEXT_LENGTH), start)
    preceding_key = fold_letters(lower_turkish(preceding["word"])) if preceding else ""
    follows_measure = bool(_MEASURE.fullmatch(preceding_key))
    if word[0].islower():
        return not follows_measure or bool(_COUNTED_NOUN.fullmatch(key) and _LOCATIVE_OR_ABLATIVE.search(key))

    is_roman = not text[start].isdigit()
    if follows_measure or (not is_roman and end - start > 3):
        return False
    if preceding is None:
        return True  # the number opens a sentence or a list item
    if _SENTENCE_OPENER.fullmatch(key):
        return False
    if is_roman and preceding["word"].islower():
        return True  # a sequel's numeral would follow its title, as in `Rocky IV.`
    if not is_roman and (_NOUN_MODIFIER.fullmatch(preceding_key) or _continues_list(text, start, end)):
        return True
    opens_title = bool(following["second"]) and following["second"][0].isupper()
    return opens_title or bool(_COUNTED_NOUN.fullmatch(key)) or _may_be_name(word)


def _continues_list(text: str, start: int, end: int) -> bool:
    """Whether the previous number is a list item too, as in `1. Ürün güzel 2. Kargo hızlı`."""
    before = text[max(0, start - _CONTEXT_LENGTH) : start]
    return f" {int(text[start:end]) - 1}. " in " " + " ".join(before.split()) + " "


def _may_be_name(word: str) -> bool:
    readings = find_known_readings(lower_turkish(word), folded=True)
    return not readings or any(reading.is_bare_name for reading in readings)
