"""Finds every morphological reading of a word. Results depend only on the word, never on the caches' state."""

import re
from functools import lru_cache
from typing import NamedTuple

from turkish.casing import lower, lower_turkish
from turkish.letters import VOWELS, fold_letters, strip_circumflexes
from turkish.morphology.phonology import ALL_PHONETICS, Phonetics, get_phonetics
from turkish.morphology.stems import load_stem_index
from turkish.morphology.suffixes import Suffix, get_transitions, is_final_state
from turkish.tokens import APOSTROPHES

MAX_LETTERS = 80
_APOSTROPHE = re.compile(f"[\"”'{APOSTROPHES}]+")
_NUMBER = re.compile(r"[%#+-]?\d[\d.,:/%-]*|(?=[IVX]{2})X{0,3}(?:IX|IV|V?I{0,3})\.?")
NUMBER_WORDS = (  # noqa: SIM905
    "bir iki üç dört beş altı yedi sekiz dokuz on yirmi otuz kırk elli altmış yetmiş seksen doksan yüz bin milyon"
    " milyar buçuk"
).split()
_NUMBER_WORDS_BY_KEY = {fold_letters(word): word for word in NUMBER_WORDS}
_NUMBER_WORD = re.compile("|".join(_NUMBER_WORDS_BY_KEY))
_JOINED_NUMBER = re.compile(f"(?:{_NUMBER_WORD.pattern}){{2,}}")
_DEVOICE = str.maketrans("ğ", "k")


class Reading(NamedTuple):
    root: str
    kind: str
    """Noun, Adj, Adv, Verb, Pron, Det, Num, Postp, Conj, Ques, Aux, Interj, Dup, Name or Punc."""
    stem: str
    """The root as this word spells it."""
    suffixes: tuple[Suffix, ...] = ()
    guessed: bool = False
    """The root is in no dictionary."""

    @property
    def tags(self) -> tuple[str, ...]:
        return tuple([suffix.tag for suffix in self.suffixes])

    @property
    def segments(self) -> str:
        return "+".join([self.stem, *(suffix.text for suffix in self.suffixes if suffix.text)])

    @property
    def word(self) -> str:
        return self.stem + "".join([suffix.text for suffix in self.suffixes])

    @property
    def is_bare_name(self) -> bool:
        return self.kind == "Name" and not self.suffixes

    def get_derived_stem(self, suffix_count: int) -> str:
        """Returns the word formed by the root and its first `suffix_count` suffixes."""
        if not suffix_count:
            return self.root
        derived = self.stem + "".join(suffix.text for suffix in self.suffixes[:suffix_count])
        return derived[:-1] + derived[-1].translate(_DEVOICE)

    def __str__(self) -> str:
        return f"{self.root}/{self.kind}" + "".join(f"+{suffix.text}/{suffix.tag}" for suffix in self.suffixes)


@lru_cache(maxsize=200_000)
def find_endings(state: str, phonetics: Phonetics, remaining: str, folded: bool) -> tuple[tuple[Suffix, ...], ...]:
    """Returns every suffix sequence that spells `remaining` and leads from `state` to a final state."""
    if not remaining:
        return ((),) if is_final_state(state, phonetics) else ()
    endings: tuple[tuple[Suffix, ...], ...] = ()
    for suffix, surface, next_state, next_phonetics in get_transitions(state, phonetics, folded).get(remaining[0], ()):
        if remaining.startswith(surface):
            for ending in find_endings(next_state, next_phonetics, remaining[len(surface) :], folded):
                endings += ((suffix, *ending),)
    return endings


def find_known_readings(word: str, *, folded: bool = False) -> list[Reading]:
    """Returns the lexicon's readings of a lower-case `word` without an apostrophe. `folded` ignores diacritics."""
    if len(word) > MAX_LETTERS:
        return []
    stem_index = load_stem_index()
    stem_keys = stem_index.entries
    key = fold_letters(word)
    surface = key if folded else strip_circumflexes(word)
    results = []
    for length in range(len(key), 0, -1):
        if key[:length] not in stem_keys:
            continue
        prefix = surface[:length]
        remaining = surface[length:]
        for text, root, kind, state, phonetics, implied_suffixes in stem_index[key[:length]]:
            if (folded or text == prefix) and (
                not remaining or remaining[0] in get_transitions(state, phonetics, folded)
            ):
                for ending in find_endings(state, phonetics, remaining, folded):
                    results.append(Reading(root, kind, text, implied_suffixes + ending))
    if not results and (match := _JOINED_NUMBER.match(key)):  # onbeş, ikibinüç
        number = _NUMBER_WORD.sub(lambda part: _NUMBER_WORDS_BY_KEY[part[0]], match[0])
        if folded or word.startswith(number):
            endings = find_endings("Noun", get_phonetics(number), surface[len(number) :], folded)
            results = [Reading(number, "Num", number, ending) for ending in endings]
    return results


def find_apostrophe_endings(stem: str, suffixes: str, *, folded: bool = False) -> list[tuple[Suffix, ...]]:
    """Parses the `suffixes` after a name's apostrophe.

    They harmonize with the name's pronunciation (`Google'a`), so if its spelling gives no result, any is accepted.
    """
    if len(suffixes) > MAX_LETTERS:
        return []
    for pronunciations in ([get_phonetics(stem)], ALL_PHONETICS):
        endings = [
            ending
            for phonetics in pronunciations
            for state in ("Noun", "CaseN")
            for ending in find_endings(state, phonetics, suffixes, folded)
        ]
        if endings:
            return list(dict.fromkeys(endings))
    return []


def _guess_readings(token: str, word: str) -> list[Reading]:
    kind = "Noun" if token[0].islower() else "Name"
    cased_word = word if kind == "Noun" else token
    guesses = [Reading(cased_word, kind, word, guessed=True)]
    if len(word) > MAX_LETTERS:
        return guesses
    for length in range(3, len(word)):
        stem = word[:length]
        endings = find_endings("Singular", get_phonetics(stem), word[length:], False)
        guesses += [Reading(cased_word[:length], kind, stem, ending, guessed=True) for ending in endings]
    return guesses


def _find_copula_readings(word: str) -> list[Reading]:
    """Treebanks write the copula as a separate word: `güzel` `di`."""
    endings = (ending for phonetics in ALL_PHONETICS for ending in find_endings("Copula", phonetics, word, False))
    return [
        Reading("i" if ending[0].tag in ("Cop", "While") else "y", "Aux", "", ending)
        for ending in dict.fromkeys(endings)
    ]


def _find_name_readings(name: str, word: str, is_number: bool) -> list[Reading]:
    """Returns the readings of the `name` before an apostrophe. `word` is `name` in lower case."""
    known_readings = find_known_readings(word)
    nouns = dict.fromkeys(reading for reading in known_readings if reading.kind == "Noun")
    is_known = (
        is_number
        or bool(nouns)
        or any(not reading.suffixes for reading in known_readings or find_known_readings(lower_turkish(name)))
    )
    return [Reading(name, "Num" if is_number else "Name", word, guessed=not is_known), *nouns]


def readings(token: str) -> list[Reading]:
    """Returns every reading of `token`. The list is never empty: an unknown word gets guessed readings."""
    if not any(map(str.isalnum, token)):
        return [Reading(token, "Punc", token)]
    name, *suffixes = _APOSTROPHE.split(token.strip("\"”'" + APOSTROPHES), maxsplit=1)
    word = lower(name)
    is_number = bool(_NUMBER.fullmatch(name))
    if suffixes and (endings := find_apostrophe_endings(word, lower_turkish(suffixes[0]))):
        name_readings = _find_name_readings(name, word, is_number)
        return [reading._replace(suffixes=reading.suffixes + ending) for reading in name_readings for ending in endings]
    if is_number:
        return [Reading(token, "Num", token)]
    if suffixes:
        word = lower(token)
    results = find_known_readings(word.rstrip(".") or word)
    if not results and "I" in token:
        results = find_known_readings(lower_turkish(token))
    if len(word) < 9 and word[0] in "dtymskıiuü" and word not in VOWELS:
        results += _find_copula_readings(word)
    if not results:
        return _guess_readings(token, word)
    if token[0].isupper() and not any(reading.is_bare_name for reading in results):
        return [*results, Reading(token, "Name", word, guessed=True)]
    return list(dict.fromkeys(results))
