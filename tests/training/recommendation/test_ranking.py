import math

import numpy as np
import pytest
from scipy import sparse

from training.recommendation.evaluation import RankingMetrics, build_score_tables
from training.recommendation.ranking import ease
from training.recommendation.ranking.profiles import OpinionProfiles


def test_ease_is_ridge_regression_for_head_and_tail_items(monkeypatch):
    monkeypatch.setattr(ease, "MAX_HEAD_ITEMS", 4)
    seen = (np.random.default_rng(0).random((30, 7)) < 0.4).astype(np.float32)
    model = ease.Ease.fit_model(sparse.csr_array(seen), 2)
    for item, scores in enumerate(model.score_items(sparse.csr_array(seen)).T):
        predictors = seen[:, model.head_items[model.head_items != item]]
        gram = predictors.T @ predictors + 2 * np.eye(predictors.shape[1])
        weights = np.linalg.solve(gram, predictors.T @ seen[:, item])
        assert scores == pytest.approx(predictors @ weights, abs=1e-4)


def test_profile_similarity_is_f2exp():
    term_counts = sparse.csr_array(np.array([[2, 1, 0], [0, 3, 6]], np.float32))
    liked = sparse.csr_array(np.array([[1, 0]], np.float32))
    [[_, similarity]] = OpinionProfiles("full", [term_counts, term_counts]).compute_similarities(liked, liked)[0]
    assert similarity == pytest.approx(3 / (3 + 0.5 + 0.5 * 9 / 6) * (3 / 2) ** 0.35)


def test_ranking_metrics_match_a_worked_example():
    is_relevant = np.zeros((2, 12), bool)
    is_relevant[0, [1, 11]] = True
    accumulator = RankingMetrics()
    accumulator.add_batch(np.tile(np.arange(10), (2, 1)), [np.arange(12), np.arange(3)], is_relevant)
    metrics = accumulator.to_dict()
    discount = 1 / math.log2(3)
    assert (metrics["users"], metrics["p5"], metrics["mrr"], metrics["recall10"]) == (1, 0.2, 0.5, 0.5)
    assert (metrics["ndcg10"], metrics["held_out_users"]) == (round(discount / (1 + discount), 4), 1)


def test_a_score_has_the_interval_of_a_mean_over_users_unless_they_are_few():
    is_relevant = np.zeros((400, 12), bool)
    is_relevant[:200, 0] = True
    is_relevant[200:, 11] = True
    held_out_rankings = [np.arange(12 if user < 3 else 2) for user in range(400)]
    accumulator = RankingMetrics()
    accumulator.add_batch(np.tile(np.arange(10), (400, 1)), held_out_rankings, is_relevant)
    metrics = accumulator.to_dict()
    half_width = 1.96 * 0.5 / math.sqrt(400)
    assert metrics["mrr_interval"] == pytest.approx([0.5 - half_width, 0.5 + half_width], abs=0.006)
    [catalogue_row], [held_out_row] = build_score_tables(metrics | {"config": "default", "baselines": {}}).values()
    assert catalogue_row["MRR"].startswith("0.500 ±0.0")
    assert held_out_row["MRR"] == "1.000"
