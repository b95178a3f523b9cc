from collections import Counter
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pad_sequence

from training.exports import Review
from training.generation.config import load_config
from training.generation.data.attributes import Attributes
from training.generation.data.corpus import Corpus
from training.generation.data.subwords import Subwords
from training.generation.data.vocabulary import Vocabulary
from training.generation.decoding.mbr import FeatureExtractor, build_overlap_table, compute_gains, extract_text_features
from training.generation.decoding.selection import CandidateScorer

CPU = torch.device("cpu")
TEXTS = st.lists(st.lists(st.sampled_from(["a", "ab", "ba", "şğ", "😂", "abab"]), max_size=9).map(" ".join))


def pad_texts(vocabulary, texts):
    return pad_sequence([torch.tensor([*text, 0]) for text in vocabulary.encode(texts)], batch_first=True)


def select_text(texts, references=(), target_length=0):
    vocabulary = Vocabulary.build([*texts, *references], 1, 0)
    reviews = [Review("id", "s", "u", None, None, None, text) for text in references]
    corpus = Corpus(reviews, vocabulary, Attributes.build(reviews, []), 5, CPU) if reviews else None
    config = load_config("max-bleu", [f"candidates={len(texts)}"])
    ids = torch.tensor([[1, 0, 0]] * len(texts))
    scorer = CandidateScorer(SimpleNamespace(config=config, vocabulary=vocabulary, corpus=corpus), ids)
    tokens = pad_texts(vocabulary, texts)
    return texts[scorer.compute_scores(tokens, ids, torch.full((len(texts),), target_length)).argmax()]


def compute_text_gains(texts, references):
    table = build_overlap_table(extract_text_features(references), torch.zeros(len(references), dtype=torch.long))
    return compute_gains(extract_text_features(texts), torch.zeros(len(texts), dtype=torch.long), table).tolist()


def test_minimum_bayes_risk_prefers_consensus_over_repetition():
    texts = ["berbat sıkıcı", "çok güzel bir film", "çok güzel bir oyun", "güzel bir film bence", "bir bir bir bir bir"]
    assert select_text(texts) == "çok güzel bir film"
    assert select_text(texts, ["berbat sıkıcı bir iş"] * 2) == "berbat sıkıcı"


def test_a_word_with_another_suffix_has_a_positive_gain():
    other_suffix, unrelated = compute_text_gains(["oyunculuklar", "senaryolar"], ["oyunculuğu iyi"] * 2)
    assert other_suffix > unrelated == 0


def test_the_text_nearest_the_planned_length_is_selected():
    texts = ["iyi film", "iyi film ama uzun ve yavaş"]
    references = ["iyi film", "iyi film ama", "ama uzun"]
    assert [select_text(texts, references, length) for length in (3, 7)] == texts


@given(TEXTS, TEXTS)
def test_gains_are_the_clipped_matches_with_all_references_but_one(texts, references):
    def list_ngrams(values, order):
        return [tuple(values[start : start + order]) for start in range(len(values) - order + 1)]

    def list_features(text):
        words = text.split()
        ngrams = [(1, "characters", ngram) for ngram in list_ngrams("".join(words), 5)]
        for order, weight in enumerate([1, 3, 8, 16], 1):
            ngrams += [(weight, "words", ngram) for ngram in list_ngrams(words, order)]
        return [(*ngram, repeat) for ngram, count in Counter(ngrams).items() for repeat in range(count)]

    counts = Counter(feature for text in references for feature in list_features(text))
    expected = [
        sum(feature[0] * max(counts[feature] - 1, 0) for feature in list_features(text)) / (len(references) or 1)
        for text in texts
    ]
    assert compute_text_gains(texts, references) == pytest.approx(expected, rel=1e-5)


def test_subwords_have_the_features_of_the_text_that_they_spell():
    texts = ["filmler çok güzel", "", "güzel film , filmi izleyin"]
    vocabulary = Subwords.build(["çok güzel film"] * 9, 300)
    features = FeatureExtractor(vocabulary.pieces, CPU).extract_padded(pad_texts(vocabulary, texts))
    torch.testing.assert_close(features, extract_text_features(texts))
