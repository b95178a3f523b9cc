"""The components of the default model, the phrase LSTM."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from training.generation.data.corpus import TokenizedTexts
from training.generation.data.subwords import Subwords
from training.generation.data.vocabulary import BOS, EOS, SPECIALS
from training.generation.decoding.phrase_bias import PhraseBias
from training.generation.decoding.rating_bias import RatingBias
from training.generation.generator import Generator
from training.generation.models import layers
from training.generation.models.lengths import predict_lengths
from training.generation.models.ngram_index import CONTEXT_LENGTH, SOURCES, NgramIndex
from training.generation.models.phrase_lstm import LENGTH
from training.generation.models.unigram_index import UnigramIndex

ATTRIBUTES = st.tuples(*[st.integers(0, 2)] * 3)
CORPORA = st.lists(st.tuples(st.lists(st.integers(3, 5), min_size=1, max_size=8), ATTRIBUTES), min_size=1, max_size=6)


@settings(max_examples=40)
@given(CORPORA)
def test_a_training_text_gets_the_counts_of_the_other_texts(corpus):
    def get_context(text, position, order):
        return ([BOS] * CONTEXT_LENGTH + text)[CONTEXT_LENGTH + position - order : CONTEXT_LENGTH + position]

    expected = []
    for text_index, (text, attributes) in enumerate(corpus):
        for position, token in enumerate(text):
            for column, order in SOURCES:
                next_tokens = Counter(
                    other[offset]
                    for other_index, (other, other_attributes) in enumerate(corpus)
                    if other_index != text_index and other_attributes[column] == attributes[column] != 0
                    for offset in range(len(other))
                    if get_context(other, offset, order) == get_context(text, position, order)
                )
                expected += [
                    next_tokens[token] / (next_tokens.total() or 1),
                    np.log1p(next_tokens.total()),
                    np.log1p(len(next_tokens)),
                ]
    texts = TokenizedTexts.build([text for text, _ in corpus], torch.tensor([attributes for _, attributes in corpus]))
    assert NgramIndex(texts).compute_evidence(texts, leave_one_out=True).flatten().tolist() == pytest.approx(
        expected, abs=2e-3
    )


@settings(max_examples=20)
@given(CORPORA)
def test_a_training_texts_own_tokens_are_excluded_from_its_unigram_scores(corpus):
    def build_index(rows):
        return UnigramIndex(TokenizedTexts.build([row[0] for row in rows], torch.tensor([row[1] for row in rows])), 6)

    corpus = [*corpus, ([3], (0, 0, 0))]
    text, attributes = corpus[0]
    # Without its attributes, the text still counts in the corpus-wide shares.
    expected = build_index([(text, (0, 0, 0)), *corpus[1:]]).compute_scores(torch.tensor([attributes]))
    actual = build_index(corpus).compute_scores(torch.tensor([attributes]), torch.tensor([text]))
    torch.testing.assert_close(actual, expected)


def test_colliding_hashes_give_no_negative_count():
    """Texts that the index lacks stand for those whose counts a collision has inflated."""
    ids = torch.tensor([[1, 1, 1]])
    index = NgramIndex(TokenizedTexts.build([[4, 5]], ids))
    evidence = index.compute_evidence(TokenizedTexts.build([[4, 5, 4, 5, 4, 6]], ids), leave_one_out=True)
    assert (evidence >= 0).all()


def test_a_users_own_words_score_high_and_an_unknown_user_is_neutral():
    texts = TokenizedTexts.build([[4]] * 5 + [[5]] * 5, torch.tensor([[1, 0, 0]] * 5 + [[2, 0, 0]] * 5))
    known, unknown = UnigramIndex(texts, 6).compute_scores(torch.tensor([[1, 0, 0], [0, 0, 0]]))
    assert known[0, 4] > 0 > known[0, 5]
    assert not unknown.any()


def test_decoding_gives_a_distribution_and_the_loss_that_training_sees(phrase_run):
    generator = Generator.load(phrase_run)
    text = "m1 ' in sonu çok berbat bir yenisöz , çok yenisöz ."
    generator.family.config = generator.config.model_copy(update={"network_temperature": 1})
    family = generator.family
    model = generator.model.eval()
    ids = torch.tensor([[1, 2, 1]])
    [tokens] = family.vocabulary.encode([text])
    conditions = family.build_conditions(ids)
    stepper = family.build_stepper(model, ids)
    conditions[:, LENGTH] = 0
    state = stepper.start(conditions)
    stepwise_loss = 0
    with torch.no_grad():
        for token, target in zip([BOS, *tokens], [*tokens, EOS], strict=True):
            log_probabilities, state = stepper.step(torch.tensor([token]), state)
            assert log_probabilities.exp().sum().item() == pytest.approx(1, abs=1e-4)
            stepwise_loss -= log_probabilities[0, target].item()
    batch = family.build_examples([text], ids).gather_batch(torch.arange(1), len(tokens) + 1)
    assert model(**batch).item() == pytest.approx(stepwise_loss, rel=1e-3)


def test_the_loss_and_its_gradient_are_torchs():
    logits = torch.randn(9, 7, requires_grad=True)
    targets = torch.arange(9) % 7
    weights = torch.rand(9)
    losses = (
        layers.compute_token_losses(lambda x: x, logits, targets, targets >= 0, 4),
        torch.nn.functional.cross_entropy(logits, targets, reduction="none"),
    )
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss @ weights, logits)[0] for loss in losses))


SUBWORDS = Subwords.build(["çok güzel bir film <eos>"] * 9, 300)


@given(st.lists(st.sampled_from(SPECIALS) | st.text(st.characters(categories=["L", "N", "P", "Sm"]), min_size=1)))
def test_subwords_round_trip_every_word(words):
    [tokens] = SUBWORDS.encode([" ".join(words)])
    assert SUBWORDS.decode(tokens) == " ".join(words)
    assert all(token >= len(SPECIALS) for token in tokens)


def test_planned_length_follows_the_user_and_is_intermediate_for_an_unknown_user():
    attributes = torch.tensor([[1, 1, 1]] * 10 + [[2, 1, 1]] * 10)
    ids = torch.tensor([[1, 1, 1], [2, 1, 1], [0, 9, 0]])
    verbose_length, terse_length, unknown_length = predict_lengths(
        torch.tensor([100] * 10 + [10] * 10), attributes, ids
    ).tolist()
    assert verbose_length > 90 > unknown_length > 15 > terse_length


def test_guidance_makes_a_word_of_the_opposite_rating_rarer(phrase_run):
    family = Generator.load(phrase_run).family
    [[bad], [good]] = family.vocabulary.encode(["berbat", "harika"])
    unknown, lowest, *_, highest = RatingBias(family.corpus, family.attributes.ratings, 1, 0).biases
    assert not unknown.any()
    assert (lowest[bad], highest[good]) == (0, 0)
    assert max(lowest[good], highest[bad]) < -2


def test_the_common_penalty_grows_with_token_frequency(phrase_run):
    family = Generator.load(phrase_run).family
    [[period], [word], [*_, unseen]] = family.vocabulary.encode([".", "berbat", "~"])
    biases = RatingBias(family.corpus, family.attributes.ratings, 1, 0.08).biases[0]
    assert biases[period] < biases[word] < biases[unseen] == 0


def test_the_phrase_bias_favors_what_follows_the_last_words_at_the_same_leaning(phrase_run):
    family = Generator.load(phrase_run).family
    bias = PhraseBias(family.corpus, strength=2)

    def list_favored_words(text, rating):
        state = bias.start(torch.tensor([[0, 0, family.attributes.get_rating_id(rating)]]))
        for token in [BOS, *family.vocabulary.encode([text])[0]]:
            logits, state = bias.apply(torch.zeros(1, len(family.vocabulary)), torch.tensor([token]), state)
        return {family.vocabulary.decode([token]): logits[0, token].item() for token in logits[0].nonzero()[:, 0]}

    assert list_favored_words("in sonu çok", 5) == {"harika": 4}
    assert list_favored_words("in sonu çok", 1) == {"berbat": 4}
    assert list_favored_words("bir sonu çok", 5) == {"harika": 2}
    assert list_favored_words("çok sonu", 5) == list_favored_words("bir film .", 5) == {}


def test_generated_words_occur_in_the_training_data(phrase_run):
    generator = Generator.load(phrase_run)
    ids = torch.tensor([[1, 1, 1]] * 40)
    training_texts = {review.text for review in phrase_run.read_training_reviews()}
    titles = " ".join(generator.family._tokenize_titles([1]))
    texts = generator.write_texts(ids, replace(generator.decoding, temperature=3, max_tokens=40))
    complete_words = {word for text in texts for word in text.split()[:-1]}  # max_tokens may cut the last one
    assert complete_words <= set(" ".join([titles, *training_texts]).split())


def test_a_candidate_that_copies_a_training_text_is_rejected(phrase_run, monkeypatch):
    generator = Generator.load(phrase_run)
    ids = torch.tensor([[1, 1, 1]] * 40)
    detector = generator.family.corpus.copy_detector
    monkeypatch.setattr(detector, "detect_copies", lambda texts: np.array(["cidden" in text for text in texts]))

    def count_copies(method):
        return sum("cidden" in text for text in generator.write_texts(ids, replace(generator.decoding, method=method)))

    assert count_copies("mbr") == 0 < count_copies("sample")
