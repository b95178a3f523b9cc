"""Restores the Turkish letters that were typed as ASCII, and changes nothing else."""

import re
from functools import lru_cache

from turkish.candidates import (
    APOSTROPHE,
    Candidate,
    CandidateSet,
    Language,
    build_candidate,
    build_literal,
    detect_language,
    get_word_status,
    is_valid_word,
    is_word,
)
from turkish.casing import lower, lower_dotted, lower_turkish, match_case
from turkish.language_model import load_language_model
from turkish.lattice import rewrite_text
from turkish.letters import ASCII_LETTERS, fold_letters
from turkish.morphology.readings import find_apostrophe_endings, find_known_readings

_RESTORABLE_LETTER = re.compile(f"[{''.join(ASCII_LETTERS.values())}]")
# The cost of a word, indexed by its `WordStatus`. A capitalized word is likelier to be a name.
_LOWER_CASE_STATUS_COSTS = (1.6, 0.5, 0)
_CAPITALIZED_STATUS_COSTS = (0.8, 0, 0)
_COMMON_WORD_SCORE = -5.8
# By how much a restoration must outscore the typed word to count as certain, and to rule the typed word out.
_CERTAIN_MARGIN = 1.7
_PRUNING_MARGIN = 2.5


def deasciify(text: str) -> str:
    """`FILM COK GUZEL` becomes `FİLM ÇOK GÜZEL`. Context decides between `olduğunu` and `öldüğünü`."""
    return rewrite_text(text, _build_pruned_candidates)


def find_diacritic_variants(word: str) -> list[str]:
    """Returns the words that differ from the lower-case `word` at most in diacritics."""
    model = load_language_model()
    key = fold_letters(word)
    indexed = model.folded_index[key]
    folded_name, apostrophe, suffixes = key.partition("'")
    if apostrophe:
        typed_name = word.partition("'")[0]
        names = [name for name in find_diacritic_variants(typed_name) if name != folded_name or get_word_status(name)]
        generated = (
            f"{name}'{''.join(suffix.text for suffix in ending)}"
            for name in dict.fromkeys([*names, typed_name])
            for ending in find_apostrophe_endings(name, suffixes, folded=True)
        )
        return list(dict.fromkeys([*indexed, *generated]))
    if len(indexed) == 1 and indexed[0] != key:
        is_trusted = _is_attested(indexed[0]) or get_word_status(indexed[0])
        return indexed if is_trusted else _drop_casing_artifacts(indexed, word)
    variants = [variant for variant in indexed if get_word_status(variant)]
    if not variants or (len(variants) == 1 and (model.get_word_score(variants[0]) or 0) < _COMMON_WORD_SCORE):
        readings = find_known_readings(word, folded=True)
        variants += [reading.word for reading in readings if reading.kind != "Name" or not variants]
    return list(dict.fromkeys(variants)) or _drop_casing_artifacts(indexed, word)


def _is_attested(word: str) -> bool:
    """Whether `word` is frequent and has a letter that only Turkish has, so that it needs no morphological check."""
    is_frequent = (load_language_model().get_word_score(word) or -9) > -6.1
    return is_frequent and len(word) > 5 and not word.replace("ı", "").isascii()


def _drop_casing_artifacts(variants: list[str], word: str) -> list[str]:
    """The language model has words such as `ınterstellar`, from lower-casing English by Turkish rules."""
    return [variant for variant in variants if variant.replace("ı", "i") != word]


def _get_status_cost(typed: str, word: str) -> float:
    costs = _CAPITALIZED_STATUS_COSTS if typed[0].isupper() else _LOWER_CASE_STATUS_COSTS
    return costs[get_word_status(word)]


def build_typed_candidate(typed: str, word: str) -> Candidate:
    """Returns the candidate that leaves `typed` unchanged. `word` is its normalized form."""
    return build_candidate(typed, word, _get_status_cost(typed, word))


def _build_restorations(typed: str, word: str) -> list[Candidate]:
    candidates = []
    variants = find_diacritic_variants(word)
    for variant in variants:
        if len(variant) != len(typed) or (variant == word and "I" not in typed):
            continue
        letter_pairs = [
            (old, old if new in "'âîûÂÎÛ" or old in "âîûÂÎÛ" else new)
            for old, new in zip(typed, match_case(typed, variant), strict=True)
        ]
        changes = [(old, new) for old, new in letter_pairs if old != new]
        if not changes or any(ASCII_LETTERS.get(new) != old for old, new in changes):
            continue
        restored_letters = "".join(new for _, new in changes)
        if restored_letters.strip("İ") or not _has_foreign_capital_i(typed, variant):
            text = "".join(new for _, new in letter_pairs)
            cost = 0 if len(variants) == 1 and _is_attested(variant) else _get_status_cost(typed, variant)
            candidates.append(build_candidate(text, variant, cost, restored_letters))
    return candidates


def _has_foreign_capital_i(typed: str, word: str) -> bool:
    """Whether the `I` of `typed` is the capital of `i`, as in `Inception`, `IMDB` and `MATRIX`."""
    name = word.partition("'")[0]
    if is_valid_word(name):
        return typed in ("I", "II", "III", "VI")
    if typed[0] == "I":
        return not any(reading.root[0] == "İ" for reading in find_known_readings(name))
    return not get_word_status(name) or lower(typed) != lower_turkish(typed)


def _get_certain_letters(unchanged: Candidate, restorations: list[Candidate]) -> str:
    """Returns the letters of the best restoration, if the typed word is invalid and far less likely."""
    best = max(restorations, key=lambda candidate: candidate.score)
    return best.restored_letters if unchanged.cost and best.score > unchanged.score + _CERTAIN_MARGIN else ""


def normalize_word(typed: str) -> str:
    """Lower-cases `typed` and normalizes its apostrophe. `I` becomes `i` in a foreign word, and `ı` otherwise."""
    word = APOSTROPHE.sub("'", typed)
    dotless = lower_turkish(word)
    if "I" not in typed or is_valid_word(dotless):
        return dotless
    dotted = lower_dotted(word)
    return dotted if _has_foreign_capital_i(typed, dotted) else dotless


@lru_cache(maxsize=300_000)
def _build_pruned_candidates(typed: str) -> CandidateSet:
    """No context makes a word such as `guzel` right, and omitting such words halves the search."""
    word = build_candidates(typed)
    if word.restored_letters and word.language is Language.TURKISH and typed.islower():
        unchanged, *restorations = word.candidates
        if max(candidate.score for candidate in restorations) > unchanged.score + _PRUNING_MARGIN:
            return CandidateSet(tuple(restorations), word.restored_letters)
    return word


def build_candidates(typed: str) -> CandidateSet:
    if not is_word(typed):
        return build_literal(typed)
    model = load_language_model()
    word = normalize_word(typed)
    is_unambiguous = not _RESTORABLE_LETTER.search(typed) or (
        model.folded_index[fold_letters(word)] == [word]
        and (model.get_word_score(word) or 0) > _COMMON_WORD_SCORE
        and "I" not in typed
    )
    restorations = [] if is_unambiguous else _build_restorations(typed, word)
    language = detect_language(typed, has_turkish_reading=True)
    if language is not Language.TURKISH or (restorations and typed.isascii()):
        has_turkish_reading = is_valid_word(word) or any(
            candidate.unigram_score > -5.5 and not candidate.cost for candidate in restorations
        )
        language = detect_language(typed, has_turkish_reading=has_turkish_reading)
    if not restorations:
        return CandidateSet((build_candidate(typed, word),), language=language)
    unchanged = build_typed_candidate(typed, word)
    if language is Language.ENGLISH:
        return CandidateSet((unchanged._replace(cost=0), *restorations), language=language)
    return CandidateSet((unchanged, *restorations), _get_certain_letters(unchanged, restorations), language)
