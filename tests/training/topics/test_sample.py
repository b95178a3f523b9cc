from hypothesis import given
from hypothesis import strategies as st

from training.topics.sample import draw_sample

REVIEWS = st.lists(st.text(max_size=80).map(lambda text: (text, len(text) % 3 - 1)), max_size=40)


@given(REVIEWS, st.integers(0, 600), st.randoms())
def test_a_sample_is_bounded_and_independent_of_order(reviews, limit, generator):
    sample = draw_sample(reviews, limit)
    assert sample == draw_sample(generator.sample(reviews, len(reviews)), limit)
    assert sum(map(len, sample.texts)) <= limit
    assert sample.corpus_size == len(reviews)
    assert set(zip(sample.texts, sample.polarities, strict=True)) <= set(reviews)


@given(REVIEWS, st.integers(0, 600))
def test_a_prefix_equals_the_smaller_sample(reviews, limit):
    assert draw_sample(reviews, 10_000).get_prefix(limit) == draw_sample(reviews, limit).texts
