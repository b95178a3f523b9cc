import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.parsing.counts import parse_count, parse_nominal_count


@pytest.mark.parametrize(
    ("text", "count"), [("1.837 yorum", 1837), ("12\u202f345 critiques", 12345), ("(3592)", 3592), ("yok", None)]
)
def test_thousands_separators_are_ignored(text, count):
    assert parse_nominal_count(text) == count


@given(st.integers(1000, 999_000), st.sampled_from([0, 1, 2]), st.sampled_from(["K", " B", " bin"]), st.booleans())
def test_the_range_includes_the_count_that_was_abbreviated(count, decimals, suffix, is_truncated):
    step = 1000 // 10**decimals
    displayed = count // step * step if is_truncated else count
    parsed = parse_count(f"{displayed / 1000:.{decimals}f}{suffix}".replace(".", ","))
    assert count - 1.5 * step <= parsed.value - parsed.margin <= count
