"""Builds a token's candidate analyses, and the features by which a linear model ranks them.

The feature strings are keys in `lemmas.model`, so changing one requires retraining.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from simplemma import Lemmatizer
from simplemma.strategies import DefaultStrategy
from simplemma.strategies.dictionaries import TrieDictionaryFactory

from turkish.casing import lower
from turkish.language_model import load_language_model
from turkish.letters import strip_circumflexes
from turkish.morphology.readings import Reading, readings
from turkish.morphology.ud_features import DERIVED_UPOS, get_ud_tags

_PERSONAL_PRONOUNS = {"ben": ("Sing", "1"), "sen": ("Sing", "2"), "biz": ("Plur", "1"), "siz": ("Plur", "2")}


class Analysis(NamedTuple):
    word: str
    lemma: str
    upos: str
    features: str
    reading: Reading


class Option(NamedTuple):
    analysis: Analysis
    features: list[str]
    """Those that don't depend on the context."""
    label: str
    """Its part of speech and last suffixes, which are paired with each context feature."""


class Options(NamedTuple):
    options: list[Option]
    left_context_features: tuple[str, ...]
    """The features that this token contributes to the token after it."""
    right_context_features: tuple[str, ...]
    is_capitalized: bool


@cache
def _load_lemmatizer() -> Lemmatizer:
    """The trie is built once and stored in the user's cache directory. A dict takes a second to load at each start."""
    strategy = DefaultStrategy(dictionary_factory=TrieDictionaryFactory())
    return Lemmatizer(cache_max_size=0, lemmatization_strategy=strategy)


def build_options(token: str) -> Options:
    word = lower(token) if "I" in token or "İ" in token else token.lower()
    casing = "caps" if token.isupper() else "title" if token[0].isupper() else "lower"
    token_readings = readings(token)
    # simplemma gives no analysis, but it knows which lemma the treebanks usually assign to a form.
    is_punctuation = token_readings[0].kind == "Punc"
    simplemma_lemma = word if is_punctuation else strip_circumflexes(lower(_load_lemmatizer().lemmatize(word, "tr")))
    min_suffix_count = min(len(reading.suffixes) for reading in token_readings)
    options = []
    for reading in token_readings:
        tags = reading.tags
        for derivation_count in range(len(tags) + 1):
            last_derivation = tags[derivation_count - 1] if derivation_count else ""
            if derivation_count and last_derivation not in DERIVED_UPOS:
                break
            analysis = _build_analysis(token, reading, tags, derivation_count)
            upos = analysis.upos
            lemma = strip_circumflexes(lower(analysis.lemma) if reading.kind == "Name" else analysis.lemma)
            lemma_score = _get_lemma_score(lemma, upos)
            inflections = tags[derivation_count:]
            first_inflection = inflections[0] if inflections else ""
            joined_inflections = "+".join(inflections)
            agreement = f"{lemma == simplemma_lemma}{simplemma_lemma == word}"
            features = [
                f"t {upos}{joined_inflections}",
                f"c {upos}{casing}{reading.guessed}{bool(tags)}",
                f"s {agreement}",
                f"s {agreement}{upos}{first_inflection}",
                f"l {lemma} {upos}",
                f"L {lemma}",
                f"w {word} {upos}{joined_inflections}",
                f"n {len(inflections) - min_suffix_count}{reading.guessed}",
                f"f {lemma_score and math.floor(lemma_score * 2)}{upos == 'VERB'}{bool(inflections)}",
                f"d {last_derivation} {first_inflection}{upos}",
                f"z {min(len(lemma), 5)}{bool(inflections)}",
                *(f"m {tag}" for tag in inflections),
            ]
            label = upos + "+".join(tags[-1:] if upos == "VERB" else inflections[-2:])
            options.append(Option(analysis, features, label))
    kinds = "".join(sorted({reading.kind[:2] for reading in token_readings}))
    last_tags = "".join(sorted({reading.suffixes[-1].tag if reading.suffixes else "-" for reading in token_readings}))
    context_features = (word, f"k{kinds}{casing}", f"e{last_tags}")
    return Options(
        options,
        left_context_features=tuple(f"<{feature}" for feature in context_features),
        right_context_features=tuple(f">{feature}" for feature in context_features),
        is_capitalized=token[0].isupper(),
    )


def _build_analysis(token: str, reading: Reading, tags: tuple[str, ...], derivation_count: int) -> Analysis:
    upos, features = get_ud_tags(reading.kind, tags, derivation_count)
    if reading.kind == "Pron" and reading.root in _PERSONAL_PRONOUNS:
        number, person = _PERSONAL_PRONOUNS[reading.root]
        features = features.replace("Number=Sing", f"Number={number}").replace("Person=3", f"Person={person}")
    return Analysis(token, reading.get_derived_stem(derivation_count), upos, features, reading)


def _get_lemma_score(lemma: str, upos: str) -> float | None:
    model = load_language_model()
    if upos == "VERB":
        return model.get_word_score(lemma + "mek") or model.get_word_score(lemma + "mak")
    return model.get_word_score(lemma)


def get_context_features(sentence: Sequence[Options], index: int) -> tuple[str, ...]:
    left = sentence[index - 1].left_context_features if index else ("<",)
    right = sentence[index + 1].right_context_features if index + 1 < len(sentence) else (">",)
    return (*left, *right, f"^{sentence[index].is_capitalized}{index == 0}")
