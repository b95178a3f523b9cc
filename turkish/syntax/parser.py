"""Parses sentences into Universal Dependencies."""

import json
import lzma
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from itertools import batched, groupby
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from turkish import resources
from turkish.morphology.analyser import Analyser, load_analyser
from turkish.morphology.options import Analysis
from turkish.syntax.eisner import decode_tree
from turkish.syntax.network import MAX_FEATURES, BiaffineNetwork, extract_features

MODEL_FILENAME = "parser.model"
MAX_WORDS = 150
"""Decoding takes cubic time. A longer sentence is parsed in segments, which attach to the first segment's root."""
_BATCH_SIZE = 64
_PUNCTUATION_HEAD_PENALTY = 50
_QUANTIZATION_LEVELS = 31


class Dependency(NamedTuple):
    analysis: Analysis
    head: int
    """Counted from 1, and 0 for the root."""
    relation: str


@dataclass
class Vocabulary:
    """The field names are keys in `parser.model`."""

    signs: list[str]
    """The feature strings."""
    relations: list[str]
    written: int
    """How many of `relations` belong to the first treebank. The parser outputs only those."""
    treebanks: int

    @cached_property
    def _feature_ids(self) -> dict[str, int]:
        return {feature: feature_id for feature_id, feature in enumerate(self.signs, 1)}

    def encode_sentence(self, sentence: Sequence[Analysis]) -> Tensor:
        rows = ([self._feature_ids.get(feature, 0) for feature in extract_features(word)] for word in sentence)
        return torch.tensor([row + [0] * (MAX_FEATURES - len(row)) for row in rows])

    def build_network(self) -> BiaffineNetwork:
        return BiaffineNetwork(len(self.signs) + 1, self.treebanks, len(self.relations))


def serialize_model(vocabulary: Vocabulary, network: BiaffineNetwork) -> bytes:
    """The format is a line of JSON, then the weights as int8 with one scale per row, all compressed."""
    tensors: dict[str, Tensor] = {}
    for name, weights in network.state_dict().items():
        scale = weights.abs().amax(dim=-1, keepdim=True).clamp(min=1e-8) / _QUANTIZATION_LEVELS
        tensors[name] = (weights / scale).round().to(torch.int8)
        tensors[f"{name}/step"] = scale
    return lzma.compress(json.dumps(asdict(vocabulary)).encode() + b"\n" + safetensors.torch.save(tensors))


class Parser:
    def __init__(self, model: bytes, analyser: Analyser) -> None:
        header, _, weights = lzma.decompress(model).partition(b"\n")
        tensors = safetensors.torch.load(weights)
        self._analyser = analyser
        self._vocabulary = Vocabulary(**json.loads(header))
        self._network = self._vocabulary.build_network().eval()
        state = {name: tensors[name] * tensors[f"{name}/step"] for name in self._network.state_dict()}
        self._network.load_state_dict(state)

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[list[Dependency]]:
        # A segment's key is the index of its sentence and the index of its first word.
        segments = {
            (sentence_index, start): analyses[start : start + MAX_WORDS]
            for sentence_index, analyses in enumerate(map(self._analyser.analyze, sentences))
            for start in range(0, len(analyses), MAX_WORDS)
        }
        lengths = {key: len(segment) for key, segment in segments.items()}
        segment_trees: dict[tuple[int, int], list[Dependency]] = {}
        for _, keys in groupby(sorted(segments, key=lengths.__getitem__), lengths.__getitem__):
            for batch in batched(keys, _BATCH_SIZE):
                segment_trees.update(zip(batch, self._parse_batch([segments[key] for key in batch]), strict=True))
        trees: list[list[Dependency]] = [[] for _ in sentences]
        for sentence_index, start in segments:
            _append_segment(trees[sentence_index], segment_trees[sentence_index, start])
        return trees

    @torch.no_grad()
    def _parse_batch(self, sentences: list[list[Analysis]]) -> list[list[Dependency]]:
        vocabulary = self._vocabulary
        feature_ids = torch.stack(list(map(vocabulary.encode_sentence, sentences)))
        treebank_ids = torch.zeros(len(sentences), dtype=torch.long)
        scores, child_states, head_states = self._network(feature_ids, treebank_ids)
        is_punctuation = torch.tensor([[word.upos == "PUNCT" for word in sentence] for sentence in sentences])
        scores[:, :, 1:] -= _PUNCTUATION_HEAD_PENALTY * is_punctuation[:, None]
        heads = list(map(decode_tree, scores.log_softmax(dim=2).numpy()))
        relation_scores = self._network.score_relations(child_states, head_states, torch.tensor(heads))
        relation_ids = relation_scores[:, :, : vocabulary.written].argmax(dim=2).tolist()
        return [
            [
                Dependency(word, head, vocabulary.relations[relation_id] if head else "root")
                for word, head, relation_id in zip(*columns, strict=True)
            ]
            for columns in zip(sentences, heads, relation_ids, strict=True)
        ]


def _append_segment(tree: list[Dependency], segment: list[Dependency]) -> None:
    """Extends `tree` with `segment`, whose root is attached to the root of `tree` if that has one."""
    offset = len(tree)
    root = next((number for number, word in enumerate(tree, 1) if not word.head), 0)
    for word in segment:
        if word.head:
            tree.append(word._replace(head=word.head + offset))
        else:
            tree.append(Dependency(word.analysis, root, "parataxis") if root else word)


@cache
def load_parser(models: Path | None = None) -> Parser:
    path = resources.get_model_path(MODEL_FILENAME, models)
    with resources.translate_model_errors(path):
        return Parser(path.read_bytes(), load_analyser(models))
