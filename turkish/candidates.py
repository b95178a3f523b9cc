"""The candidate spellings of a word, which `turkish.lattice` chooses among. Scores and costs are base-10 logarithms."""

import re
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from turkish.casing import lower
from turkish.language_model import UNKNOWN_ID, load_language_model
from turkish.letters import strip_circumflexes
from turkish.morphology.readings import MAX_LETTERS, Reading, find_apostrophe_endings, find_known_readings
from turkish.resources import load_english_words
from turkish.tokens import APOSTROPHES

APOSTROPHE = re.compile(f"['{APOSTROPHES}]")
LETTERS = r"[^\W\d_]+"
_WORD = re.compile(rf"{LETTERS}(?:{APOSTROPHE.pattern}{LETTERS})?")
# Suffixes that a name takes without an apostrophe: Almanlar, Adanalı, Türkçe.
_ATTACHED_NAME_TAGS = ("Pl", "With", "Without", "Ness", "Agt", "Equ", "Become")
_UNKNOWN_WORD_SCORE = -9.5  # neither the language model nor the morphology has the word
_MAX_OUT_OF_VOCABULARY_SCORE = -6.5  # below every word in the language model


class WordStatus(IntEnum):
    """The values are part of the entity model's feature strings."""

    UNKNOWN = 0
    NAME_ONLY = 1
    VALID = 2


class Language(IntEnum):
    TURKISH = 0
    AMBIGUOUS = 1
    ENGLISH = 2


class Candidate(NamedTuple):
    text: str
    first_id: int
    last_id: int
    unigram_score: float
    """Of its first word."""
    cost: float = 0
    restored_letters: str = ""
    """The Turkish letters that it substitutes for ASCII ones. Their cost depends on the rest of the text."""
    is_typo: bool = False
    """It assumes a typing error, which is less likely in carefully written text."""

    @property
    def score(self) -> float:
        """Without context."""
        return self.unigram_score - self.cost


class CandidateSet(NamedTuple):
    candidates: tuple[Candidate, ...]
    """The typed form comes first, unless it has been ruled out."""
    restored_letters: str = ""
    """The Turkish letters that were certainly typed as ASCII."""
    language: Language = Language.TURKISH
    is_informal: bool = False


_find_readings = lru_cache(maxsize=64)(find_known_readings)  # a word's status and score are requested together


@lru_cache(maxsize=200_000)
def get_word_status(word: str) -> WordStatus:
    """Classifies a lower-case `word` by its morphological readings."""
    name, apostrophe, suffixes = word.partition("'")
    readings = _find_readings(name)
    if apostrophe:
        return WordStatus.VALID if readings and find_apostrophe_endings(name, suffixes) else WordStatus.UNKNOWN
    if any(reading.kind != "Name" for reading in readings):
        return WordStatus.VALID
    if any(not reading.suffixes or reading.suffixes[0].tag in _ATTACHED_NAME_TAGS for reading in readings):
        return WordStatus.NAME_ONLY
    return WordStatus.UNKNOWN


def is_valid_word(word: str) -> bool:
    return get_word_status(word) is WordStatus.VALID


def is_word(token: str) -> bool:
    """Whether `token` consists of letters and at most one apostrophe, and is short enough to analyse."""
    return len(token) <= MAX_LETTERS and bool(_WORD.fullmatch(token))


def detect_language(typed: str, *, has_turkish_reading: bool) -> Language:
    if typed.replace("’", "'").lower() in load_english_words():
        return Language.AMBIGUOUS if has_turkish_reading else Language.ENGLISH
    return Language.AMBIGUOUS if not has_turkish_reading and typed.isascii() else Language.TURKISH


def build_candidate(text: str, lowered: str, cost: float = 0, restored_letters: str = "") -> Candidate:
    """`lowered` is `text` in lower case. It may hold several words, whose transitions are added to `cost`."""
    model = load_language_model()
    words = strip_circumflexes(lowered).split(" ")
    ids = [model.ids.get(word, UNKNOWN_ID) for word in words]
    scores = [
        model.unigram_scores[word_id] if word_id else _score_out_of_vocabulary(word)
        for word_id, word in zip(ids, words, strict=True)
    ]
    for index in range(1, len(ids)):
        cost -= model.score_transition(ids[index - 1], ids[index], scores[index])
    return Candidate(text, ids[0], ids[-1], scores[0], cost, restored_letters)


def build_literal(token: str) -> CandidateSet:
    """Returns a set whose only candidate is `token` itself."""
    model = load_language_model()
    word_id = model.ids.get(token, UNKNOWN_ID)
    return CandidateSet((Candidate(token, word_id, word_id, model.unigram_scores[word_id]),))


def _score_out_of_vocabulary(word: str) -> float:
    name, apostrophe, _ = word.partition("'")
    if apostrophe:
        return (load_language_model().get_word_score(name) or -7.5) * 0.5 - 4.5
    return _score_readings(_find_readings(word))


def _score_readings(readings: Sequence[Reading]) -> float:
    return min(max(map(_score_reading, readings), default=_UNKNOWN_WORD_SCORE), _MAX_OUT_OF_VOCABULARY_SCORE)


def _score_reading(reading: Reading) -> float:
    """Estimates a word's score from its root's score and its suffix count."""
    model = load_language_model()
    root = strip_circumflexes(lower(reading.root))
    if reading.kind == "Verb":
        root_score = model.get_word_score(root + "mek") or model.get_word_score(reading.root + "mak")
    else:
        root_score = model.get_word_score(root)
    return -4.8 + 0.4 * (root_score or -7) - 0.2 * len(reading.suffixes) - 1.5 * (reading.kind == "Name")
