import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.parsing.ratings import parse_rating, parse_strict_rating, resolve_rating_max


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("4,5", (4.5, None)),
        ("4.500000000000000000e+00", (4.5, None)),
        ("4of5", (4, 5)),
        ("８／１０", (8, 10)),
        ("4 ★", (4, None)),
        ("4½", (4.5, None)),
        ("5 üzerinden 2", (2, 5)),
        ("80%", (80, 100)),
        (",5", (0.5, None)),
        ("4 star rating", (4, None)),
        ("Rated 2 out of 5", (2, 5)),
        ("★★★☆☆", (3, 5)),
        ("⭐️⭐️", (2, None)),
        ("★★★½", (3.5, None)),
        ("FIVE", (5, None)),
        ("RATING_4", (4, None)),
    ],
)
def test_strict_parsing_accepts_a_rating_alone(text, expected):
    assert parse_strict_rating(text) == expected


@pytest.mark.parametrize(
    "text", ["", "iyi", "Season 4", "3-4", "3 4", "2024-01-05", "4/5/2024", "1.234,5", "-1", "5 üzerinden", "1e999"]
)
def test_strict_parsing_rejects_other_text(text):
    assert parse_strict_rating(text) is None


@given(st.integers(0, 100), st.sampled_from([10, 20, 100]), st.sampled_from(["{}/{}", "{} out of {} stars"]))
def test_strict_and_lenient_parsing_agree(tenths, scale, template):
    text = template.format(tenths / 10, scale)
    assert parse_strict_rating(text) == parse_rating(text) == (tenths / 10, scale)


def test_rating_max_precedence():
    scales = {"stated": 10, "layout": 5, "configured": 100, "conventional": 4}
    for name, expected in list(scales.items()):
        assert resolve_rating_max(**scales) == expected
        scales[name] = None
    assert resolve_rating_max(**scales) is None
