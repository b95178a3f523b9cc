"""Letter classes, and the foldings under which different spellings of a word compare equal."""

import re
import unicodedata

VOWELS = "aeıioöuüâîû"
# Each Turkish letter, and what is typed for it on a keyboard that lacks it.
ASCII_LETTERS = dict(zip("çğıöşüÇĞİÖŞÜ", "cgiosuCGIOSU", strict=True))
LOWER_ASCII_LETTERS = {letter: ascii_letter for letter, ascii_letter in ASCII_LETTERS.items() if letter.islower()}

_CIRCUMFLEX_LETTERS = dict(zip("âîû", "aiu", strict=True))
_FOLDED_LETTERS = tuple((LOWER_ASCII_LETTERS | _CIRCUMFLEX_LETTERS).items())
_COMBINING_MARKS = re.compile(r"[\u0300-\u036f]")
_REMOVE_VOWELS = str.maketrans("", "", VOWELS)
_REMOVE_CIRCUMFLEXES = str.maketrans(_CIRCUMFLEX_LETTERS)


def fold_letters(word: str) -> str:
    """Replaces the Turkish letters of a lower-case `word` with ASCII letters, one for one."""
    if word.isascii():
        return word
    # Twice as fast as str.translate on a word, and twenty times on a word list.
    for letter, ascii_letter in _FOLDED_LETTERS:
        word = word.replace(letter, ascii_letter)
    return word


def fold_text(text: str) -> str:
    """Removes case and every accent, so that `ISSIZ`, `Issız` and `issiz` are equal, as are `É` and `e`."""
    if text.isascii():
        return text.lower()
    return _COMBINING_MARKS.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("ı", "i")


def strip_circumflexes(word: str) -> str:
    """Most writers omit circumflexes, so lookups ignore them."""
    return word.translate(_REMOVE_CIRCUMFLEXES) if "â" in word or "î" in word or "û" in word else word


def remove_vowels(word: str) -> str:
    return word.translate(_REMOVE_VOWELS)


def get_consonant_key(word: str) -> str:
    """Returns the folded consonants of a lower-case `word`."""
    return fold_letters(word).encode().translate(None, b"aeiou").decode()


def is_subsequence(letters: str, word: str) -> bool:
    remaining = iter(word)
    return all(letter in remaining for letter in letters)
