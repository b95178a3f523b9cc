"""Analyses plain text. `models` is a directory that `derlem turkish train` wrote."""

from pathlib import Path
from typing import TYPE_CHECKING

from turkish.morphology.analyser import load_analyser
from turkish.morphology.options import Analysis
from turkish.tokenizer import Token, sentences, split_at_spaces

if TYPE_CHECKING:
    from turkish.entities.recognizer import Entity
    from turkish.syntax.parser import Dependency


def _split_sentences(text: str, tokenized: bool) -> list[list[Token]]:
    return list(filter(None, [split_at_spaces(text)] if tokenized else sentences(text)))


def _split_words(text: str, tokenized: bool) -> list[list[str]]:
    return [[token.text for token in sentence] for sentence in _split_sentences(text, tokenized)]


def analyze(text: str, *, tokenized: bool = False, models: Path | None = None) -> list[Analysis]:
    """Returns each token's likeliest analysis. With `tokenized`, `text` is one sentence, split at spaces."""
    analyser = load_analyser(models)
    return [analysis for words in _split_words(text, tokenized) for analysis in analyser.analyze(words)]


def find_entities(text: str, *, tokenized: bool = False, models: Path | None = None) -> "list[Entity]":
    from turkish.entities.recognizer import load_recognizer

    recognizer = load_recognizer(models)
    return [entity for tokens in _split_sentences(text, tokenized) for entity in recognizer.find_entities(text, tokens)]


def parse(text: str, *, tokenized: bool = False, models: Path | None = None) -> "list[list[Dependency]]":
    """Returns a dependency tree for each sentence."""
    from turkish.syntax.parser import load_parser  # torch takes a second to import

    return load_parser(models).parse(_split_words(text, tokenized))
