import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.generation.data.capitalization import learn_capitalization
from training.generation.decoding.detokenizer import detokenize


@pytest.mark.parametrize(
    ("language", "tokens", "text"),
    [
        ("tr", "iyi film . ılık , ama hector ' un sesi !", "İyi film. Ilık, ama hector'un sesi!"),
        ("tr", "1980 ' lerde ve abd ' deki", "1980'lerde ve abd'deki"),
        ("tr", "buna ' komedi ' demişler", "Buna 'komedi' demişler"),
        ("tr", 'puanım 7.5 / 10 ( % 75 ) " iyi " :)', 'Puanım 7.5/10 (%75) "iyi" :)'),
        ("tr", "2 . film kötü . 8 / 10 . 10 üzerinden 8 . bence", "2. film kötü. 8/10. 10 üzerinden 8. Bence"),
        ("en", "i don ' t know . it ' s 90 % the actors ' fault", "I don't know. It's 90% the actors' fault"),
        ("en", "<email> is mine", "<email> is mine"),
    ],
)
def test_tokens_are_rejoined(language, tokens, text):
    assert detokenize(tokens, language) == text


@given(st.lists(st.sampled_from(["'", '"', ".", "(", ")", "%", "/", "un", "s", "film", "7", "<3"])))
def test_only_spaces_and_capitals_change(tokens):
    assert detokenize(" ".join(tokens), "tr").replace(" ", "").lower() == "".join(tokens)


def test_capitalization_is_learned_from_conventionally_cased_texts():
    texts = [
        "Bence bu filmde de yine Engin Günaydın çok iyi ve İstanbul çok güzel bir yer olmuş.",
        "Herkese günaydın derim ama yine de Engin Günaydın'ın oyunu ve İstanbul hep çok iyi bence. Film güzel.",
        *["Sabah günaydın diyen ve engin deniz gören biri için bu Oscar değil. Film kötü."] * 3,
        *["bence istanbul ve engin günaydın", "BU FİLM ÇOK GÜZEL", "Bu Film Çok Güzel"] * 9,
    ]
    capitalization = learn_capitalization(texts, "tr")
    text = "bu film , engin günaydın ' ın istanbul ' da engin denize günaydın demesi"
    assert (
        detokenize(text, "tr", capitalization) == "Bu film, Engin Günaydın'ın İstanbul'da engin denize günaydın demesi"
    )
