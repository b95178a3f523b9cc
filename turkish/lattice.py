"""Rewrites a text with the best path through its words' candidates, scored by the bigram language model.

The deasciifier, the vowelizer and the corrector differ only in their candidates. Costs are base-10 logarithms.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from turkish import tokens
from turkish.candidates import APOSTROPHE, LETTERS, Candidate, CandidateSet, Language
from turkish.casing import lower
from turkish.language_model import END_ID, START_ID, load_language_model
from turkish.letters import ASCII_LETTERS
from turkish.morphology.readings import find_known_readings
from turkish.morphology.ud_features import is_finite_verb

# The first branch matches most words without trying the others. Anything that contains a digit is one token, as is a
# censored or stylized word such as `b*ktan` or `D@bbe`.
_TOKEN = re.compile(
    rf"({LETTERS}(?![^\s,;!?])|\w+[\"”]{LETTERS}"
    rf"|(?:(?<![\w.+-])(?:{tokens.ADDRESS})|[\w\u0300-\u036f]+(?:[*@$]+\w+)*)"
    rf"(?:{APOSTROPHE.pattern}{LETTERS})?|[.,!?])"
)
_TURKISH_LETTER = re.compile(f"[{''.join(ASCII_LETTERS)}]")
_END_OF_TEXT = (Candidate("", END_ID, END_ID, -2),)
_BEAM_MARGIN = 3.5
_MAX_UNPRUNED_PATHS = 4
_DETERMINER_PENALTY = 2.0
_ENGLISH_CHANGE_COST = 4
_CAREFUL_TEXT_TYPO_COST = 1.8

# The score, the last word's id, the parent's index in the previous column, and the last candidate.
_Path = tuple[float, int, int, Candidate]


def rewrite_text(text: str, build_candidates: Callable[[str], CandidateSet]) -> str:
    """Returns the likeliest text. Everything but the replaced words is preserved, character for character."""
    if not unicodedata.is_normalized("NFC", text):
        composed = unicodedata.normalize("NFC", text)
        rewritten = rewrite_text(composed, build_candidates)
        return text if rewritten == composed else rewritten
    parts = _TOKEN.split(text)  # separators at even indexes, tokens at odd ones
    words = list(map(build_candidates, parts[1::2]))
    _penalize_determiners(words)
    parts[1::2] = [word.candidates[0].text for word in words]
    if ambiguous_indexes := [index for index, word in enumerate(words) if len(word.candidates) > 1]:
        for index, candidate in _search_best_path(text, words, ambiguous_indexes):
            parts[2 * index + 1] = candidate.text
    return "".join(parts)


def _penalize_determiners(words: list[CandidateSet]) -> None:
    """`şu` needs a noun after it, so `su` before a finite verb is water. The language model lacks most such bigrams."""
    for index in [index for index, word in enumerate(words[:-1]) if word.candidates[0].text in ("su", "Su", "SU")]:
        ends_clause = index + 2 == len(words) or words[index + 2].candidates[0].text in ".,!?"
        following = max(words[index + 1].candidates, key=lambda candidate: candidate.score)
        readings = find_known_readings(lower(following.text))
        are_finite = [is_finite_verb(reading.kind, reading.tags) for reading in readings]
        if any(are_finite) and (ends_clause or all(are_finite)):
            candidates = tuple(
                candidate._replace(cost=candidate.cost + _DETERMINER_PENALTY)
                if candidate.text[0] in "şŞ"
                else candidate
                for candidate in words[index].candidates
            )
            words[index] = words[index]._replace(candidates=candidates)


def _build_restoration_cost(text: str, words: Sequence[CandidateSet]) -> Callable[[str], float]:
    """Returns the cost function for restored letters, estimated from how often `text` types each one as ASCII."""
    turkish_counts = Counter(_TURKISH_LETTER.findall(text))
    ascii_counts = Counter("".join([word.restored_letters for word in words]))
    if not ascii_counts:
        constant_cost = min(2.4 + 0.2 * turkish_counts.total(), 4.5) if turkish_counts else 0.6
        return lambda letters: constant_cost
    prior = ascii_counts.total() / (ascii_counts.total() + turkish_counts.total())

    def compute_cost(letters: str) -> float:
        return -sum(
            math.log10((ascii_counts[letter] + prior) / (ascii_counts[letter] + turkish_counts[letter] + 1))
            for letter in set(letters)
        )

    return compute_cost


def _find_english_indexes(words: Sequence[CandidateSet]) -> set[int]:
    """Finds the sequences of possibly English words, such as `is` and `once`, that hold a certainly English one."""
    indexes: set[int] = set()
    for index in [index for index, word in enumerate(words) if word.language is Language.ENGLISH]:
        for step in (-1, 1):
            neighbor = index + step
            while 0 <= neighbor < len(words) and neighbor not in indexes:
                if words[neighbor].language is Language.TURKISH:
                    break
                indexes.update((index, neighbor))
                neighbor += step
    return indexes


def _search_best_path(
    text: str, words: Sequence[CandidateSet], ambiguous_indexes: list[int]
) -> Iterator[tuple[int, Candidate]]:
    """Runs the Viterbi algorithm over each sequence of ambiguous words, and yields each word's index and choice."""
    score_transition = load_language_model().score_transition
    compute_restoration_cost = _build_restoration_cost(text, words)
    english_indexes = _find_english_indexes(words)
    is_careful = text.lstrip()[:1].isupper() and not any(word.restored_letters or word.is_informal for word in words)
    typo_cost = _CAREFUL_TEXT_TYPO_COST * is_careful

    def find_best_parent(paths: list[_Path], candidate: Candidate) -> tuple[float, int]:
        return max(
            (path[0] + score_transition(path[1], candidate.first_id, candidate.unigram_score), path_index)
            for path_index, path in enumerate(paths)
        )

    columns: list[list[_Path]] = []
    for index in ambiguous_indexes:
        if columns:
            parents = columns[-1]
        else:
            previous = words[index - 1].candidates[0]
            starts_sentence = index == 0 or previous.text in ".!?"
            parents = [(0, START_ID if starts_sentence else previous.last_id, 0, previous)]
        paths: list[_Path] = []
        for rank, candidate in enumerate(words[index].candidates):
            score, parent_index = find_best_parent(parents, candidate)
            restoration_cost = compute_restoration_cost(candidate.restored_letters) if candidate.restored_letters else 0
            english_cost = _ENGLISH_CHANGE_COST if rank and index in english_indexes else 0
            cost = candidate.cost + (restoration_cost + english_cost + candidate.is_typo * typo_cost)
            paths.append((score - cost, candidate.last_id, parent_index, candidate))
        if len(paths) > _MAX_UNPRUNED_PATHS:
            min_score = max(path[0] for path in paths) - _BEAM_MARGIN
            paths = [path for path in paths if path[0] > min_score]
        columns.append(paths)

        following = words[index + 1].candidates if index + 1 < len(words) else _END_OF_TEXT
        if len(following) == 1:
            _, parent_index = find_best_parent(paths, following[0])
            for distance, column in enumerate(reversed(columns)):
                _, _, parent_index, candidate = column[parent_index]
                yield index - distance, candidate
            columns = []
