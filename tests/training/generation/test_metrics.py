import math

import numpy as np
import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st

from training.exports import Review
from training.generation.data.copy_detection import CopyDetector
from training.generation.evaluation.baselines import build_baselines
from training.generation.evaluation.metrics import compare_bleu4, compute_statistics, score_texts
from training.generation.evaluation.naturalness import measure_naturalness


def test_bleu_is_the_corpus_formula_on_the_exports_tokens():
    scores = score_texts(["a b c d x", "7.5 <email>"], ["a b c d e f", "7.5 <email> g"])
    brevity = math.exp(1 - 9 / 7)
    assert scores["bleu1"] == pytest.approx(100 * brevity * 6 / 7, abs=1e-3)
    assert scores["bleu4"] == pytest.approx(100 * brevity * (6 / 7 * 4 / 5 * 2 / 3 * 1 / 2) ** 0.25, abs=1e-3)
    assert scores["length_ratio"] == pytest.approx(7 / 9, abs=1e-3)


TEXT = st.lists(st.sampled_from(["a", "ab", "şğ", "😂", "7.5", "abab"]), max_size=12).map(" ".join)


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=6))
def test_bleu_and_chrf_are_sacrebleus(pairs):
    texts, references = map(list, zip(*pairs, strict=True))
    scores = score_texts(texts, references)
    bleu = sacrebleu.BLEU(tokenize="none", smooth_method="none").corpus_score(texts, [references])
    assert scores["bleu4"] == pytest.approx(bleu.score, abs=1e-3)
    assert scores["chrf"] == pytest.approx(sacrebleu.CHRF().corpus_score(texts, [references]).score, abs=1e-3)


def test_the_p_value_separates_a_better_system_from_an_equally_good_one():
    references = [f"a b c d {index}" for index in range(200)]

    def build_system(is_correct):
        return compute_statistics(
            [text if is_correct(row) else "x" * 5 + " y z t u" for row, text in enumerate(references)], references
        )

    first = build_system(lambda row: row % 2 == 0)
    assert compare_bleu4(first, first) == 1
    assert compare_bleu4(first, build_system(lambda row: row % 2 == 1 or row == 0)) > 0.5
    assert compare_bleu4(first, build_system(lambda row: row % 2 == 0 or row < 40)) < 0.01


def test_naturalness_counts_words_repeated_bigrams_copies_and_detection():
    long_text = " ".join(f"w{index}" for index in range(15))
    texts = [long_text, "w1 w2 , w1 w2", "w1 yeni", "w3 w3", "w4"] * 4
    measured = measure_naturalness(texts, ["gerçek yorum ."] * 20, [long_text, "gerçek"])
    assert measured["generated"] == pytest.approx(
        {
            "detection_accuracy": 100,
            "repeated_bigram_percent": 20,
            "vocabulary_size": 15,
            "oov_percent": 100 / 24,
            "copy_percent": 20,
        },
        abs=1e-3,
    )
    assert list(measured["references"].values()) == [50, 0, 1, 50, 0]
    assert measure_naturalness(texts, texts, texts)["generated"]["detection_accuracy"] == 50


def test_bleu1_counts_when_no_higher_order_ngram_matches():
    scores = score_texts(["a", "a"], ["a", "b"])
    assert (scores["bleu1"], scores["bleu4"], scores["distinct"]) == (50, 0, 50)


def test_empty_output_scores_zero():
    assert not any(np.any(value) for value in score_texts(["", ""], ["a b", "c"]).values())


def test_rouge_counts_turkish_words_and_repetition_counts_repeated_trigrams():
    scores = score_texts(["çok ğ ü ş çok ğ ü"], ["çok ü ş"])
    assert (scores["rouge_l"], scores["repetition"]) == (60, 20)


def test_the_interval_contains_the_score_and_narrows_with_more_reviews():
    wide, narrow = (
        score_texts(["a b", "c d"] * count, ["a b", "x y"] * count)["bleu1_interval"] for count in (20, 500)
    )
    assert wide[0] < narrow[0] < 50 < narrow[1] < wide[1]


def test_a_copy_is_a_training_review_or_mostly_made_of_one():
    long_text = " ".join(map(str, range(30)))
    detector = CopyDetector([long_text, "güzel film"])
    texts = [long_text + " bence", "güzel film", "güzel", long_text[:20] + " a" * 20]
    assert detector.detect_copies(texts).tolist() == [True, True, False, False]


def test_boilerplate_shared_by_many_reviews_is_not_a_copy():
    boilerplate = " ".join(map(str, range(30)))
    detector = CopyDetector([f"{boilerplate} {end}" for end in "abc"])
    assert detector.detect_copies([f"{boilerplate} a", f"{boilerplate} d"]).tolist() == [True, False]


def test_baselines_sample_from_the_narrowest_non_empty_group():
    def build_review(user, item, rating, text=""):
        return Review("id", "s", user, item, None, rating, text)

    train = [
        build_review("u", "a", 5, "u5"),
        build_review("u", "b", 1, "u1"),
        build_review(None, "c", 5, "c5"),
        build_review("v", "c", 1, "c1"),
    ]
    baselines = build_baselines(
        train, [build_review("u", "c", 1), build_review(None, "c", 1), build_review("v", "a", 3)], seed=0
    )
    assert baselines["same_user_and_rating"] == ["u1", "c1", "c1"]
    assert baselines["same_item_and_rating"] == ["c1", "c1", "u5"]
    assert len(set(baselines["one_constant_review"])) == 1
