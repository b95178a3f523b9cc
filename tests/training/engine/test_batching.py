import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.engine.batching import PADDING_ROW, build_batches


@given(
    st.lists(st.integers(1, 4000), max_size=60), st.integers(1, 20), st.integers(1, 5000), st.booleans(), st.booleans()
)
def test_every_row_is_in_one_batch_within_the_limits(lengths, max_rows, max_tokens, shuffled, static):
    lengths = np.array(lengths, dtype=np.int64)
    batches = build_batches(
        lengths, max_rows, max_tokens, np.random.default_rng(0) if shuffled else None, static=static
    )
    assert sorted(row for rows, _ in batches for row in rows if row != PADDING_ROW) == list(range(len(lengths)))
    for rows, width in batches:
        assert 1 <= len(rows) <= max_rows
        assert lengths[rows[rows != PADDING_ROW]].max() <= width <= lengths.max()
        assert len(rows) == 1 or len(rows) * width <= max_tokens


@pytest.mark.parametrize("static", [False, True])
def test_padding_is_under_15_percent(static):
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(3.4, 0.9, 10_000).astype(np.int64) + 1
    padded_token_count = sum(len(rows) * width for rows, width in build_batches(lengths, 50, 4000, rng, static=static))
    assert padded_token_count < 1.15 * lengths.sum()


def test_static_batches_have_a_few_shapes_in_all_epochs():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 300, 10_000)
    shapes = {
        (len(rows), width) for _ in range(3) for rows, width in build_batches(lengths, 50, 4000, rng, static=True)
    }
    assert len(shapes) == len({width for _, width in shapes}) == 17
