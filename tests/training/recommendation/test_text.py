from hypothesis import given
from hypothesis import strategies as st

from training.catalogue import Item
from training.recommendation.text.descriptions import build_description
from training.recommendation.text.opinosis import summarize_sentences
from training.recommendation.text.tagging import create_tagger


@given(
    *[st.text("ab .", max_size=size) for size in (300, 900, 300)], st.lists(st.text("cd ", min_size=1, max_size=190))
)
def test_a_description_is_within_its_limit_and_never_truncates_a_quote(title, introduction, similar_title, quotes):
    item = Item("s", "i", title, ["x" * 99] * 5)
    description = build_description(item, introduction, quotes, Item("s", "j", similar_title), "tr")
    assert len(description) <= 512
    assert all(part.partition("”")[0] in quotes for part in description.split("“")[1:])


def test_opinosis_extracts_the_path_that_sentences_share():
    texts = ["the battery is great .", "my battery is really great .", "the screen is dim ."]
    assert ["battery", "is", "great"] in summarize_sentences([text.split() for text in texts], create_tagger("en"))


def test_turkish_terms_are_lemmas_that_keep_negation():
    tag_word = create_tagger("tr")
    assert [tag_word(word).term for word in ("oyuncuların", "beğenmedim", "ve")] == ["oyuncu", "beğen+me", None]
