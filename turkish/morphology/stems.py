"""Generates and indexes the stems, or surface forms, of Zemberek's 68,000 roots."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from turkish import resources
from turkish.letters import VOWELS, fold_letters, strip_circumflexes
from turkish.morphology.phonology import Phonetics, get_phonetics
from turkish.morphology.suffixes import Suffix


class Stem(NamedTuple):
    text: str
    root: str
    """As a dictionary spells it, but a verb without -mak."""
    kind: str
    state: str
    phonetics: Phonetics
    implied_suffixes: tuple[Suffix, ...] = ()
    """The suffixes that an irregular form already includes: `bana` is `ben` in the dative."""


_VOICED = {"p": "b", "ç": "c", "t": "d", "k": "ğ", "g": "ğ"}
_STATE_OF_KIND = {"Conj": "End", "Det": "End", "Interj": "End", "Dup": "End", "Adv": "Copula", "Postp": "Copula"}
_ROOTS_WITH_KI = frozenset(
    "önce sonra zaman şimdi aşağı yukarı karşı içeri dışarı evvel sefer defa demin öte beri".split()  # noqa: SIM905
)

# Form, root, kind, state and the suffix that it implies. These replace the lexicon's pronouns of the same root.
_IRREGULAR_STEMS = """
    ben ben Pron Personal, bana ben Pron Copula Dat, benim ben Pron Genitive Gen,
    sen sen Pron Personal, sana sen Pron Copula Dat, senin sen Pron Genitive Gen,
    biz biz Pron Personal, bize biz Pron Copula Dat, bizim biz Pron Genitive Gen, bizler biz Pron Case Pl,
    siz siz Pron Personal, size siz Pron Copula Dat, sizin siz Pron Genitive Gen, sizler siz Pron Case Pl,
    o o Pron Demonstrative, bu bu Pron Demonstrative, şu şu Pron Demonstrative, kendi kendi Pron Quantifier,
    ne ne Pron Singular, ney ne Pron Owner, neyin ne Pron Located Gen, bura bura Pron Noun, ora ora Pron Noun,
    şura şura Pron Noun, nere nere Pron Noun, hep hep Pron Owner, birbir birbiri Pron Owner, hiçbir hiçbiri Pron Owner,
    suy su Noun Owner, suyun su Noun Located Gen, değil değil Aux Tense, i i Aux Be,
    di de Verb Narrowed, yi ye Verb Narrowed
"""
_MAX_IRREGULAR_LENGTH = 6
_POSSESSIVE_ENDINGS = ("i", "ı", "u", "ü")  # biri, çoğu, hepsi: such a pronoun takes n before a case suffix


def _parse_irregular_stems() -> Iterator[Stem]:
    for entry in _IRREGULAR_STEMS.split(","):
        text, root, kind, state, *tags = entry.split()
        phonetics = get_phonetics(text)._replace(required_next="vowel" if text.endswith("y") else "")
        yield Stem(text, root, kind, state, phonetics, tuple(Suffix(tag, "") for tag in tags))


def _get_initial_state(root: str, kind: str, subkind: str, attributes: list[str]) -> str:
    if kind == "Verb":
        aorist = "Ar" if "Aorist_A" in attributes and root[-1] not in VOWELS else "Ir"
        has_causative_t = "Causative_t" in attributes and root not in ("al", "gel", "ol", "bil", "kal", "dur")
        return f"Verb{aorist}{'T' if has_causative_t else 'Dir'}"
    if "CompoundP3sg" in attributes:
        return "Compound"
    if "CompoundP3sgRoot" in attributes:
        return "CompoundRoot"
    if subkind == "Time" or root in _ROOTS_WITH_KI:
        return "Time"
    if kind == "Pron":
        return "Quantifier" if root.endswith(_POSSESSIVE_ENDINGS) else "Noun"
    return "Tense" if kind == "Ques" else _STATE_OF_KIND.get(kind, "Noun")


def _get_prevocalic_form(root: str, attributes: list[str]) -> str:
    if "Voicing" in attributes and root[-1] in _VOICED:
        root = root[:-1] + ("g" if root.endswith("nk") else _VOICED[root[-1]])
    if "Doubling" in attributes:
        root += root[-1]
    if "LastVowelDrop" in attributes:
        root = root[:-1] if root[-1] in VOWELS else root[:-2] + root[-1]
    return root


def _generate_stems(line: str) -> Iterator[Stem]:
    _, lemma, root, kind, subkind, pronunciation, _, compound_id, attribute_names = line.split("\t")
    text = strip_circumflexes(root)
    attributes = attribute_names.split()
    if kind == "Punc" or "Informal" in attributes or (text, kind) in _get_overridden_entries():
        return
    state = _get_initial_state(text, kind, subkind, attributes)
    phonetics = get_phonetics(pronunciation)
    if "InverseHarmony" in attributes:
        phonetics = phonetics._replace(is_front=True)
    if subkind in ("Prop", "Abbrv"):
        root = lemma
        kind = "Name"
    elif kind == "Ques":
        root = "mi"
    elif state == "CompoundRoot":
        root = compound_id.partition("_")[0]
    if "ProgressiveVowelDrop" in attributes:
        truncated = get_phonetics(text[:-1])._replace(is_front=phonetics.is_front, last_class="voiced")
        yield Stem(text[:-1], root, kind, "Cut", truncated)
    prevocalic = _get_prevocalic_form(text, attributes)
    if prevocalic != text and kind == "Verb" and "LastVowelDrop" in attributes:  # çevir: çevr-il, but çevir-ir
        yield Stem(prevocalic, root, kind, "Shortened", phonetics)
    elif prevocalic != text:
        prevocalic_phonetics = phonetics._replace(
            last_class=get_phonetics(prevocalic).last_class, required_next="vowel"
        )
        yield Stem(prevocalic, root, kind, state, prevocalic_phonetics)
        phonetics = phonetics._replace(required_next="consonant")
    yield Stem(text, root, kind, state, phonetics)


@cache
def _get_overridden_entries() -> set[tuple[str, str]]:
    pronouns = {
        (stem.root, "Pron") for stem in _parse_irregular_stems() if stem.kind == "Pron" and stem.root == stem.text
    }
    return pronouns | {("i", "Verb"), ("değil", "Verb"), ("değil", "Conj")}


class StemIndex:
    """Maps a folded form to its stems. They are generated on first lookup, which keeps start-up short."""

    def __init__(self) -> None:
        self.entries: dict[str, list[str]] = {}  # the lexicon lines of each folded form
        self._stems: dict[str, list[Stem]] = {}
        self._irregular_stems = list(_parse_irregular_stems())
        lines = resources.get_zemberek_path("lexicon.csv").read_text(encoding="utf-8").splitlines()
        roots = [line.split("\t", 3)[2] for line in lines]
        keys = fold_letters("\n".join(roots)).split("\n")
        for line, root, key in zip(lines, roots, keys, strict=True):
            self.entries.setdefault(key, []).append(line)
            if " Voicing" in line or "Drop" in line or " Doubling" in line:
                attributes = line.rpartition("\t")[2].split()
                alternate_keys = {fold_letters(_get_prevocalic_form(root, attributes))}
                if "ProgressiveVowelDrop" in attributes:
                    alternate_keys.add(key[:-1])
                for alternate_key in alternate_keys - {key, ""}:
                    self.entries.setdefault(alternate_key, []).append(line)
        for stem in self._irregular_stems:
            self.entries.setdefault(fold_letters(stem.text), [])

    def __getitem__(self, key: str) -> list[Stem]:
        stems = self._stems.get(key)
        if stems is None:
            candidates = [stem for line in self.entries[key] for stem in _generate_stems(line)]
            if len(key) <= _MAX_IRREGULAR_LENGTH:
                candidates += self._irregular_stems
            stems = list(dict.fromkeys(stem for stem in candidates if fold_letters(stem.text) == key))
            self._stems[key] = stems
        return stems


@cache
def load_stem_index() -> StemIndex:
    return StemIndex()
