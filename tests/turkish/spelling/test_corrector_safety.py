"""The corrector damages no word. corrections.tsv is model-written."""

import random
from pathlib import Path

import pytest

from turkish import correct
from turkish.letters import fold_letters
from turkish.morphology.readings import find_known_readings

CASES = [line.split("\t") for line in Path(__file__).with_name("corrections.tsv").read_text("utf-8").splitlines()[1:]]
VERBS = "yay piş tut sız ak çık bak kok yan sık dol sol kır bit düş geç sür kop şiş kes".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        *CASES,
        ("Rafta hiç tutunamazdi", "Rafta hiç tutunamazdı"),
        ("film iyidi", "film iyiydi"),
        ("hiç beğenmdim", "hiç beğenmedim"),
        ("Satıcı hemen kargoladi", "Satıcı hemen kargoladı"),
        ("İ\u0307YI\u0307", "İYİ"),
    ],
)
def test_the_right_correction_is_made(typed, expected):
    assert correct(typed) == correct(expected) == expected


@pytest.mark.parametrize(
    "word", ["favoriledim", "mailledim", "buglandı", "temu", "dongle", "anker", "Depp", "Overlook"]
)
def test_brands_loanwords_and_new_verbs_are_unchanged(word):
    assert correct(f"dün {word} dedi") == f"dün {word} dedi"


def find_meanings(word):
    tenses = {"Past", "PastCop", "Narr", "NarrCop", "Prog", "Fut"}
    return {
        (bool({"Neg", "Unable"}.intersection(reading.tags)), frozenset(tenses.intersection(reading.tags)))
        for reading in find_known_readings(word)
    }


def inflect_verbs(rng, count):
    """Real forms, found by the morphology from their ASCII spelling."""
    endings = ["miyor", "muyor", "madi", "medi", "mazdi", "mezdi", "amadim", "emedim", "iyordu", "mamis", "meyecek"]
    while count:
        verb = rng.choice(VERBS)
        readings = find_known_readings(fold_letters(verb) + rng.choice(endings), folded=True)
        if words := sorted({reading.word for reading in readings if reading.root == verb and reading.kind == "Verb"}):
            count -= 1
            yield words[0]


def test_a_word_that_lacks_only_diacritics_gets_no_other_edit():
    for word in inflect_verbs(random.Random(0), 150):
        assert fold_letters(correct(f"Çok güzel, {fold_letters(word)}")) == fold_letters(f"Çok güzel, {word}")


def test_no_correction_of_a_typo_changes_tense_or_polarity():
    rng = random.Random(0)
    for word in inflect_verbs(rng, 150):
        index = rng.choice([index for index, letter in enumerate(word) if index > 1 and letter in "aeıiuü"])
        typed = word[:index] + rng.choice(["", *"ıiu"]) + word[index + 1 :]
        if not find_known_readings(typed, folded=True) and fold_letters(corrected := correct(typed)) != fold_letters(
            typed
        ):
            assert find_meanings(corrected.split()[0]) & find_meanings(word), (word, typed, corrected)
