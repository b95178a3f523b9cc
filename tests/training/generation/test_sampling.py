"""The distribution that tokens are sampled from."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from training.generation.data.vocabulary import EOS
from training.generation.decoding.sampling import Stopping, sample_tokens

PIECES = ["", "", "", "", " .", " a", " !", " b"]
DECISIONS = [[0, 1, 2, 5, 7], [4, 6], [EOS]]
LOGITS = st.lists(st.floats(-8, 8, width=32) | st.just(-torch.inf), min_size=8, max_size=8)


@given(LOGITS.filter(lambda logits: max(logits) > -torch.inf), st.floats(0.01, 10), st.floats(0.01, 10))
def test_a_tokens_probability_is_its_decisions_times_its_own_within_that(logits, stop_temperature, temperature):
    logits = torch.tensor(logits)
    decision_logits = torch.stack([logits[tokens].double().logsumexp(0) for tokens in DECISIONS])
    expected = torch.zeros(len(PIECES), dtype=torch.double)
    for tokens, weight in zip(DECISIONS, (decision_logits / stop_temperature).softmax(0), strict=True):
        expected[tokens] = weight * (logits[tokens].double() / temperature).softmax(0).nan_to_num()
    actual = Stopping.build(PIECES, stop_temperature, torch.device("cpu")).compute_probabilities(
        logits[None], temperature
    )
    torch.testing.assert_close(actual[0], expected.float(), atol=1e-3, rtol=0)


def test_a_vocabulary_without_sentence_ends_has_a_distribution():
    stopping = Stopping.build(["", "", "", "", " a"], 1, torch.device("cpu"))
    assert stopping.compute_probabilities(torch.zeros(1, 5), 1)[0].tolist() == pytest.approx([0.2] * 5)


def test_a_rows_samples_are_independent_and_follow_its_own_distribution():
    tokens = sample_tokens(torch.tensor([[0.25, 0, 0.75], [0, 1, 0]]), 4000, torch.Generator().manual_seed(0))
    assert (tokens[0].bincount() / 4000).tolist() == pytest.approx([0.25, 0, 0.75], abs=0.03)
    assert tokens[1].unique().tolist() == [1]
