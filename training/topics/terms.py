"""Maps words to terms. A term is a lemma without case or accents, so `Görüntüsü` and `goruntu` share one."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from turkish.casing import lower
from turkish.letters import fold_text

# A placeholder of masked data, such as `<phone>`, is no word. `3D` and `PS5` keep their digits, and `8GB` gives `GB`.
_WORD = re.compile(r"<[a-z]+>|((?:\b\d[^\W\d_]\b|[^\W\d_]+\d*)(?:['’][^\W\d_]+)?)")
_APOSTROPHE = re.compile("['’]")
_MAX_WORD_LENGTH = 40
_CACHED_WORD_COUNT = 100_000
_TURKISH_NOUN_TAGS = ("NOUN", "PROPN")
_TURKISH_FUNCTION_WORDS = frozenset(
    [
        "bir",
        "ve",
        "bu",
        "çok",
        "cok",
        "için",
        "icin",
        "ama",
        "da",
        "de",
        "değil",
        "degil",
        "iyi",
        "güzel",
        "guzel",
        "gibi",
    ]
)
_ENGLISH_FUNCTION_WORDS = frozenset(
    ["the", "and", "is", "was", "it", "of", "to", "this", "for", "not", "with", "very", "but", "you", "good", "great"]
)


class Word(NamedTuple):
    term: str
    lemma: str
    is_noun: bool
    is_adjective: bool = False
    alternative_terms: tuple[str, ...] = ()
    """Those of its less likely readings, which only a topic's name matches."""


def split_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if 0 < len(word) <= _MAX_WORD_LENGTH]


def analyze_text(text: str, language: str) -> list[Word]:
    """Each word is analysed without its context. In a language other than `tr` and `en`, each is its own lemma."""
    return [analyze_word(word, language) for word in split_words(text)]


def detect_language(texts: Iterable[str]) -> str:
    """`tr` or `en`, whichever has more of its function words in `texts`."""
    words = [word for text in texts for word in split_words(text.lower())]
    turkish_count = sum(word in _TURKISH_FUNCTION_WORDS or not word.isascii() for word in words)
    return "tr" if turkish_count > sum(word in _ENGLISH_FUNCTION_WORDS for word in words) else "en"


def is_turkish_name(name: str) -> bool:
    """True if its words are more frequent in Turkish than in English."""
    from wordfreq import word_frequency

    return word_frequency(name, "tr", "small") > word_frequency(name, "en", "small")


@lru_cache(maxsize=_CACHED_WORD_COUNT)
def analyze_word(word: str, language: str) -> Word:
    lowercase_word = lower(word) if language == "tr" and not word.islower() else word.lower()
    if lowercase_word != word:
        return analyze_word(lowercase_word, language)
    stem, *suffixes = _APOSTROPHE.split(word)
    if language == "tr":
        return _analyze_turkish(stem)
    if language == "en":
        is_contraction = suffixes not in ([], ["s"])
        return Word(fold_text(stem), stem, is_noun=False) if is_contraction else _analyze_english(stem)
    return Word(fold_text(stem), stem, is_noun=len(stem) > 3)


def _analyze_turkish(word: str) -> Word:
    from turkish.deasciifier import deasciify
    from turkish.morphology.analyser import load_analyser

    [analysis] = load_analyser().analyze([word])
    if analysis.reading.guessed and word.isascii():
        [analysis] = load_analyser().analyze([deasciify(word)])
    lemma = word if analysis.reading.guessed else lower(analysis.lemma)
    is_noun = analysis.upos in _TURKISH_NOUN_TAGS
    alternative_terms = () if is_noun and lemma == analysis.word else _list_noun_terms(analysis.word)
    return Word(fold_text(lemma), lemma, is_noun, analysis.upos == "ADJ", alternative_terms)


def _list_noun_terms(word: str) -> tuple[str, ...]:
    """Without context, `bedeni` is analysed as an adjective and `uygulaması` as a verb. Reviews mean the nouns."""
    from turkish.morphology.readings import readings

    nouns = set()
    for reading in readings(word):
        tags = reading.tags
        if "VNoun" in tags:
            nouns.add(reading.get_derived_stem(tags.index("VNoun") + 1))
        elif reading.kind == "Noun" and tags[:1] == ("P3sg",) and not reading.guessed:
            nouns.add(reading.root)
    return tuple(map(fold_text, sorted(nouns)))


def _analyze_english(word: str) -> Word:
    from simplemma import lemmatize

    lexicon = _load_english_lexicon()
    penn_tag = lexicon.get(word) or "NN"
    lemma = lemmatize(word, "en").lower()
    return Word(fold_text(lemma), lemma, penn_tag.startswith("NN") and len(lemma) > 1, penn_tag.startswith("JJ"))


@cache
def _load_english_lexicon() -> Any:
    """The most frequent Penn Treebank tag of each word."""
    from textblob.en import lexicon

    return lexicon
