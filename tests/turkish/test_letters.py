from hypothesis import given
from hypothesis import strategies as st

from turkish.casing import lower_dotted, lower_turkish
from turkish.letters import fold_letters, fold_text, get_consonant_key, remove_vowels

LOWER_CASE_WORDS = st.text("abcçdefgğhıijklmnoöprsştuüvyzâîû", max_size=20)


def test_fold_letters_keeps_foreign_accents_and_fold_text_removes_them():
    assert fold_letters("çığöşü hâlâ café") == "cigosu hala café"
    assert fold_text("ÇIĞÖŞÜ İ Hâlâ CAFÉ") == "cigosu i hala cafe"


def test_lower_casing_adds_no_combining_dot():
    assert lower_turkish("İSTANBUL IŞIK") == "istanbul ışık"
    assert lower_dotted("İSTANBUL IMDB") == "istanbul imdb"


@given(LOWER_CASE_WORDS)
def test_the_foldings_agree_on_turkish_words(word):
    assert fold_letters(word) == fold_text(word)
    assert get_consonant_key(word) == fold_letters(remove_vowels(word))
