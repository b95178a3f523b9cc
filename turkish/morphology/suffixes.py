"""The morphotactics: a finite-state machine of the suffixes that may follow each other.

A state lists its transitions as `tag template next-state`. `+State` includes another state's transitions, and `.`
marks a final state. An optional fourth field restricts a suffix to follow those letter classes.
"""

from functools import cache
from typing import NamedTuple

from turkish.letters import fold_letters
from turkish.morphology.phonology import Phonetics, realize_suffix

_POSSESSIVES = "P1sg (I)m Case, P2sg (I)n Case, P1pl (I)mIz Case, P2pl (I)nIz Case"
_PAST_PERSONS = "A1sg m {0}, A2sg n {0}, A1pl k {0}, A2pl nIz {0}, A3pl lAr {0}"
_VOICES = "Pass (I)n Passive vowel/l, Pass Il Passive r/voiced/voiceless"

_STATES = {
    "End": ".",
    # Nouns and adjectives
    "Noun": (
        "+Singular, Ness lIK Noun, Agt CI Noun, Dim CIK Singular, With lI Noun, Without sIz Noun, Related sAl Noun,"
        " JustLike (I)msI Singular, Become lAş VerbIrDir, Acquire lAn VerbIrDir, AsIf CAsInA End"
    ),
    "Singular": "+Plural, Pl lAr Plural, P3pl lArI CaseN",
    "Plural": f"+Case, {_POSSESSIVES}, P3sg (s)I CaseN",
    "Owner": f"{_POSSESSIVES}, P3sg (s)I CaseN, P3pl lArI CaseN, Pl lAr Plural",
    "Time": "+Noun, Rel ki Relative, Rel kü Relative",
    "Case": (
        "+Copula, Acc (y)I End, Dat (y)A Tense, Loc DA Located, Abl DAn Tense, Gen (n)In Located, Ins (y)lA Tense,"
        " Equ CA Copula"
    ),
    "CaseN": (
        "+Copula, Acc nI End, Dat nA Tense, Loc nDA Located, Abl nDAn Tense, Gen nIn Located, Ins (y)lA Tense,"
        " Equ nCA Copula"
    ),
    "Compound": "+CaseN, With lI Noun, Without sIz Noun",
    "CompoundRoot": "+Owner, Ness lIK Noun, Agt CI Noun, With lI Noun, Without sIz Noun",
    "Located": "+Tense, Rel ki Relative",
    "Relative": "+CaseN, Pl lAr Plural",
    # Pronouns
    "Personal": "+Tense, Acc I End, Loc DA Located, Abl DAn Tense, Ins lA Tense, Equ CA End, Without sIz Copula",
    "Genitive": "+Located, Ins lA Tense",
    "Demonstrative": "+CaseN, Pl nlAr Case, Ins nInlA Tense, Without nsIz Copula",
    "Quantifier": "+CaseN, +Singular",
    # To be
    "Copula": "+Person, PastCop (y)DI PastPerson, CondCop (y)sA PastPerson, NarrCop (y)mIş Reported, While (y)ken End",
    "Person": "+Assured, A1sg (y)Im Assured, A2sg sIn Assured, A1pl (y)Iz Assured, A2pl sInIz Assured",
    "Assured": "., Cop DIr They",
    "They": "., A3pl lAr End",
    "Reported": "+Person, A3pl lAr End, AsIf CAsInA End",
    "PastPerson": "., " + _PAST_PERSONS.format("End"),
    "Tense": "+Copula, A3pl lAr Copula, AsIf CAsInA End",
    "Be": "PastCop di PastPerson, CondCop se PastPerson, NarrCop miş Reported, While ken End",
    # Verbs. A root's state says whether its aorist is -ar or -ir, and its causative -dir or -t.
    "VerbArDir": f"+Verb, {_VOICES}, Aor Ar Tense, AorPart Ar Noun, Caus DIr VerbIrT",
    "VerbIrDir": f"+Able, {_VOICES}, Caus DIr VerbIrT",
    "VerbIrT": f"+Able, {_VOICES}, Caus t VerbIrDir, Caus DIr VerbIrT vowel",
    "VerbArT": f"+Verb, {_VOICES}, Aor Ar Tense, AorPart Ar Noun, Caus t VerbIrDir",
    "Passive": "+Able, Pass Il Able voiced, Pass In Able l",
    "Able": "+Verb, Aor (I)r Tense, AorPart (I)r Noun",
    "Verb": (
        "+Stem, Able (y)Abil Able, Hastily (y)Iver Able, Repeat (y)Adur Able, EverSince (y)Agel VerbIrDir,"
        " Stay (y)Akal Able, Neg mA Negated, Unable (y)AmA Negated, Neg m Cut, Unable (y)Am Cut, Prog Iyor Tense,"
        " Without mAksIzIn End"
    ),
    "Cut": "Prog Iyor Tense",  # a stem that has lost its last vowel: anl-ıyor, gelm-iyor
    "Shortened": "Pass Il Passive",  # çevr-il
    "Narrowed": (  # de and ye before y: di-yecek, yi-yen
        "Able yAbil Able, Hastily yIver Able, Unable yAmA Negated, Unable yAm Cut, Fut yAcAK Tense, Opt yA Wish,"
        " FutPart yAcAK Singular, PresPart yAn Noun, By yArAk End, When yIncA Until, After yIp End, Imp2pl yIn End"
    ),
    "Negated": (
        "+Stem, Aor z Tense, AorPart z Noun, Aor1sg m Assured, Aor1pl yIz End, Able yAbil Able, Unless dAn End"
    ),
    "Stem": (
        "., Past DI Past, Cond sA Past, Narr mIş Tense, Fut (y)AcAK Tense, Prog2 mAktA Tense, Neces mAlI Tense,"
        " Opt (y)A Wish, Imp3sg sIn Imperative, Imp3pl sInlAr Imperative, Imp2pl (y)In End, Imp2pl (y)InIz End,"
        " Imp2sg sAnA End, Imp2pl sAnIzA End, Inf mAK Infinitive, VNoun mA Noun, Manner (y)Iş Noun,"
        " PastPart DIK Singular, FutPart (y)AcAK Singular, PresPart (y)An Noun, NarrPart mIş Noun, Agt (y)IcI Noun,"
        " FeelLike (y)AsI Singular, After (y)Ip End, By (y)ArAk End, When (y)IncA Until, Since (y)AlI End,"
        " AsLongAs DIkçA End"
    ),
    "Past": "+Mood, " + _PAST_PERSONS.format("Mood"),
    "Mood": "., PastCop (y)DI PastPerson, CondCop (y)sA PastPerson, NarrCop (y)mIş Reported",
    "Wish": "+Mood, A1sg yIm End, A2sg sIn End, A1pl lIm End, A2pl sInIz End, A3pl lAr End",
    "Imperative": "., PastCop DI End, NarrCop mIş End",
    "Infinitive": "+Copula, Loc DA Located, Abl DAn Copula, Ins lA Copula, Dat A End, Ness lIK Singular",
    "Until": "., Dat yA End",
}


class Suffix(NamedTuple):
    tag: str
    text: str


class Transition(NamedTuple):
    suffix: Suffix
    surface: str
    """The suffix's text, folded if the lookup is."""
    state: str
    phonetics: Phonetics


@cache
def _get_rules(state: str) -> list[list[str]]:
    rules: list[list[str]] = []
    for rule in _STATES[state].split(", "):
        rules += _get_rules(rule[1:]) if rule[0] == "+" else [rule.split()]
    return rules


@cache
def is_final_state(state: str, phonetics: Phonetics) -> bool:
    return ["."] in _get_rules(state) and phonetics.required_next != "vowel"


@cache
def get_transitions(state: str, phonetics: Phonetics, folded: bool) -> dict[str, list[Transition]]:
    """Returns the transitions out of `state`, indexed by their suffix's first letter."""
    transitions: dict[str, list[Transition]] = {}
    for tag, template, target, *letter_classes in dict.fromkeys(
        tuple(rule) for rule in _get_rules(state) if rule != ["."]
    ):
        if not letter_classes or phonetics.last_class in letter_classes[0].split("/"):
            for text, next_phonetics in realize_suffix(template, phonetics):
                surface = fold_letters(text) if folded else text
                transitions.setdefault(surface[0], []).append(
                    Transition(Suffix(tag, text), surface, target, next_phonetics)
                )
    return transitions
