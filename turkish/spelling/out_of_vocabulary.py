"""Recognises well-formed words that the lexicon lacks: loanwords, and new words built on a known stem."""

import re
from functools import cache

from turkish.letters import fold_letters
from turkish.morphology.phonology import ALL_PHONETICS, get_phonetics, realize_suffix
from turkish.morphology.readings import find_endings, find_known_readings

_MIN_STEM_LENGTH = 4
_MIN_VERB_STEM_LENGTH = 3  # `buglandı`; with a mere case ending, so short a stem matches by chance
_LOANWORD_COUNT = 60_000
_LOANWORD_STEM_COUNT = 30_000
_VOWEL = re.compile("[aeiouy]")


@cache
def _load_english_ranks() -> dict[str, int]:
    from wordfreq import top_n_list

    words = top_n_list("en", _LOANWORD_COUNT, "large")
    return {word: rank for rank, word in enumerate(words) if _VOWEL.search(word)}


def is_loanword(word: str) -> bool:
    """Whether `word` is frequent in English text, which covers most international brands."""
    return len(word) >= _MIN_STEM_LENGTH and word in _load_english_ranks()


def find_derivations(word: str) -> list[str]:
    """The spellings of `word`, with any diacritics on its suffixes, that inflect a noun or a loanword.

    The stem may form a verb with -lA (`kargoladı`), and may keep a final consonant that the lexicon voices (`ebatı`).
    """
    key = fold_letters(word)
    derivations: list[str] = []
    for length in range(len(word) - 1, _MIN_VERB_STEM_LENGTH - 1, -1):
        stem = word[:length]
        suffixes = key[length:]
        if any(not reading.suffixes and reading.kind in ("Noun", "Adj") for reading in find_known_readings(stem)):
            pronunciations = [get_phonetics(stem)]
        elif _load_english_ranks().get(stem, _LOANWORD_COUNT) < _LOANWORD_STEM_COUNT:
            pronunciations = [get_phonetics(stem), *ALL_PHONETICS]  # suffixes follow the pronunciation
        else:
            continue
        for phonetics in pronunciations:
            [(verbalizer, verb_phonetics)] = realize_suffix("lA", phonetics)
            initial_states = (
                ("", "Singular", phonetics),
                (verbalizer, "VerbIrT", verb_phonetics),
                ("l", "Cut", phonetics._replace(last_class="l")),
            )
            for infix, state, state_phonetics in initial_states:
                if suffixes.startswith(infix) and (infix or length >= _MIN_STEM_LENGTH):
                    endings = find_endings(state, state_phonetics, suffixes[len(infix) :], True)
                    derivations += (stem + infix + "".join(suffix.text for suffix in ending) for ending in endings)
    return list(dict.fromkeys(derivations))
