import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.topics.clauses import split_clauses, split_sentences
from training.topics.corpus import ClauseTable
from training.topics.terms import analyze_text, analyze_word, detect_language, is_turkish_name


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Great screen, but the battery is poor.", ["Great screen", "the battery is poor"]),
        ("Pil iyi ama kargo geç geldi.Teşekkürler", ["Pil iyi", "kargo geç geldi", "Teşekkürler"]),
        (
            "The strings sound very bright to me and they stay in tune",
            ["The strings sound very bright to me", "they stay in tune"],
        ),
        ("It costs 1,299.50 dollars", ["It costs 1,299.50 dollars"]),
        ("Tamam\nbutton works", ["Tamam", "button works"]),
        ("!!! 10/10 👍", []),
    ],
)
def test_clauses_end_at_punctuation_and_contrasts(text, expected):
    assert split_clauses(text) == expected


def test_text_without_punctuation_is_split_and_loses_no_word():
    words = [f"word{index}" for index in range(100)]
    clauses = split_clauses(" ".join(words))
    assert [len(clause.split()) for clause in clauses] == [12, 13] * 4
    assert " ".join(clauses).split() == words


def test_sentences_keep_their_punctuation():
    assert split_sentences("Really?! It is 4.5 cm... Fine") == ["Really?!", "It is 4.5 cm...", "Fine"]


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("tr", ["görüntü", "Görüntüsü", "GÖRÜNTÜLER", "goruntusu"]),
        ("tr", ["destek", "desteği"]),
        ("tr", ["ışık", "IŞIK", "ışığı"]),
        ("en", ["battery", "Batteries", "battery's"]),
        ("de", ["Qualität", "qualitat"]),
    ],
)
def test_the_forms_of_a_word_share_a_term(language, words):
    assert len({analyze_word(word, language).term for word in words}) == 1


@pytest.mark.parametrize(
    ("language", "name", "mentions", "others"),
    [
        ("tr", "beden", ["Bedeni küçük", "bedene uydu"], ["bedenci"]),
        ("tr", "uygulama", ["Uygulaması yavaş", "uygulamada hata var", "uygulamasi"], ["uyguladım"]),
        ("tr", "tema", ["teması hoş"], ["temas etti"]),
        ("tr", "kap", ["kabı kırık"], ["kapı açık"]),
        ("tr", "3D", ["3d izledik", "3D'si kötü"], ["d harfi", "2D izledik"]),
        ("en", "PS5", ["my ps5's fan"], ["my PS4", "PS it works"]),
        ("en", "GB", ["only 8GB"], ["only 8"]),
        ("en", "phone", ["my phone"], ["call <phone> now"]),
    ],
)
def test_a_name_matches_its_own_forms_only(language, name, mentions, others):
    phrase = [word.term for word in analyze_text(name, language)]
    matches = ClauseTable.from_texts(mentions + others, language).match_phrases([phrase])
    assert matches.ravel().tolist() == [True] * len(mentions) + [False] * len(others)


def test_the_language_of_a_name():
    names = ["kargo", "bağlantı noktası", "delivery", "battery life", "xqzw"]
    assert list(map(is_turkish_name, names)) == [True, True, False, False, False]


@pytest.mark.parametrize("word", ["doesn't", "isn’t", "I've", "t"])
def test_a_contraction_is_not_a_noun(word):
    assert not analyze_word(word, "en").is_noun


def test_language_detection():
    assert detect_language(["cok guzel bir urun", "kargo hizli geldi"]) == "tr"
    assert detect_language(["The café was great, and so is the crème brûlée"]) == "en"


@given(st.lists(st.text(max_size=60), max_size=4), st.sampled_from(["tr", "en", "de"]))
def test_any_text_gives_a_consistent_table(texts, language):
    table = ClauseTable.from_texts(texts, language)
    assert table.build_text_matrix().sum(axis=1).tolist() == [len(split_clauses(text)) for text in texts]
    assert len(table.words) == len(table.clauses)
