"""Suggests corrections for a word, each with its cost as a negative base-10 log-probability."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice, product

from turkish import resources
from turkish.candidates import WordStatus, get_word_status, is_valid_word
from turkish.deasciifier import find_diacritic_variants
from turkish.language_model import load_language_model
from turkish.letters import VOWELS, fold_letters
from turkish.morphology.phonology import get_phonetics, realize_suffix
from turkish.morphology.readings import find_apostrophe_endings, find_known_readings
from turkish.spelling.colloquial import generate_written_forms
from turkish.vowelizer import find_vowelized_words

Suggestions = Iterator[tuple[str, float]]

# Everything below, and every parameter named `key`, is in folded letters.
_ALPHABET = "abcdefghijklmnoprstuvyz"
_KEYBOARD_ROWS = ("qwertyuiopgu", "asdfghjklsi", "zxcvbnmoc")  # the Turkish Q layout
_SIMILAR_SOUNDS = ("sz", "dt", "gk", "gy", "bp", "ae", "ei", "jc", "fv")
_REPEATED_LETTER = re.compile(r"(?!mm[iu]s)(\w)\1+")  # `yanmmış` may be the negative `yanmamış`
_STYLIZED_SPELLINGS = (("w", "v"), ("q", "k"), ("q", "g"), ("sh", "s"), ("ch", "c"), ("x", "ks"), ("j", "c"))
_LANGUAGE_SUFFIXES = ("ca", "ce", "ça", "çe")  # a language's name takes no apostrophe: Türkçede
_DETERMINER_BEFORE_SEY = re.compile("(?:bir?|her|hicbir?)(?=sey)")
_DETERMINER_SPELLINGS = {"bi": "bir", "hicbi": "hiçbir", "hicbir": "hiçbir"}
_COMMON_COLLOQUIAL_ENDING = re.compile(r"[iu]c[ae](?:[kgmnz])|[^aeiou][iu]y[iu]m$|(.)\1$")
_CONSONANT_CLUSTER = re.compile("[^aeiou](?=[mnzrk](?:$|[^aeiou]|[iu]$))")
_CLITIC = re.compile(r"(?:[dt][ae]|ki|m[iu](?:y[iu][mz]|s[iu]n(?:[iu]z)?|yd[iu](?:[mnk]|n[iu]z)?|d[iu]r|ym[iu]s)?)$")


def _list_confusable_pairs() -> set[str]:
    """Returns the pairs of letters that are adjacent on the keyboard or sound similar, in both orders."""
    pairs = set(_SIMILAR_SOUNDS)
    for row, row_below in zip(_KEYBOARD_ROWS, [*_KEYBOARD_ROWS[1:], ""], strict=True):
        for column, letter in enumerate(row):
            neighbors = row[column + 1 : column + 2] + row_below[max(0, column - 1) : column + 1]
            pairs.update(letter + neighbor for neighbor in neighbors)
    return pairs | {pair[::-1] for pair in pairs}


_CONFUSABLE_PAIRS = _list_confusable_pairs()


def _suggest_variants(word: str, cost: float) -> Suggestions:
    return ((variant, cost) for variant in find_diacritic_variants(word) if get_word_status(variant))


def _suggest_indexed_words(key: str, cost: float) -> Suggestions:
    return ((word, cost) for word in load_language_model().folded_index[key] if is_valid_word(word))


def _get_repetition_cost(repetition: re.Match[str]) -> float:
    """Three or more letters, or two at the end of a word, are deliberate. Two inside a word are a typo."""
    if len(repetition[0]) > 2:
        return -1
    if repetition.end() == len(repetition.string):
        return 0.3
    return 1 if repetition[1] in VOWELS else 1.8


def _shorten_repetitions(key: str) -> Suggestions:
    repetitions = list(_REPEATED_LETTER.finditer(key))[:4]
    for lengths in islice(product((1, 2), repeat=len(repetitions)), 16):
        shortened = ""
        cost = 0.0
        offset = 0
        for repetition, length in zip(repetitions, lengths, strict=True):
            shortened += key[offset : repetition.start()] + repetition[1] * length
            offset = repetition.end()
            if length < len(repetition[0]):
                cost += _get_repetition_cost(repetition)
        shortened += key[offset:]
        if shortened != key:
            yield shortened, cost


def _generate_edits(key: str) -> Suggestions:
    """Yields the language model's keys that are one insertion, substitution, deletion or transposition from `key`."""
    known_keys = load_language_model().folded_index.last_ids
    for index in range(len(key) + 1):
        prefix = key[:index]
        suffix = key[index:]
        initial_cost = 1.0 if index == 0 else 0
        for letter in _ALPHABET:
            if (edited := prefix + letter + suffix) in known_keys:
                if letter in (prefix[-1:], suffix[:1], "g"):  # a double letter, or the silent ğ
                    yield edited, initial_cost + 1.4
                else:
                    yield edited, initial_cost + (2 if letter in "aeiouyhr" else 2.5)
            if suffix and (edited := prefix + letter + suffix[1:]) in known_keys and edited != key:
                yield edited, initial_cost + (2.7 if letter + suffix[0] in _CONFUSABLE_PAIRS else 3.9)
        if suffix and (edited := prefix + suffix[1:]) in known_keys:
            yield edited, initial_cost + (2.9 if len(suffix) > 1 else 3.6)
        if len(suffix) > 1 and (edited := prefix + suffix[1] + suffix[0] + suffix[2:]) in known_keys and edited != key:
            yield edited, initial_cost + 2.2


def _get_clitic_template(clitic: str) -> str:
    if clitic == "ki":
        return clitic
    if clitic[0] != "m":
        return "dA"
    template = re.sub("[iu]", "I", clitic)
    return template.replace("Is", "Iş", 1) if "ym" in clitic else template


def _split_clitic(word: str, key: str) -> Suggestions:
    """`de`, `ki` and the question particle are separate words that harmonize with the preceding word."""
    match = _CLITIC.search(key, 2)
    if match is None:
        return
    clitic = match[0]
    hosts = list(_suggest_variants(word[: match.start()], 0))
    for form in generate_written_forms(key[: match.start()]):
        hosts += _suggest_indexed_words(form, 0.8)
    for host, cost in hosts:
        [(surface, _)] = realize_suffix(_get_clitic_template(clitic), get_phonetics(host))
        if fold_letters(surface)[1:] == clitic[1:]:
            yield f"{host} {surface}", cost - 1.2 + 2 * (get_word_status(host) is WordStatus.NAME_ONLY)


def _split_into_bigram(key: str) -> Suggestions:
    model = load_language_model()
    known_keys = model.folded_index.last_ids
    for index in range(2, len(key) - 1):
        if key[:index] not in known_keys or key[index:] not in known_keys:
            continue
        has_short_word = min(index, len(key) - index) < 3
        pairs = product(_suggest_indexed_words(key[:index], 0), _suggest_indexed_words(key[index:], 0))
        for (first, _), (second, _) in pairs:
            if model.get_bigram_score(model.ids[first], model.ids[second]):
                yield f"{first} {second}", 0.8 + 1.0 * has_short_word


def _insert_apostrophe(key: str) -> Suggestions:
    """Suggests `suriye'de` for `suriyede`, if the language model has it."""
    for index in range(3, len(key)):
        for word in load_language_model().folded_index[f"{key[:index]}'{key[index:]}"]:
            name, _, suffixes = word.partition("'")
            if (
                not name.endswith(_LANGUAGE_SUFFIXES)
                and find_apostrophe_endings(name, suffixes)
                and any(reading.is_bare_name for reading in find_known_readings(name))
            ):
                yield word, -0.3


@cache
def _load_web_misspellings() -> dict[str, str]:
    """Maps each of Zemberek's 346,000 misspellings from the web to its comma-separated corrections."""
    path = resources.get_zemberek_path("normalization/lookup-from-graph.txt")
    fields = re.split("[=\n]", path.read_text(encoding="utf-8"))
    return dict(zip(fields[::2], fields[1::2], strict=False))


def _is_written_form(word: str) -> bool:
    """Speech shortens the optative -(y)AyIm, but not the copula that looks like it: `borcam` isn't `borcayım`."""
    if word.endswith(("ayım", "eyim")):
        return any("Opt" in reading.tags for reading in find_known_readings(word))
    return is_valid_word(word)


def suggest_informal_corrections(word: str, is_valid: bool) -> Suggestions:
    """Undoes deliberate informal spellings. A valid word needs a common pattern: `olucak` also reads as ol-ucak."""
    key = fold_letters(word)
    if "'" in key:
        return
    if match := _DETERMINER_BEFORE_SEY.match(key):
        determiner = _DETERMINER_SPELLINGS.get(match[0], match[0])
        for noun, cost in _suggest_variants(key[match.end() :], -3):
            if noun[0] == "ş":
                yield f"{determiner} {noun}", cost
    if is_valid and not _COMMON_COLLOQUIAL_ENDING.search(key):
        return
    forms = [(key, 0), *_shorten_repetitions(key)]
    if not is_valid:
        forms += [(key.replace(typed, standard), 1.0) for typed, standard in _STYLIZED_SPELLINGS if typed in key]
    for form, cost in forms:
        if form != key:
            yield from _suggest_variants(form, cost)
            yield from ((correction, cost) for correction in resources.load_misspellings().get(form, ()))
            if cost < 0:
                yield from ((correction, cost + 1.5) for correction in load_language_model().folded_index[form])
        if len(form) > 3:
            for written_form in sorted(set(generate_written_forms(form))):
                for correction, _ in _suggest_variants(written_form, 0):
                    if _is_written_form(correction):
                        yield correction, cost + 0.5
    if len(key) > 3 and not is_valid:
        yield from _split_clitic(word, key)
        if not get_word_status(word):
            yield from _insert_apostrophe(key)


def suggest_typo_corrections(word: str) -> Suggestions:
    """Undoes typing errors in a lower-case `word`. A correction may be yielded several times, at different costs."""
    key = fold_letters(word)
    if "'" in key:
        return
    for correction in _load_web_misspellings().get(word, "").split(","):
        if correction and is_valid_word(correction):
            yield correction, 1.8 + 1.6 * (len(correction) < len(word))
    for correction in filter(is_valid_word, find_vowelized_words(word)[:8]):
        correction_key = fold_letters(correction)
        boundary_cost = 1.2 * (correction_key[0] != key[0]) + 0.8 * (correction_key[-1] != key[-1])
        yield correction, 0.3 + 0.8 * (len(correction) - len(word)) + boundary_cost
    if len(key) > 3:
        # A missing high vowel in a word that the language model lacks: polisiydm.
        for cluster in _CONSONANT_CLUSTER.finditer(key):
            for vowel in "iu":
                yield from _suggest_variants(key[: cluster.end()] + vowel + key[cluster.end() :], 1.0)
        for edited, cost in _generate_edits(key):
            yield from _suggest_indexed_words(edited, cost)
        yield from _split_into_bigram(key)
