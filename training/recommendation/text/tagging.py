"""Maps a word to its term, which in Turkish is its lemma, and to its part of speech."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

NOUN = "N"
ADJECTIVE = "J"
VERB = "V"
ADVERB = "R"
OTHER = "-"
UNKNOWN = "?"
_TAGS_BY_UPOS = {"NOUN": NOUN, "PROPN": NOUN, "ADJ": ADJECTIVE, "VERB": VERB, "ADV": ADVERB}
_TURKISH_STOP_LEMMAS = {
    *("ol", "et", "yap", "de", "var", "yok", "çok", "daha", "en", "şey", "bir", "biraz", "gel", "ver", "al", "ara"),
    *("ben", "son", "kadar", "göre", "artık", "hiç"),
}


class TaggedWord(NamedTuple):
    term: str | None
    """None for a stop word."""
    tag: str


Tagger = Callable[[str], TaggedWord]


def _tag_turkish_word(word: str) -> TaggedWord:
    from turkish.morphology.analyser import load_analyser

    [token] = load_analyser().analyze([word])
    tag = UNKNOWN if token.reading.guessed else _TAGS_BY_UPOS.get(token.upos, OTHER)
    if tag == UNKNOWN:
        term = word
    elif token.upos == "PROPN":
        term = token.reading.stem
    else:
        term = token.lemma
    if tag == VERB and {"Neg", "Unable"} & set(token.reading.tags):
        return TaggedWord(f"{term}+me", tag)  # keeps beğenmedim (disliked) apart from beğendim (liked)
    return TaggedWord(None if tag == OTHER or term in _TURKISH_STOP_LEMMAS else term, tag)


def _tag_english_word(word: str) -> TaggedWord:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    from textblob.en import lexicon

    penn_tag = lexicon.get(word) or lexicon.get(word.title()) or UNKNOWN
    tag = penn_tag[0] if penn_tag[0] in (NOUN, ADJECTIVE, VERB, ADVERB, UNKNOWN) else OTHER
    return TaggedWord(None if word in ENGLISH_STOP_WORDS else word, tag)


def create_tagger(language: str) -> Tagger:
    """Returns a cached, context-free tagger of lowercase tokens. In other languages every word is a noun."""
    language_tagger = {"tr": _tag_turkish_word, "en": _tag_english_word}.get(language)

    @cache
    def tag_word(word: str) -> TaggedWord:
        if len(word) < 2 or not word.replace("-", "").isalpha():
            return TaggedWord(None, OTHER)
        return language_tagger(word) if language_tagger else TaggedWord(word, NOUN)

    return tag_word
