import pytest

from training.polarity import get_polarity_bounds, resolve_rating_max


def test_polarity_bounds_match_the_standard_benchmarks():
    assert [get_polarity_bounds(rating_max) for rating_max in (5, 10, 100)] == [(2, 4), (4, 7), (40, 70)]


@pytest.mark.parametrize(
    ("declared", "ratings", "expected"),
    [(10, [3, 4], 10), (None, [3, None, 4], 4), (None, [0, None], 1), (None, [], 1)],
)
def test_rating_max_falls_back_to_the_highest_rating_and_is_never_zero(declared, ratings, expected):
    assert resolve_rating_max(declared, ratings) == expected
