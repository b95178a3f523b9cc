"""Suggests typo-map entries from a corpus's own vocabulary, for a person to review.

There is no dictionary. A rare spelling is a candidate typo when a much more frequent one is one typical edit away,
and both occur next to the same tokens.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

import polars as pl

from cleaning.errors import CleaningError
from cleaning.output.parquet import list_data_files, read_parquet
from cleaning.pipeline import revisions
from cleaning.recipe import Recipe
from cleaning.text import clean
from db import snapshot
from db.connection import Connection
from db.secrets import get_pseudonym_key
from derlem_core.manifest import read_manifest
from turkish.letters import VOWELS, fold_letters, strip_circumflexes

BatchReader = Callable[[], Iterable[pl.Series]]
"""Each call starts a new pass over batches of cleaned texts."""


class _TypoKind(Enum):
    DIACRITICS = auto()
    SINGLE_EDIT = auto()
    MISSING_SPACE = auto()


_PLAIN_VOWELS = frozenset(strip_circumflexes(VOWELS))
_MIN_TYPO_LENGTH = 3
_MAX_WORD_LENGTH = 39
_EXAMPLE_CONTEXT_TOKENS = 5  # on each side
_MIN_FREQUENCY_RATIO = {_TypoKind.DIACRITICS: 2, _TypoKind.SINGLE_EDIT: 10, _TypoKind.MISSING_SPACE: 2}
_MIN_CONTEXT_OVERLAP = {_TypoKind.DIACRITICS: 0.15, _TypoKind.SINGLE_EDIT: 0.4}
_CONTEXT_FREQUENCY_TOLERANCE = 8


class Suggestion(NamedTuple):
    """The field names are the columns of `derlem typos`. `of_correction` counts the correction's occurrences."""

    typo: str
    correction: str
    occurrences: int
    of_correction: int
    example: str


class _Candidate(NamedTuple):
    typo: str
    correction: str
    kind: _TypoKind


def open_export_texts(export_directory: Path) -> BatchReader:
    if read_manifest(export_directory).links_only:
        raise CleaningError(f"{export_directory} holds only links, and no text")
    return lambda: (read_parquet(path, "text")["text"] for _, path in list_data_files(export_directory))


def open_source_texts(conn: Connection, source_names: Sequence[str], recipe: Recipe) -> BatchReader:
    """The sources' reviews after the recipe's text steps, so that typos that it corrects are not suggested again."""
    source_revisions = revisions.resolve_revisions(conn, get_pseudonym_key(conn), source_names, None)
    language = revisions.get_language(source_revisions)
    resolved_recipe = recipe.resolve(language)

    def read_batches() -> Iterator[pl.Series]:
        with snapshot.open_snapshot(conn):
            for source, revision in source_revisions:
                for batch in snapshot.read_reviews(conn, source, revision):
                    raw_texts = batch["text"].drop_nulls().to_list()
                    yield pl.Series(clean(raw_texts, resolved_recipe, language), dtype=pl.String)

    return read_batches


def suggest_corrections(read_batches: BatchReader, min_count: int = 3) -> list[Suggestion]:
    """Most frequent typo first. `read_batches` is called twice."""
    word_counts = _count_words(read_batches, min_count)
    candidates = list(_iter_candidates(word_counts))
    neighbor_counts, examples = _collect_contexts(read_batches, candidates)

    best_by_typo: dict[str, Suggestion] = {}
    for typo, correction, kind in candidates:
        if kind is _TypoKind.MISSING_SPACE:
            first_word, second_word = correction.split()
            correction_count = neighbor_counts[first_word][f">{second_word}"]
            is_plausible = correction_count >= _MIN_FREQUENCY_RATIO[kind] * word_counts[typo]
        else:
            correction_count = word_counts[correction]
            overlap = _compute_context_overlap(neighbor_counts[typo], neighbor_counts[correction])
            # After an apostrophe, `nın` and `nin` are both right: a suffix follows its name's vowels.
            is_suffix = neighbor_counts[typo]["<'"] > word_counts[typo] / 2
            is_plausible = overlap >= _MIN_CONTEXT_OVERLAP[kind] and not is_suffix
        if is_plausible and (typo not in best_by_typo or correction_count > best_by_typo[typo].of_correction):
            best_by_typo[typo] = Suggestion(typo, correction, word_counts[typo], correction_count, examples[typo])
    return sorted(best_by_typo.values(), key=lambda suggestion: (-suggestion.occurrences, suggestion.typo))


def _count_words(read_batches: BatchReader, min_count: int) -> dict[str, int]:
    token_counts: Counter[str] = Counter()
    for texts in read_batches():
        batch_counts = texts.str.split(" ").explode().value_counts()
        token_counts.update(dict(batch_counts.iter_rows()))
    return {
        token: count
        for token, count in token_counts.items()
        if count >= min_count and token.isalpha() and len(token) <= _MAX_WORD_LENGTH
    }


def _iter_candidates(word_counts: dict[str, int]) -> Iterator[_Candidate]:
    words_by_folded_form = defaultdict(list)
    for word in sorted(word_counts):
        words_by_folded_form[fold_letters(word)].append(word)
    for word, count in word_counts.items():
        if len(word) < _MIN_TYPO_LENGTH:
            continue
        # A circumflex is optional, so `hâlâ` is not a typo of the more frequent `hala`.
        variants = words_by_folded_form[fold_letters(word)]
        variants = [variant for variant in variants if strip_circumflexes(variant) != strip_circumflexes(word)]
        corrections_by_kind = {
            _TypoKind.DIACRITICS: variants,
            _TypoKind.SINGLE_EDIT: sorted(set(_iter_single_edits(word))),
        }
        for kind, corrections in corrections_by_kind.items():
            min_count = _MIN_FREQUENCY_RATIO[kind] * count
            for correction in corrections:
                if word_counts.get(correction, 0) >= min_count:
                    yield _Candidate(word, correction, kind)
        min_count = _MIN_FREQUENCY_RATIO[_TypoKind.MISSING_SPACE] * count
        for split_index in range(2, len(word) - 1):
            first_word = word[:split_index]
            second_word = word[split_index:]
            if word_counts.get(first_word, 0) >= min_count and word_counts.get(second_word, 0) >= min_count:
                yield _Candidate(word, f"{first_word} {second_word}", _TypoKind.MISSING_SPACE)


def _iter_single_edits(word: str) -> Iterator[str]:
    """The start and end of `word` are not edited, since a change there usually gives another word or suffix."""
    end_index = len(word) - 2 if len(word) > 4 else len(word) - 1
    for index in range(1, end_index):
        prefix = word[:index]
        letter = word[index]
        suffix = word[index + 1 :]
        yield prefix + suffix[0] + letter + suffix[1:]  # transposition
        if len(word) > 4:
            yield prefix + letter * 2 + suffix  # doubling
            yield from (prefix + vowel + letter + suffix for vowel in _PLAIN_VOWELS)  # insertion
            if letter in _PLAIN_VOWELS or letter == suffix[0]:
                yield prefix + suffix  # deletion
            if letter in _PLAIN_VOWELS and len(word) > 5:
                yield from (prefix + vowel + suffix for vowel in _PLAIN_VOWELS)  # substitution


def _collect_contexts(
    read_batches: BatchReader, candidates: list[_Candidate]
) -> tuple[dict[str, Counter[str]], dict[str, str]]:
    """Counts the tokens before (`<word`) and after (`>word`) the candidates' words, and finds an example per typo."""
    words: set[str] = set()
    bigrams: set[str] = set()
    for typo, correction, kind in candidates:
        if kind is _TypoKind.MISSING_SPACE:
            bigrams.add(correction.replace(" ", " >"))
        else:
            words |= {typo, correction}
    token = pl.col("token")
    is_relevant = _is_in(token, words) | _is_in(token + " " + pl.col("neighbor"), bigrams)
    is_typo = _is_in(token, {candidate.typo for candidate in candidates})

    neighbor_counts: dict[str, Counter[str]] = defaultdict(Counter)
    examples: dict[str, str] = {}
    for texts in read_batches():
        tokens = (texts + " ").str.split(" ").explode().to_frame("token")  # an empty token separates the reviews
        for side, offset in (("<", 1), (">", -1)):
            pairs = tokens.with_columns(neighbor=side + token.shift(offset, fill_value=""))
            pair_counts = pairs.group_by("token", "neighbor").len()
            for word, neighbor, count in pair_counts.filter(is_relevant).iter_rows():
                neighbor_counts[word][neighbor] += count
        first_occurrences = tokens.with_row_index().filter(token.is_first_distinct() & is_typo)
        for token_index, typo in first_occurrences.iter_rows():
            if typo not in examples:
                examples[typo] = _extract_example(tokens["token"], token_index)
    return neighbor_counts, examples


def _is_in(expression: pl.Expr, values: set[str]) -> pl.Expr:
    return expression.is_in(pl.Series(list(values), dtype=pl.String).implode())


def _extract_example(tokens: pl.Series, token_index: int) -> str:
    """The token in its context, within its review. Two spaces in the joined tokens mark a review boundary."""
    left_window = " ".join(tokens[max(0, token_index - _EXAMPLE_CONTEXT_TOKENS) : token_index + 1])
    right_window = " ".join(tokens[token_index : token_index + _EXAMPLE_CONTEXT_TOKENS + 1])
    up_to_token = left_window.rpartition("  ")[2]
    from_token = right_window.partition("  ")[0]
    after_token = from_token.partition(" ")[2]
    return f"{up_to_token} {after_token}".strip()


def _compute_context_overlap(typo_neighbors: Counter[str], correction_neighbors: Counter[str]) -> float:
    """The share of the typo's neighbors that the correction also has, at a comparable relative frequency."""
    scale = _CONTEXT_FREQUENCY_TOLERANCE * (typo_neighbors.total() / correction_neighbors.total())
    shared_count = sum(min(count, scale * correction_neighbors[word]) for word, count in typo_neighbors.items())
    return shared_count / typo_neighbors.total()
