"""Converts a reading to Universal Dependencies tags, following the BOUN treebank's conventions."""

from functools import cache

_UPOS = {
    "Noun": "NOUN",
    "Adj": "ADJ",
    "Adv": "ADV",
    "Verb": "VERB",
    "Pron": "PRON",
    "Det": "DET",
    "Num": "NUM",
    "Postp": "ADP",
    "Conj": "CCONJ",
    "Ques": "AUX",
    "Aux": "AUX",
    "Interj": "INTJ",
    "Dup": "ADV",
    "Name": "PROPN",
    "Punc": "PUNCT",
}
# The part of speech that each derivational suffix produces. The derived word may be the lemma.
DERIVED_UPOS = {
    **dict.fromkeys(("Ness", "Agt", "Dim"), "NOUN"),
    **dict.fromkeys(("With", "Without", "Related", "JustLike"), "ADJ"),
    **dict.fromkeys(("Become", "Acquire", "Caus", "Pass"), "VERB"),
    **dict.fromkeys(("VNoun", "Manner"), "NOUN"),
}
_FEATURES = {
    **{case: f"Case={case}" for case in ("Acc", "Dat", "Loc", "Abl", "Gen", "Ins", "Equ")},
    **{
        f"{role}{person}{number_tag}": f"Number{layer}={number}|Person{layer}={person}"
        for role, layer in (("A", ""), ("P", "[psor]"))
        for person in "123"
        for number_tag, number in (("sg", "Sing"), ("pl", "Plur"))
    },
    **{
        f"Imp{person}{number_tag}": f"Mood=Imp|Number={number}|Person={person}"
        for person in "23"
        for number_tag, number in (("sg", "Sing"), ("pl", "Plur"))
    },
    **dict.fromkeys(("After", "By", "When", "Since", "AsLongAs", "While", "Unless", "AsIf"), "VerbForm=Conv"),
    **dict.fromkeys(("Inf", "VNoun", "Manner"), "VerbForm=Vnoun"),
    **dict.fromkeys(("Past", "PastCop"), "Aspect=Perf|Evident=Fh|Tense=Past"),
    **dict.fromkeys(("Narr", "NarrCop"), "Evident=Nfh|Tense=Past"),
    **dict.fromkeys(("Cond", "CondCop"), "Mood=Cnd"),
    **dict.fromkeys(("Prog", "Prog2"), "Aspect=Prog|Tense=Pres"),
    "Pl": "Number=Plur",
    "Neg": "Polarity=Neg",
    "Unable": "Mood=Pot|Polarity=Neg",
    "Able": "Mood=Pot",
    "Pass": "Voice=Pass",
    "Caus": "Voice=Cau",
    "Aor": "Aspect=Hab|Tense=Pres",
    "Aor1sg": "Aspect=Hab|Number=Sing|Person=1|Tense=Pres",
    "Aor1pl": "Aspect=Hab|Number=Plur|Person=1|Tense=Pres",
    "Fut": "Tense=Fut",
    "Neces": "Mood=Nec",
    "Opt": "Mood=Opt",
    "Cop": "Mood=Gen",
    "PastPart": "Aspect=Perf|Tense=Past|VerbForm=Part",
    "NarrPart": "Evident=Nfh|Tense=Past|VerbForm=Part",
    "FutPart": "Tense=Fut|VerbForm=Part",
    "PresPart": "Tense=Pres|VerbForm=Part",
    "AorPart": "Aspect=Hab|VerbForm=Part",
    "FeelLike": "VerbForm=Part",
}


@cache
def get_ud_tags(kind: str, tags: tuple[str, ...], derivation_count: int) -> tuple[str, str]:
    """Returns the UPOS and the features, where the first `derivation_count` suffixes belong to the lemma."""
    upos = DERIVED_UPOS[tags[derivation_count - 1]] if derivation_count else _UPOS[kind]
    for tag in tags[derivation_count:]:
        if tag in DERIVED_UPOS and not (upos == "VERB" and tag in _FEATURES):
            upos = DERIVED_UPOS[tag]
    features: dict[str, str] = {}
    for tag in tags[derivation_count:]:
        if tag in _FEATURES:
            features |= dict(pair.split("=") for pair in _FEATURES[tag].split("|"))
    features = _get_default_features(upos, features) | features
    return upos, "|".join(f"{name}={features[name]}" for name in sorted(features, key=str.lower))


def _get_default_features(upos: str, features: dict[str, str]) -> dict[str, str]:
    """Returns the features that have no suffix, given the `features` that do."""
    third_singular = {"Number": "Sing", "Person": "3"}
    is_declined = "Case" in features or "Person[psor]" in features
    if upos != "VERB":
        return {"Case": "Nom"} | third_singular if upos in ("NOUN", "PROPN", "PRON") or is_declined else {}
    positive = {"Polarity": "Pos"}
    if features.keys().isdisjoint(("Tense", "Mood", "VerbForm")):
        return positive | {"Mood": "Imp", "Number": "Sing", "Person": "2"}
    if is_declined or features.get("VerbForm") == "Vnoun":
        return positive | {"Case": "Nom"}
    return positive if "VerbForm" in features else positive | third_singular


def is_finite_verb(kind: str, tags: tuple[str, ...]) -> bool:
    upos, features = get_ud_tags(kind, tags, 0)
    return upos == "VERB" and "VerbForm" not in features
