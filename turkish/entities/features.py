"""Extracts the entity model's features. The strings are keys in `entities.model`, so changing one needs retraining."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from turkish.candidates import APOSTROPHE, get_word_status
from turkish.casing import lower
from turkish.language_model import UNKNOWN_ID, load_language_model
from turkish.letters import strip_circumflexes
from turkish.morphology.options import Analysis
from turkish.morphology.readings import find_apostrophe_endings, find_known_readings
from turkish.resources import load_english_words

# A name's bigrams on the web distinguish a person from a location, even if no labelled sentence has the name.
_PRECEDING_CUES = (  # noqa: SIM905
    "mehmet ahmet john michael dr başkanı oyuncu yazar bakanı kuzey doğu ile türkiye de st"
).split()
_FOLLOWING_CUES = (  # noqa: SIM905
    "bey hanım paşa yılmaz kaya ise ilçesinde ilçesine köyü mahallesi belediyesi valisi kenti kentinde eyaletinde"
    " nehri merkezli takımı üniversitesi başkanı genel ailesi caddesi şirketi filmi savaşı doğumlu yakınlarında"
).split()
_CASE_SUFFIXES = {
    "Loc": ("da", "de", "ta", "te", "nda", "nde"),
    "Abl": ("dan", "den", "tan", "ten"),
    "Gen": ("ın", "in", "un", "ün", "nın", "nin", "nun", "nün"),
    "Ins": ("la", "le", "yla", "yle"),
}
_LOCATION_SUFFIXES = ("lı", "li", "lu", "lü", "spor")
_UNSEEN_SCORE = -9
_MAX_SPAN_LENGTH = 8


class _TokenFeatures(NamedTuple):
    name: str
    """In lower case, without the apostrophe and its suffixes."""
    ending: str
    """The tag of the first suffix after the apostrophe."""
    shared: list[str]
    """The features that adjacent tokens get too."""
    private: list[str]


def _get_word_shape(text: str) -> str:
    shape = "".join(map(_classify_character, text[:30]))
    return re.sub(r"([Xx])\1+", r"\1\1", shape)


def _classify_character(character: str) -> str:
    if character.isupper():
        return "X"
    if character.isalpha():
        return "x"
    return "d" if character.isdigit() else character


@lru_cache(maxsize=100_000)
def _extract_name_features(name: str) -> list[str]:
    """`name` is a capitalized word in lower case, without its suffixes."""
    model = load_language_model()
    word_id = model.ids.get(name, UNKNOWN_ID)
    is_known_name = any(reading.is_bare_name for reading in find_known_readings(name))
    features = [
        f"lexicon={get_word_status(name).value}{is_known_name}",
        f"common={int(model.unigram_scores[word_id] * 2) if word_id else None}",
    ]
    case_scores = {
        case: max(model.get_word_score(f"{name}'{suffix}") or _UNSEEN_SCORE for suffix in suffixes)
        for case, suffixes in _CASE_SUFFIXES.items()
    }
    for case, score in case_scores.items():
        features.append(f"{case}={round(2 * (score - case_scores['Gen'])) if score > _UNSEEN_SCORE else None}")
    if name in load_english_words():
        features.append("english")
    if word_id:
        features += [f"after={cue}" for cue in _PRECEDING_CUES if model.get_bigram_score(model.ids[cue], word_id)]
        for cue in _FOLLOWING_CUES:
            if bigram_score := model.get_bigram_score(word_id, model.ids[cue]):
                features.append(f"before={cue}{int(bigram_score)}")
        features += [f"makes={suffix}" for suffix in _LOCATION_SUFFIXES if name + suffix in model.ids]
    return features


@lru_cache(maxsize=100_000)
def _extract_token_features(token: str) -> _TokenFeatures:
    cased_name, *suffixes = APOSTROPHE.split(token, maxsplit=1)
    name = strip_circumflexes(lower(cased_name))
    ending = ""
    if suffixes:
        parses = find_apostrophe_endings(name, lower(suffixes[0]))
        ending = min((parse[0].tag for parse in parses if parse), default="'")
    shared = [f"name={name}", f"shape={_get_word_shape(cased_name)}{bool(suffixes)}", f"end={ending}"]
    private = [f"last={name[-2:]}", f"last={name[-3:]}"]
    if token[0].isupper():
        name_features = _extract_name_features(name)
        private += [f"Last={name[-1:]}", f"Last={name[-4:]}", f"First={name[:3]}", f"First={name[:4]}", *name_features]
        private += [f"part={name[start : start + 3]}" for start in range(1, min(len(name) - 3, 12))]
        shared += [name_features[0], name_features[2]]  # `lexicon` and `Loc`
    return _TokenFeatures(name, ending, shared, private)


def extract_features(sentence: Sequence[Analysis]) -> list[list[str]]:
    """Returns the features of each token."""
    model = load_language_model()
    tokens = [_extract_token_features(analysis.word) for analysis in sentence]
    is_capitalized = [analysis.word[0].isupper() for analysis in sentence]
    lemmas = ["^", "^", *(lower(analysis.lemma) for analysis in sentence), "$", "$"]  # token i is at i + 2
    last_verb = next((analysis.lemma for analysis in reversed(sentence) if analysis.upos == "VERB"), "")
    rows = []
    start = 0  # of the current span of capitalized tokens
    for index, (token, analysis) in enumerate(zip(tokens, sentence, strict=True)):
        row = [
            *token.shared,
            *token.private,
            f"lemma={lemmas[index + 2]}",
            f"upos={analysis.upos}{is_capitalized[index]}{index == 0}",
            f"tag={analysis.reading.tags[-1:]}{is_capitalized[index]}",
            f"-2={lemmas[index]}",
            f"+2={lemmas[index + 4]}",
        ]
        for step in (-1, 1):
            neighbor = index + step
            row.append(f"{step}={lemmas[neighbor + 2]}")
            if not 0 <= neighbor < len(tokens):
                continue
            row += [f"{step}{feature}" for feature in tokens[neighbor].shared]
            row.append(f"{step}upos={sentence[neighbor].upos}")
            if is_capitalized[index] and is_capitalized[neighbor]:
                names = (token.name, tokens[neighbor].name)
                bigram = [model.ids.get(name, UNKNOWN_ID) for name in names[::step]]
                row.append(f"{step}pair={int(model.get_bigram_score(*bigram) or _UNSEEN_SCORE)}")
                row.append(f"{step}both={' '.join(names)}")
        if is_capitalized[index]:
            if index == 0 or not is_capitalized[index - 1]:
                start = index
            # The last word of a long name determines its type: Millî Eğitim Bakanlığı.
            end = index
            max_end = min(len(tokens), index + _MAX_SPAN_LENGTH) - 1
            while end < max_end and is_capitalized[end + 1] and not tokens[end].ending:
                end += 1
            head = tokens[end]
            row += [f"head={lemmas[end + 2]}", f"head end={head.ending}", f"then={lemmas[end + 3]}"]
            if index == start:
                row.append(f"verb={last_verb}end={head.ending}")
            row += [f"since={lemmas[start + 1]}", f"run={min(index - start, 2)}{min(end - index, 3)}{start == 0}"]
            if end > start:
                row += [f"first={lemmas[start + 2]}", f"then2={lemmas[end + 3]} {lemmas[end + 4]}"]
            if end > index:
                row.append(f"headlast={head.name[-3:]}")
            row.append(f"headtag={sentence[end].reading.tags[:1]}{end > index}")
        rows.append(row)
    return rows
