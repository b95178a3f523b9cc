"""Opinosis (Ganesan et al., 2010): summarizes sentences by the paths through their word graph that many share."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from training.recommendation.text.tagging import Tagger

_MAX_GAP = 3
_MIN_REDUNDANCY = 2  # sentences that share a path
_MAX_MEAN_START_POSITION = 15
_MAX_PATH_LENGTH = 9
_WIDE_SEARCH_DEPTH = 3
_WIDE_BRANCH_COUNT = 4  # for paths shorter than `_WIDE_SEARCH_DEPTH`
_NARROW_BRANCH_COUNT = 2
_VALID_TAG_PATTERN = re.compile("N.*J|J.*N|R.*J|N.*V")
_END_TOKENS = frozenset(".,!?;")
Occurrences = set[tuple[int, int]]  # sentence index and word position
Sentences = Sequence[Sequence[str]]


def summarize_sentences(sentences: Sentences, tag_word: Tagger, max_paths: int = 20) -> list[list[str]]:
    """Returns the highest-scoring paths, without near-duplicates. A word has one tag, so it is one graph node."""
    occurrences_by_word: dict[str, Occurrences] = defaultdict(set)
    for sentence_index, sentence in enumerate(sentences):
        for position, word in enumerate(sentence):
            occurrences_by_word[word].add((sentence_index, position))

    def search_paths(path: list[str], occurrences: Occurrences, score: float) -> Iterator[tuple[float, list[str]]]:
        successors = _find_successors(sentences, occurrences)
        redundancies = {word: _count_sentences(successors[word]) for word in successors if word not in path}
        next_words = sorted(redundancies, key=lambda word: (-redundancies[word], word))
        branch_count = _WIDE_BRANCH_COUNT if len(path) < _WIDE_SEARCH_DEPTH else _NARROW_BRANCH_COUNT
        for word in next_words[:branch_count]:
            if redundancies[word] < _MIN_REDUNDANCY:
                break
            if word in _END_TOKENS:
                if _VALID_TAG_PATTERN.search("".join(tag_word(path_word).tag for path_word in path)):
                    yield score / len(path), path
            elif len(path) < _MAX_PATH_LENGTH:
                next_score = score + redundancies[word] * math.log2(len(path) + 1)
                yield from search_paths([*path, word], successors[word], next_score)

    scored_paths: list[tuple[float, list[str]]] = []
    for word, occurrences in occurrences_by_word.items():
        is_early = sum(position for _, position in occurrences) <= _MAX_MEAN_START_POSITION * len(occurrences)
        if len(occurrences) >= _MIN_REDUNDANCY and is_early and tag_word(word).term:
            scored_paths += search_paths([word], occurrences, 0)

    selected_paths: list[list[str]] = []
    for _, path in sorted(scored_paths, reverse=True):
        if len(selected_paths) < max_paths and not any(_is_near_duplicate(path, other) for other in selected_paths):
            selected_paths.append(path)
    return selected_paths


def _find_successors(sentences: Sentences, occurrences: Occurrences) -> dict[str, Occurrences]:
    """Maps each word that directly follows one of `occurrences` to its occurrences within `_MAX_GAP` after any."""
    adjacent_words = {word for index, position in occurrences for word in sentences[index][position + 1 : position + 2]}
    successors: dict[str, Occurrences] = defaultdict(set)
    for index, position in occurrences:
        for gap, word in enumerate(sentences[index][position + 1 : position + 1 + _MAX_GAP], 1):
            if word in adjacent_words:
                successors[word].add((index, position + gap))
    return successors


def _count_sentences(occurrences: Occurrences) -> int:
    return len({sentence_index for sentence_index, _ in occurrences})


def _is_near_duplicate(path: list[str], other: list[str]) -> bool:
    """Whether the Jaccard similarity of their words is at least 0.5."""
    return 2 * len({*path} & {*other}) >= len({*path, *other})
