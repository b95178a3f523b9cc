"""Sentence boundaries after numbers, and suffixes on tokens that aren't words."""

import pytest

from turkish import analyze, sentences, tokenize


@pytest.mark.parametrize(
    "expected",
    [
        ["II. Dünya Savaşı'nda IV. Murat yoktu.", "Sultan II. Abdülhamid XIX. yüzyılda yaşadı."],
        ["Puanım 7.", "Herkese öneririm."],
        ["puanım 7.", "film güzel"],
        ["puanım 2. filmde düştü"],
        ["10 üzerinden 9.", "Film güzel."],
        ["Bence 8.", "Oyunculuk harika."],
        ["En iyisi Rocky IV.", "Müzikleri çok iyi."],
        ["Bu 2. Siparişim.", "Dün 41. Antalya Film Festivali bitti."],
        ["1. Ürün güzel 2. Kargo hızlı"],
    ],
    ids=" ".join,
)
def test_a_full_stop_after_a_number_ends_a_sentence_unless_it_is_an_ordinal(expected):
    text = " ".join(expected)
    assert [text[sentence[0].start : sentence[-1].end] for sentence in sentences(text)] == expected


def test_a_suffix_stays_on_a_handle_a_tag_an_address_and_an_abbreviation():
    text = "@ornekkisi'nin @ad.soyad’a #film'de site.com'da ad@example.com'a <handle>'ın Dr.'un 2.'si"
    assert [token.text for token in tokenize(text)] == text.split()


def test_an_invented_name_is_guessed_with_or_without_an_apostrophe():
    analyses = analyze("Zorblat Zorblat'ın Florbak’tan Ankara'ya Isparta'da 5'te")
    assert [analysis.reading.guessed for analysis in analyses] == [True, True, True, False, False, False]
