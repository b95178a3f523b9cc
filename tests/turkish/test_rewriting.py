"""The deasciifier, the vowelizer and the corrector."""

import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turkish import correct, deasciify, sentences, tokenize, vowelize
from turkish.language_model import load_language_model
from turkish.letters import fold_letters

TYPED_TEXT = st.text(st.sampled_from("acgiosuIİıçğöşüklmnrOSUâ '’.,-@1\n\u0307ß😂"), max_size=40)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("FILM COK GUZEL", "FİLM ÇOK GÜZEL"),
        ("adam kazada oldugunu soyledi", "adam kazada öldüğünü söyledi"),
        ("filmin guzel oldugunu soyledi", "filmin güzel olduğunu söyledi"),
        ("bu film çok guzel ve surukleyici", "bu film çok güzel ve sürükleyici"),
        ("Istanbul'da  yasiyorum,\tAtaturk’un evi", "İstanbul'da  yaşıyorum,\tAtatürk’ün evi"),
        ("Inception IMDB'de cok iyi http://cok.com/guzel @cok", "Inception IMDB'de çok iyi http://cok.com/guzel @cok"),
        ("su ic", "su iç"),
        ("su akitiyor", "su akıtıyor"),
        ("su ic yuzey cok kirli", "şu iç yüzey çok kirli"),
        ("@ornekkisi'nin cok", "@ornekkisi'nin çok"),
        ("guzellestiremediklerimizden", "güzelleştiremediklerimizden"),
    ],
)
def test_turkish_letters_are_restored(typed, expected):
    assert deasciify(typed) == correct(typed) == expected


@pytest.mark.parametrize(
    "text",
    [
        "oteli göster",
        "Once upon a time in America is so cool",
        "It is on us.",
        "Johnny Depp ve Chris Pine oynamış, Nolan yönetmiş.",
        "IŞIK ÇOK AZDI",
        "interstellar ve matrix çok iyi",
        "Hâlâ evde oturuyor, sizinki de öyle.",
        "bilgi: ornek@site.com.tr, <url>, 3d, x86",
        "Marvel ın son filmi",
        unicodedata.normalize("NFD", "çok güzel"),
        "",
    ],
)
def test_correct_text_is_unchanged(text):
    assert deasciify(text) == correct(text) == text


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("yarın geliyo", "yarın geliyor"),
        ("bu filmi izlicem", "bu filmi izleyeceğim"),
        ("çoook güzelll", "çok güzel"),
        ("filmi izledinmi", "filmi izledin mi"),
        ("dediki herkez beğendi", "dedi ki herkes beğendi"),
        ("Oyunculuk harkia", "Oyunculuk harika"),
        ("BİŞEYLER GELMİYO", "BİR ŞEYLER GELMİYOR"),
        ("benım arkadasım", "benim arkadaşım"),
        ("türkiyede yaşıyor", "türkiye'de yaşıyor"),
    ],
)
def test_mistakes_are_corrected(typed, expected):
    assert correct(typed) == expected


def test_vowels_are_restored():
    assert vowelize("slm, mrb! Bgn hv çk gzl ama TBMM kapalı") == "selam, merhaba! Bugün hava çok güzel ama TBMM kapalı"


@given(TYPED_TEXT)
def test_deasciifying_changes_only_diacritics(text):
    def fold(value):
        return fold_letters(unicodedata.normalize("NFC", value).replace("İ", "I").lower())

    assert fold(deasciify(text)) == fold(text)


@given(TYPED_TEXT)
def test_no_text_breaks_a_tool_or_loses_its_lines(text):
    assert correct(text).count("\n") == vowelize(text).count("\n") == text.count("\n")
    assert all(text[start:end] == token for token, start, end in tokenize(text))
    assert "".join("".join(token.text for token in tokenize(text)).split()) == "".join(text.split())
    assert [token for sentence in sentences(text) for token in sentence] == tokenize(text)


@pytest.mark.parametrize("token", ["a", "a.", "a-", "1.", "a@", "lar", "ki ", "a'"])
def test_a_long_repetition_of_one_token_is_preserved(token):
    """At this size, a pattern that rescans the text from each character would not finish."""
    text = token * 150_000
    assert correct(text) == text
    assert "".join(token.text for token in tokenize(text)) == text.replace(" ", "")


def test_the_language_model_file_is_decoded_correctly():
    model = load_language_model()
    rng = random.Random(0)
    assert model.get_bigram_score(model.ids["çok"], model.ids["güzel"]) == pytest.approx(-1.50355)
    assert sum(bool(model.get_bigram_score(rng.randrange(300_000), rng.randrange(300_000))) for _ in range(5000)) < 10
    assert {"olduğunu", "öldüğünü"} <= set(model.folded_index["oldugunu"])


def test_tokens_and_sentences():
    text = 'Dr. Ak\'ın 2. filmi 7.5 aldı :) "Bilim-kurgu mu?" dedi. bak: www.a.com/x?y=1, %15... Son'
    assert [" ".join(token.text for token in sentence) for sentence in sentences(text)] == [
        'Dr. Ak\'ın 2. filmi 7.5 aldı :) " Bilim-kurgu mu ? " dedi .',
        "bak : www.a.com/x?y=1 , %15 ...",
        "Son",
    ]


@pytest.mark.parametrize("rewrite", [correct, deasciify, vowelize])
@pytest.mark.parametrize("word", ["b*ktan", "f**ck", "D@bbe", "D@bbe'yi", "a$kim"])
def test_a_censored_or_stylized_word_is_unchanged(rewrite, word):
    assert rewrite(f"{word} film") == f"{word} film"


def test_an_emphasized_word_is_corrected():
    assert correct("*cok* guzel") == "*çok* güzel"
