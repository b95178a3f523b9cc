"""Finds entities with a conditional random field, and with rules for amounts."""

import lzma
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pycrfsuite

from turkish import resources
from turkish.entities.amounts import find_amounts
from turkish.entities.features import extract_features
from turkish.morphology.analyser import Analyser, load_analyser
from turkish.tokenizer import Token

MODEL_FILENAME = "entities.model"
HIDDEN_LABEL_PREFIX = "other:"
"""Labels with this prefix are not reported. They keep the model from tagging a film's title as a person."""


class Entity(NamedTuple):
    start: int
    end: int
    label: str


def decode_spans(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yields the token span (end exclusive) and label of each reported entity in BIOES `tags`."""
    start = 0
    for end, next_tag in enumerate([*tags[1:], "O"], 1):
        if next_tag[0] not in "IE" or next_tag[1:] != tags[end - 1][1:] or tags[end - 1][0] in "ES":
            if tags and tags[start] != "O" and not tags[start].startswith(HIDDEN_LABEL_PREFIX, 2):
                yield start, end, tags[start][2:]
            start = end


class EntityRecognizer:
    def __init__(self, model: bytes, analyser: Analyser) -> None:
        self._model = lzma.decompress(model)  # CRFsuite reads this buffer without copying it
        self._analyser = analyser
        self._tagger = pycrfsuite.Tagger()
        self._lock = threading.Lock()
        self._tagger.open_inmemory(self._model)
        self._labels = {label[2:] for label in self._tagger.labels()}

    def find_entities(self, text: str, tokens: Sequence[Token]) -> list[Entity]:
        """`tokens` are one sentence of `text`. An entity consists of whole tokens, so it includes its suffixes."""
        if not tokens:
            return []
        rows = extract_features(self._analyser.analyze([token.text for token in tokens]))
        with self._lock:
            tags = self._tagger.tag(rows)
        offset = tokens[0].start
        index_by_start = {token.start - offset: index for index, token in enumerate(tokens)}
        index_by_end = {token.end - offset: index for index, token in enumerate(tokens, 1)}
        rule_spans = [
            (index_by_start[start], index_by_end[end], label)
            for start, end, label in find_amounts(text[offset : tokens[-1].end])
            if start in index_by_start and end in index_by_end and label in self._labels
        ]
        covered_indexes: set[int] = set()
        entities = []
        for start, end, label in (*rule_spans, *decode_spans(tags)):
            if covered_indexes.isdisjoint(range(start, end)):
                covered_indexes.update(range(start, end))
                entities.append(Entity(tokens[start].start, tokens[end - 1].end, label))
        return sorted(entities)


@cache
def load_recognizer(models: Path | None = None) -> EntityRecognizer:
    path = resources.get_model_path(MODEL_FILENAME, models)
    with resources.translate_model_errors(path):
        return EntityRecognizer(path.read_bytes(), load_analyser(models))
