import pytest

from turkish import analyze, readings
from turkish.morphology.readings import find_known_readings


@pytest.mark.parametrize(
    "segments",
    [
        "kalem",
        "kale+m",
        "kitab+ı",
        "reng+i",
        "ağz+ı",
        "hakk+ı",
        "saat+ler",
        "anl+ıyor+um",
        "gel+m+iyor",
        "di+yecek",
        "çevr+il+di",
        "suy+u",
        "ev+de+ki+ler+den",
        "yap+ama+yacağ+ımız+ı",
        "zeytinyağı+nı",
        "oku+t+tur+du",
        "güzel+leş+ir",
        "onbeş+i",
    ],
)
def test_a_word_has_its_reading(segments):
    assert segments in [reading.segments for reading in find_known_readings(segments.replace("+", ""))]


@pytest.mark.parametrize("word", ["kitapı", "evlar", "geliyo", "kitapda", "okuir", "ağızıı", "gitiyor", "herkez"])
def test_a_misspelt_word_has_no_reading(word):
    assert all(reading.kind == "Name" for reading in find_known_readings(word))


def test_an_unknown_name_takes_suffixes():
    assert ("Frodo", ("Gen",)) in [(reading.root, reading.tags) for reading in readings("Frodo'nun")]
    assert [analysis.lemma for analysis in analyze("Zxorg'un kitaplarını Google'a sattım.")] == [
        "Zxorg",
        "kitap",
        "Google",
        "sat",
        ".",
    ]


def test_context_decides_and_earlier_calls_do_not():
    before = analyze("Yarın gelir.")
    assert (before[1].lemma, analyze("Aylık gelir düzeyi arttı.")[1].lemma) == ("gel", "gelir")
    assert analyze("Yarın gelir.") == before
    assert before[1].features == "Aspect=Hab|Number=Sing|Person=3|Polarity=Pos|Tense=Pres"
