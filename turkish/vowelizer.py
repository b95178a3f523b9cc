"""Restores omitted vowels: `slm` becomes `selam`, and `gzl` becomes `güzel`."""

from functools import lru_cache

from turkish.candidates import (
    CandidateSet,
    Language,
    build_candidate,
    build_literal,
    detect_language,
    get_word_status,
    is_word,
)
from turkish.casing import match_case
from turkish.deasciifier import normalize_word
from turkish.language_model import load_language_model
from turkish.lattice import rewrite_text
from turkish.letters import fold_letters, get_consonant_key, is_subsequence, remove_vowels, strip_circumflexes
from turkish.morphology.consonant_index import generate_words
from turkish.resources import load_misspellings

_MAX_CANDIDATES = 40
_STATUS_COSTS = (2.5, 0.3, 0)  # indexed by `WordStatus`
_CONSONANT_CHANGE_COST = 2.5
_ABBREVIATION_COST = -1.5


def vowelize(text: str) -> str:
    """Restores all or some of a word's vowels. Valid words are not changed."""
    return rewrite_text(text, _build_candidates)


def find_vowelized_words(word: str) -> list[str]:
    """Returns the language model's words that are `word` with more vowels and any diacritics, most frequent first."""
    model = load_language_model()
    key = fold_letters(word)
    matches = [
        match
        for match in model.consonant_index[get_consonant_key(word)]
        if len(match) > len(word) and is_subsequence(key, fold_letters(match)) and match == strip_circumflexes(match)
    ]
    matches.sort(key=lambda match: -model.unigram_scores[model.ids[match]])
    return matches[:_MAX_CANDIDATES]


def _get_unchanged_cost(typed: str, word: str) -> float:
    """Upper case without vowels is probably an acronym (`TBMM`), and so is a dictionary entry (`km`, `vb`)."""
    if typed.isupper() and len(typed) > 1:
        return 0
    return 1 if get_word_status(word) else 3.5


@lru_cache(maxsize=100_000)
def _build_candidates(typed: str) -> CandidateSet:
    if not is_word(typed):
        return build_literal(typed)
    word = normalize_word(typed)
    consonants = remove_vowels(word)
    has_vowels = consonants != word
    if has_vowels and (
        get_word_status(word)
        or typed[0].isupper()
        or detect_language(typed, has_turkish_reading=False) is Language.ENGLISH
    ):
        return CandidateSet((build_candidate(typed, word),))
    costs: dict[str, float] = {}
    for match in find_vowelized_words(word):
        match_consonants = remove_vowels(match)
        if all(old == new or old in "cgs" for old, new in zip(consonants, match_consonants, strict=True)):
            consonant_cost = _CONSONANT_CHANGE_COST * (match_consonants != consonants)
            costs[match] = consonant_cost + _STATUS_COSTS[get_word_status(match)]
    if not has_vowels and not any(cost < 1 for cost in costs.values()):
        costs |= dict.fromkeys(generate_words(word)[:_MAX_CANDIDATES], 0)
    if not has_vowels and len(word) > 2:
        costs |= dict.fromkeys(load_misspellings().get(word, ()), _ABBREVIATION_COST)
    unchanged = build_candidate(typed, word, _get_unchanged_cost(typed, word))
    restorations = [build_candidate(match_case(typed, match), match, cost) for match, cost in costs.items()]
    return CandidateSet((unchanged, *restorations))
