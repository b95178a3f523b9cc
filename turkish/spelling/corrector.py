"""Corrects spelling in context. A valid word changes only in its diacritics, and an uncertain one is left as typed."""

from functools import lru_cache

from turkish import deasciifier
from turkish.candidates import (
    Candidate,
    CandidateSet,
    Language,
    WordStatus,
    build_candidate,
    build_literal,
    get_word_status,
    is_valid_word,
    is_word,
)
from turkish.casing import match_case, remove_redundant_dots
from turkish.language_model import load_language_model
from turkish.lattice import rewrite_text
from turkish.letters import LOWER_ASCII_LETTERS, fold_letters, strip_circumflexes
from turkish.morphology.readings import find_apostrophe_endings
from turkish.resources import load_misspellings
from turkish.spelling.meaning import preserves_past_tense
from turkish.spelling.out_of_vocabulary import is_loanword
from turkish.spelling.safe_edits import find_safe_edits, get_novelty_cost
from turkish.spelling.suggestions import suggest_informal_corrections

_MAX_CANDIDATES = 8
_LOANWORD_COST = 3.0
_KNOWN_MISSPELLING_COST = 6  # of leaving a word from misspellings.tsv uncorrected


def correct(text: str) -> str:
    """Fixes typos, colloquial forms, repeated letters, joined clitics and diacritics. Preserves case and spacing."""
    return rewrite_text(remove_redundant_dots(text), _build_candidates)


def _compute_extra_diacritic_cost(word: str, correction: str) -> float:
    """Returns the cost of the Turkish letters in `word` for which `correction` has ASCII letters."""
    return sum(
        0.6 if letter == "ı" else 1.2
        for letter, ascii_letter in LOWER_ASCII_LETTERS.items()
        if word.count(letter) > correction.count(letter) and ascii_letter in correction
    )


def _lacks_diacritics(word: str, correction: str) -> bool:
    return any(
        correction.count(letter) > word.count(letter) and ascii_letter in word
        for letter, ascii_letter in LOWER_ASCII_LETTERS.items()
    )


@lru_cache(maxsize=300_000)
def _build_candidates(typed: str) -> CandidateSet:
    deasciified = deasciifier.build_candidates(typed)
    if len(typed) == 1 or not is_word(typed):
        return deasciified
    word = deasciifier.normalize_word(typed)
    status = get_word_status(word)
    is_valid = status is WordStatus.VALID
    is_capitalized = typed[0].isupper() and not typed.isupper()
    known_corrections = load_misspellings().get(word, [])
    if not known_corrections and not is_valid:
        known_corrections = load_misspellings().get(fold_letters(word), [])
    is_acronym = typed.isupper() and len(typed) < 5
    is_mixed_case = is_capitalized and not typed[1:].islower()
    if is_acronym or is_mixed_case or (deasciified.language is Language.ENGLISH and not known_corrections):
        return deasciified
    if not status and not known_corrections and len(word) < 6 and find_apostrophe_endings("", word):
        return build_literal(typed)  # a detached suffix, as in `Marvel ın`

    costs = dict.fromkeys(known_corrections, 0.8 if word in known_corrections else -1.0)
    variants = []
    if not is_valid or "ı" in word:
        variants = list(filter(is_valid_word, deasciifier.find_diacritic_variants(word)))
    costs |= {variant: 2.2 * is_valid for variant in variants if _compute_extra_diacritic_cost(word, variant)}
    # Diacritics take precedence: a word that they make valid is not a typo.
    has_valid_variant = is_valid or bool(variants)
    is_foreign = not has_valid_variant and is_loanword(word)
    if not known_corrections and not (is_foreign and is_capitalized):
        for correction, cost in suggest_informal_corrections(word, is_valid):
            cost += 1.0 * is_valid + 2.5 * (is_capitalized and cost >= 1) + _LOANWORD_COST * is_foreign
            # Foreign spellings such as `achen` and `gillan` look like rare informal ones.
            if word.isascii() and not has_valid_variant and _is_rare_correction(correction, cost):
                cost += get_novelty_cost(word, correction) / 2
            if preserves_past_tense(word, correction) and not (has_valid_variant and "'" in correction):
                costs[correction] = min(cost, costs.get(correction, cost))
    has_likely_correction = any(cost < 1 for cost in costs.values())
    deliberate_forms = {correction for correction, cost in costs.items() if cost < 2.5}
    if not (known_corrections or has_valid_variant or is_foreign):
        for correction, cost in find_safe_edits(word).items():
            cost += 0.8 * status + 3.2 * is_capitalized + 1.2 * has_likely_correction
            costs[correction] = min(cost, costs.get(correction, cost))

    corrections = [
        _build_correction(typed, word, strip_circumflexes(correction), cost, correction not in deliberate_forms)
        for correction, cost in costs.items()
        if strip_circumflexes(correction) != strip_circumflexes(word)
    ]
    if not corrections:
        return deasciified
    corrections.sort(key=lambda candidate: -candidate.score)
    unchanged = deasciifier.build_typed_candidate(typed, word)
    if known_corrections and word not in known_corrections:
        unchanged = unchanged._replace(cost=_KNOWN_MISSPELLING_COST)
    return CandidateSet(
        candidates=(unchanged, *deasciified.candidates[1:], *corrections[:_MAX_CANDIDATES]),
        restored_letters=deasciified.restored_letters,
        language=Language.TURKISH if known_corrections else deasciified.language,
        is_informal=has_likely_correction and not status,
    )


def _is_rare_correction(correction: str, cost: float) -> bool:
    return cost >= 1 or (cost > 0 and not load_language_model().get_word_score(correction) and " " not in correction)


def _build_correction(typed: str, word: str, correction: str, cost: float, is_typo: bool) -> Candidate:
    cost += _compute_extra_diacritic_cost(word, correction)
    candidate = build_candidate(match_case(typed, correction), correction, cost)
    return candidate._replace(cost=candidate.cost + 0.2 * _lacks_diacritics(word, correction), is_typo=is_typo)
