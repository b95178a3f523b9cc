"""Chooses each word's likeliest analysis in its sentence."""

import json
import lzma
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from turkish import resources
from turkish.morphology.options import Analysis, Options, build_options, get_context_features

MODEL_FILENAME = "lemmas.model"
Weights = dict[str, dict[str, float]]
"""The key "" holds the weights of the context-free features. Each context feature holds a weight per label."""
_ScoredOption = tuple[float, str, Analysis]  # score, label, analysis


class Analyser:
    def __init__(self, model: bytes) -> None:
        self._weights: Weights = json.loads(lzma.decompress(model))
        self._get_scored_options = lru_cache(maxsize=100_000)(self._score_options)

    def _score_options(self, token: str) -> tuple[Options, list[_ScoredOption]]:
        """Keeps only the best option of each label, since the context scores those equally."""
        token_options = build_options(token)
        get_weight = self._weights[""].get
        best_by_label: dict[str, _ScoredOption] = {}
        for analysis, features, label in token_options.options:
            score = sum([get_weight(feature, 0.0) for feature in features])
            if label not in best_by_label or score > best_by_label[label][0]:
                best_by_label[label] = (score, label, analysis)
        # The unscored options would only enlarge the cache.
        return token_options._replace(options=[]), list(best_by_label.values())

    def analyze(self, tokens: Sequence[str]) -> list[Analysis]:
        scored_tokens = list(map(self._get_scored_options, tokens))
        sentence = [token_options for token_options, _ in scored_tokens]
        analyses = []
        for index, (_, options) in enumerate(scored_tokens):
            best = options[0]
            if len(options) > 1:
                context_features = get_context_features(sentence, index)
                tables = [table for feature in context_features if (table := self._weights.get(feature))]
                best = max(options, key=lambda option: option[0] + sum([table.get(option[1], 0) for table in tables]))
            analyses.append(best[2])
        return analyses


@cache
def load_analyser(models: Path | None = None) -> Analyser:
    path = resources.get_model_path(MODEL_FILENAME, models)
    with resources.translate_model_errors(path):
        return Analyser(path.read_bytes())
