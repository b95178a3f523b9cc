"""Decoding sentence by sentence: the search, and the score by which it selects."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from training.errors import TrainingError
from training.generation.config import load_config
from training.generation.data.subwords import Subwords
from training.generation.data.vocabulary import BOS, EOS, PAD, Vocabulary
from training.generation.data.word_ngrams import WordHasher
from training.generation.data.word_statistics import WordStatistics
from training.generation.decoding.discriminator import LinearDiscriminator, fit_linear_weights
from training.generation.decoding.search import ActiveRows, Decoding, unpad_texts
from training.generation.decoding.sentence_scoring import ReadabilityScorer, Targets
from training.generation.decoding.sentence_search import decode_sentences
from training.generation.generator import Generator

STOP = 7
CAST_ITEM = 1
SUBWORDS = Subwords.build(["çok güzel film ."] * 9, 300)
REVIEWS = {
    "bence çok güzel bir film .": 1,
    "müzikler de gerçekten harika .": 1,
    "hiç de zaman kaybı değil .": 1,
    "tam bir zaman kaybı olmuş .": -1,
    "bence çok kötü bir film .": -1,
}


class CountingModel:
    """Draws one of the tokens 4 to 7 until it has read as many full stops as the row's condition, and then ends."""

    def start(self, conditions):
        return (conditions,)

    def step(self, tokens, state):
        remaining = state[0] - (tokens == STOP).long()
        log_probabilities = torch.full((len(tokens), 8), -torch.inf)
        log_probabilities[remaining > 0, 4:] = torch.tensor(0.25).log()
        log_probabilities[remaining <= 0, EOS] = 0
        return log_probabilities, (remaining,)

    def score_tokens(self, rows, tokens):
        return torch.zeros(len(rows))


class OwnTokenScorer:
    """The best sentence of input `i` is the token `4 + i % 3` and a full stop."""

    def mark_ends(self, history):
        return (history[:, -1] == STOP) | (history[:, -1] == EOS)

    def compute_scores(self, inputs, history, log_probabilities):
        length = log_probabilities.shape[1]
        return 10.0 * (history[:, -length] == 4 + inputs % 3) - length


def decode_counts(sentence_counts, candidates, max_tokens=200):
    conditions = torch.tensor(sentence_counts)
    settings = Decoding("sentences", candidates, 1, 0, 0, max_tokens)
    options = {"attributes": conditions, "processors": [], "scorer": OwnTokenScorer()}
    return unpad_texts(
        decode_sentences(CountingModel(), conditions, settings, torch.Generator().manual_seed(0), **options)
    )


def test_each_input_continues_from_its_own_best_sentence():
    assert decode_counts([2, 1, 3], candidates=256) == [[4, STOP] * 2, [5, STOP], [6, STOP] * 3]


@given(st.lists(st.integers(1, 4), min_size=1, max_size=6), st.integers(1, 4))
def test_a_text_keeps_its_state_when_sentences_of_different_lengths_are_joined(sentence_counts, candidates):
    texts = decode_counts(sentence_counts, candidates)
    assert [text.count(STOP) for text in texts] == sentence_counts
    assert all(min(text) >= 4 and text[-1] == STOP for text in texts)


def test_a_text_is_cut_at_max_tokens():
    assert decode_counts([99], candidates=256, max_tokens=5) == [[4, STOP, 4, STOP, 4]]


def test_padding_before_a_text_leaves_the_models_prediction_unchanged(phrase_run):
    generator = Generator.load(phrase_run)
    ids = torch.tensor([[1, 2, 1]])
    stepper = generator.family.build_stepper(generator.model.eval(), ids)
    parts = []
    with torch.no_grad():
        for tokens in generator.family.vocabulary.encode(["çok berbat .", "m1 ' in sonu çok harika bir film ."]):
            active = ActiveRows(stepper, generator.family.build_conditions(ids), ids, [], generator.decoding)
            for token in tokens:
                active.compute_logits()
                active.append(torch.tensor([token]))
            parts.append(active)
        actual = ActiveRows.concatenate(parts).compute_logits()
        expected = torch.cat([part.compute_logits() for part in parts])
    torch.testing.assert_close(actual.exp(), expected.exp())


@given(st.lists(st.sampled_from(["çok", "güzel", "güzeldi", "film", "mlif", "filmler", "ç"]), min_size=3, max_size=12))
def test_word_trigrams_have_equal_hashes_exactly_if_they_are_equal(words):
    [tokens] = SUBWORDS.encode([" ".join(words)])
    hashed = WordHasher(SUBWORDS.pieces, torch.device("cpu")).hash_words(torch.tensor([[PAD, BOS, *tokens]]))
    hashes = hashed.hash_ngrams(3, len(tokens))[2][hashed.is_last[:, 2:]].tolist()[2:]
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    assert len(set(zip(hashes, trigrams, strict=True))) == len(set(hashes)) == len(set(trigrams))


def build_scorer(*, item=0, polarity=0, planned_length=1, keywords=(), further_reviews=()):
    reviews = [*REVIEWS.items()] * 20 + [(text, 0) for text in further_reviews]
    vocabulary = Vocabulary.build([text for text, _ in reviews] + ["2 b"], 1, 0)
    texts = [[*tokens, EOS] for tokens in vocabulary.encode([text for text, _ in reviews])]
    polarities = [review_polarity for _, review_polarity in reviews]
    items = torch.arange(len(texts)) % 19
    items[100:] = CAST_ITEM
    tokens = torch.tensor([token for text in texts for token in text])
    statistics = WordStatistics(
        WordHasher(vocabulary.pieces, torch.device("cpu")), tokens, items, torch.tensor(polarities)
    )
    weights = torch.from_numpy(fit_linear_weights(texts[:100], polarities[:100], len(vocabulary)))
    targets = Targets(*torch.tensor([[planned_length], [item], [polarity], [polarity]]))
    keyword_tensors = list(map(torch.tensor, vocabulary.encode(keywords)))
    scorer = ReadabilityScorer(vocabulary.pieces, statistics, targets, LinearDiscriminator(weights), keyword_tensors)
    return scorer, vocabulary


def score_sentence(sentence, *, previous="", last_token=None, **options):
    """Every token has the same probability, so only the other terms differ."""
    scorer, vocabulary = build_scorer(**options)
    previous_tokens, tokens = vocabulary.encode([previous, sentence])
    tokens += [last_token] if last_token else []
    history = torch.tensor([[PAD, BOS, *previous_tokens, *tokens]])
    return scorer.compute_scores(torch.tensor([0]), history, torch.full((1, len(tokens)), -1.0)).item()


def test_a_word_order_that_no_review_has_scores_lower():
    assert score_sentence("bence çok güzel bir film .") > score_sentence("bence bir güzel çok film .")


def test_repeating_the_text_scores_lower():
    sentence = "bence çok güzel bir film ."
    fresh = score_sentence(sentence, previous="müzikler de gerçekten harika .")
    assert fresh == pytest.approx(score_sentence(sentence))
    assert fresh > score_sentence(sentence, previous="bence çok kötü bir film .")


@pytest.mark.parametrize("polarity", [1, -1])
def test_a_sentence_of_the_ratings_polarity_scores_higher_even_if_negated(polarity):
    negated, plain = (
        score_sentence(sentence, polarity=polarity)
        for sentence in ("hiç de zaman kaybı değil .", "tam bir zaman kaybı olmuş .")
    )
    assert (negated - plain) * polarity > 1


def test_copying_one_reviews_long_sentence_scores_lower_than_a_stock_sentence():
    sentence = "bu yıl izlediğim en uzun ve en sessiz yapım buydu ."
    stock, copied = (score_sentence(sentence, item=CAST_ITEM, further_reviews=[sentence] * count) for count in (2, 1))
    assert stock > copied


def test_a_name_scores_lower_for_an_item_whose_reviews_lack_it():
    def compare_items(sentence):
        options = {"further_reviews": ["şener gerçekten harika ."] * 9}
        return score_sentence(sentence, item=CAST_ITEM, **options) - score_sentence(sentence, **options)

    assert compare_items("şener gerçekten harika .") > 1
    assert compare_items("müzikler de gerçekten harika .") == 0


def test_a_word_that_opens_only_later_sentences_scores_lower():
    def score_opener(first, second):
        review = f"{first} çok uzun . {second} çok uzun ."
        return score_sentence("ama çok uzun .", item=CAST_ITEM, further_reviews=[review] * 60)

    assert score_opener("ama", "sonu") > score_opener("sonu", "ama") + 0.5


def test_ending_before_the_planned_length_scores_lower():
    on_time, early = (score_sentence("çok güzel bir film", last_token=EOS, planned_length=size) for size in (5, 50))
    assert on_time > early


def test_only_the_first_use_of_a_keyword_scores_higher():
    sentence = "müzikler de gerçekten harika ."
    options = {"keywords": ["gerçekten harika"]}
    assert score_sentence(sentence, **options) > score_sentence(sentence)
    assert score_sentence(sentence, previous=sentence, **options) == score_sentence(sentence, previous=sentence)


def test_the_full_stop_of_an_ordinal_or_an_initial_ends_no_sentence():
    scorer, vocabulary = build_scorer()
    history = torch.tensor(vocabulary.encode(["film .", "2 .", "b .", "bir film"]))
    assert scorer.mark_ends(history).tolist() == [True, False, False, False]


def test_texts_without_full_stops_are_generated_whole(make_export, load_tiny_config, train_generator, tmp_path):
    export = make_export(lambda row: row | {"text": row["text"].removesuffix(" ."), "rating": None}, sizes=(300, 8, 8))
    generator = Generator.load(train_generator(export, load_tiny_config("epochs=6"), tmp_path / "run"))
    texts = generator.write_texts(torch.tensor([[1, 1, 0]] * 8), replace(generator.decoding, candidates=8))
    assert all(6 <= len(text.split()) <= 12 for text in texts)


def test_sentences_are_decoded_in_bf16(phrase_run):
    generator = Generator.load(phrase_run)
    generator.device.dtype = torch.bfloat16
    texts = generator.write_texts(torch.tensor([[1, 1, 1]] * 4))
    assert all("berbat" in text for text in texts)


def test_a_model_without_training_reviews_refuses_the_method():
    with pytest.raises(TrainingError, match=r"decoding can't be 'sentences'.*phrase-lstm"):
        load_config("thesis-8", ["decoding=sentences"])
