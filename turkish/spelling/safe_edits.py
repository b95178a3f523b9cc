"""Filters typo corrections down to the safe ones. An unknown word may also be a brand or a neologism."""

import re

from turkish.candidates import build_candidate
from turkish.letters import fold_letters
from turkish.spelling.meaning import inserts_vowels, preserves_meaning
from turkish.spelling.out_of_vocabulary import find_derivations
from turkish.spelling.suggestions import suggest_typo_corrections

# Base-10 log-probabilities, tuned on tweets and on names from Wiki-NER's training split in lower case.
_NOVELTY_COST_PER_LETTER = 0.7  # for each letter short of _LONG_WORD_LENGTH
_LONG_WORD_LENGTH = 10
_UNSAFE_MARGIN = 0.7

_UNPRONOUNCEABLE = re.compile(r"^[^aeiou]*$|[^aeiou]{3}|^[^aeious][^aeioulrh]|[^aeiou][^aeioustk]$")
_COPULA_AFTER_VOWEL = re.compile(r"(?<=[aeiou])y(?=d[iu]|m[iu]s|s[ae]|ken)")


def find_safe_edits(word: str) -> dict[str, float]:
    """Maps the corrections of a lower-case `word` that has no reading to their costs, as base-10 logarithms."""
    derivations = find_derivations(word)
    if derivations and word not in derivations:
        return {derivations[0]: -1.0}  # diacritics take precedence
    safe: dict[str, float] = {}
    unsafe: dict[str, float] = {}
    for edit, cost in suggest_typo_corrections(word):
        is_safe = inserts_vowels(word, edit) if derivations else preserves_meaning(word, edit)
        costs = safe if is_safe else unsafe
        costs[edit] = min(cost, costs.get(edit, cost))
    # If the likeliest edit is unsafe, a far less likely one is no better a guess.
    min_score = max((_score_edit(edit, cost) for edit, cost in unsafe.items()), default=-99) - _UNSAFE_MARGIN
    return {
        edit: cost + get_novelty_cost(word, edit) for edit, cost in safe.items() if _score_edit(edit, cost) > min_score
    }


def _score_edit(edit: str, cost: float) -> float:
    return build_candidate(edit, edit, cost).score


def get_novelty_cost(word: str, edit: str) -> float:
    """The shorter a pronounceable word is, the likelier it is a name, and one edit from a real word by chance."""
    key = fold_letters(word)
    if _UNPRONOUNCEABLE.search(key) or _COPULA_AFTER_VOWEL.sub("", fold_letters(edit)) == key:
        return 0
    return _NOVELTY_COST_PER_LETTER * max(0, _LONG_WORD_LENGTH - len(word))
