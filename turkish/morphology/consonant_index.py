"""Generates the words that have given consonants, for words too rare to be in the language model."""

from collections.abc import Iterator
from functools import cache

from turkish.letters import get_consonant_key, remove_vowels
from turkish.morphology.phonology import Phonetics
from turkish.morphology.stems import load_stem_index
from turkish.morphology.suffixes import Transition, get_transitions, is_final_state

_MAX_SUFFIXES = 5


@cache
def _build_consonant_index() -> dict[str, list[str]]:
    """Maps folded consonants to the keys of the stem index that have them."""
    stem_keys = load_stem_index().entries
    consonant_keys = get_consonant_key("\n".join(stem_keys)).split("\n")
    index: dict[str, list[str]] = {}
    for stem_key, consonant_key in zip(stem_keys, consonant_keys, strict=True):
        index.setdefault(consonant_key, []).append(stem_key)
    return index


@cache
def _list_transitions(state: str, phonetics: Phonetics) -> list[tuple[str, Transition]]:
    """Returns the transitions out of `state`, each after its suffix's consonants."""
    groups = get_transitions(state, phonetics, False).values()
    return [(remove_vowels(transition.surface), transition) for group in groups for transition in group]


def _generate_endings(state: str, phonetics: Phonetics, remaining: str, max_suffixes: int) -> Iterator[tuple[int, str]]:
    """Yields the suffix count and text of each ending whose consonants are `remaining`."""
    if not remaining and is_final_state(state, phonetics):
        yield 0, ""
    if not max_suffixes:
        return
    for consonants, transition in _list_transitions(state, phonetics):
        if remaining.startswith(consonants):
            endings = _generate_endings(
                transition.state, transition.phonetics, remaining[len(consonants) :], max_suffixes - 1
            )
            for suffix_count, ending in endings:
                yield suffix_count + 1, transition.surface + ending


def generate_words(consonants: str) -> list[str]:
    """Returns the words whose consonants are `consonants`, those with the fewest suffixes first."""
    words = [
        (suffix_count, stem.text + ending)
        for length in range(1, len(consonants) + 1)
        for key in _build_consonant_index().get(get_consonant_key(consonants[:length]), ())
        for stem in load_stem_index()[key]
        if stem.kind != "Name" and remove_vowels(stem.text) == consonants[:length]
        for suffix_count, ending in _generate_endings(stem.state, stem.phonetics, consonants[length:], _MAX_SUFFIXES)
    ]
    return list(dict.fromkeys(word for _, word in sorted(words)))
