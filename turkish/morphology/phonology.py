"""Vowel harmony and consonant changes: how a suffix is spelt after a stem."""

from typing import Literal, NamedTuple

from turkish.letters import VOWELS

LetterClass = Literal["vowel", "l", "r", "voiceless", "voiced"]
_LETTER_CLASSES: dict[str, LetterClass] = {
    **dict.fromkeys(VOWELS, "vowel"),
    **dict.fromkeys("çfhkpsştqx", "voiceless"),
    "l": "l",
    "r": "r",
}


class Phonetics(NamedTuple):
    """The properties of a stem that determine the surface form of its next suffix."""

    is_front: bool
    is_rounded: bool
    last_class: LetterClass
    required_next: Literal["", "vowel", "consonant"] = ""
    """`kitab` must be followed by a vowel, and `kitap` must not."""


ALL_PHONETICS = [
    Phonetics(is_front, is_rounded, last_class)
    for last_class in ("voiced", "vowel", "voiceless")
    for is_rounded in (False, True)
    for is_front in (True, False)
]


def get_phonetics(text: str, previous: Phonetics = ALL_PHONETICS[0]) -> Phonetics:
    last_class = _LETTER_CLASSES.get(text[-1:], "voiced")
    for letter in reversed(text):
        if letter in VOWELS:
            return Phonetics(letter in "eiöüî", letter in "oöuüû", last_class)
    return Phonetics(previous.is_front, previous.is_rounded, last_class)


def realize_suffix(template: str, previous: Phonetics) -> list[tuple[str, Phonetics]]:
    """Returns the surface forms of a suffix after a stem with `previous` phonetics, each with its own phonetics.

    In `template`, `A` is a or e, `I` a high vowel, `D` d or t, `C` c or ç, and a final `K` is k or ğ. A letter in
    parentheses is a buffer, which appears only between two vowels or two consonants.
    """
    if template[0] == "(":
        buffer = template[1]
        needs_buffer = (buffer == "I") != (previous.last_class == "vowel")
        template = buffer + template[3:] if needs_buffer else template[3:]
    text = ""
    phonetics = previous
    for letter in template:
        match letter:
            case "A":
                text += "ae"[phonetics.is_front]
            case "I":
                text += "ıiuü"[phonetics.is_front + 2 * phonetics.is_rounded]
            case "D" | "C":
                text += {"D": "dt", "C": "cç"}[letter][phonetics.last_class == "voiceless"]
            case _:
                text += letter.lower()
        phonetics = get_phonetics(text[-1], phonetics)
    initial_class = "vowel" if text[0] in VOWELS else "consonant"
    if previous.required_next not in ("", initial_class) or initial_class == previous.last_class:
        return []
    if template[-1] != "K":
        return [(text, phonetics)]
    return [
        (text, phonetics._replace(required_next="consonant")),
        (text[:-1] + "ğ", phonetics._replace(last_class="voiced", required_next="vowel")),
    ]
