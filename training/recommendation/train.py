"""Tunes a recommender on the validation split, refits it on train and validation, and scores it on the test split."""

import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from derlem_core.counts import format_count
from derlem_core.events import Listener, Note, Step, ignore_event
from training.arrays import Arrays
from training.errors import TrainingError
from training.exports import SPLITS, open_export
from training.recommendation.config import RecommenderConfig
from training.recommendation.corpus import TEST_SPLIT, Corpus
from training.recommendation.evaluation import (
    RANK_CUTOFF,
    HeldOutRatings,
    RankingMetrics,
    build_score_tables,
    sort_masked_items,
)
from training.recommendation.ranking.features import FeatureBuilder
from training.recommendation.ranking.rankers import Ranker, compute_features, mask_unseen_items, select_top_items
from training.recommendation.ranking.trainer import RankerTrainer
from training.recommendation.storage import save_model
from training.recommendation.text.quotes import extract_quotes
from training.recommendation.text.terms import TermIndex
from training.reporting.html_report import write_report
from training.runs import QUOTES, TEST, Run, claim_run


def train(export_path: Path, config: RecommenderConfig, out: Path, on_event: Listener = ignore_event) -> Run:
    """Writes a complete run to the directory `out`."""
    start_time = time.perf_counter()
    corpus = Corpus.from_export(open_export(export_path))
    if not corpus.users or len(corpus.items) < 2:
        raise TrainingError("Recommending needs users and several items. `derlem recommend summary EXPORT` doesn't.")
    for split in SPLITS:
        corpus.export.list_split_files(split)  # raises before training if the split is empty
    with claim_run(out, "recommender", corpus.export, config) as run:
        size = f"{format_count(len(corpus.users), 'user')} and {format_count(len(corpus.items), 'item')}"
        on_event(Note(f"Training {config.name} on {size}, into {run.path}"))
        term_index = TermIndex.from_corpus(corpus)
        run.write_json_lines(QUOTES, extract_quotes(corpus, term_index))
        trainer = RankerTrainer(config, corpus, term_index)
        ranker = trainer.fit_ranker(on_event)
        feature_builder = trainer.create_feature_builder(corpus.split_indices != TEST_SPLIT)
        metrics, test_rows = _evaluate_ranker(ranker, feature_builder, corpus, config.seed, on_event)
        save_model(run, corpus, feature_builder, ranker)
        run.write_json_lines(TEST, test_rows)
        metrics |= {"config": config.name, "seconds": round(time.perf_counter() - start_time, 1)}
        write_report(run, build_score_tables(metrics))
        run.finish(metrics)
    return run


def _evaluate_ranker(
    ranker: Ranker, feature_builder: FeatureBuilder, corpus: Corpus, seed: int, on_event: Listener
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Returns the test metrics of `ranker` and of the baselines, and the rows of test.jsonl."""
    test = HeldOutRatings(corpus.select_split(TEST_SPLIT), corpus.shape)
    rng = np.random.default_rng(seed)
    item_ids = np.array([item.id for item in corpus.items])
    ranker_metrics = RankingMetrics()
    baseline_metrics: dict[str, RankingMetrics] = defaultdict(RankingMetrics)
    rows: list[dict[str, Any]] = []
    for users, is_rated, is_relevant in test.iterate_batches():
        on_event(Step("Scoring", len(rows), len(test.users)))
        histories = feature_builder.histories.select_users(users)
        features = compute_features(ranker.model, feature_builder, histories)
        is_unseen = mask_unseen_items(histories.seen)
        is_candidate = ranker.select_candidates(features, is_unseen)
        is_scored = is_candidate | is_rated
        components = ranker.compute_components(features, is_scored)
        top_items, scores = ranker.rank_items(components, is_scored, is_candidate, RANK_CUTOFF)
        held_out_rankings = sort_masked_items(scores, is_rated)
        ranker_metrics.add_batch(top_items, held_out_rankings, is_relevant)
        for user, items, ranking, mask in zip(users, top_items, held_out_rankings, is_candidate, strict=True):
            ranked_ids = item_ids[items[mask[items]]].tolist()
            rows.append({"user": corpus.users[user], "ranked": ranked_ids, "judged": item_ids[ranking].tolist()})

        baselines: Arrays = {
            "random": rng.random(is_rated.shape, np.float32),
            "popularity": feature_builder.popularity,
            "mean_rating": feature_builder.mean_rating,
            "EASE": features["ease"] if "ease" in features else feature_builder.ease.score_items(histories.seen),
        }
        for name, values in baselines.items():
            baseline_scores = np.broadcast_to(values, is_rated.shape)
            baseline_items = select_top_items(baseline_scores, RANK_CUTOFF, is_unseen)
            baseline_metrics[name].add_batch(baseline_items, sort_masked_items(baseline_scores, is_rated), is_relevant)

    metrics = ranker_metrics.to_dict() | {
        "baselines": {name: accumulator.to_dict() for name, accumulator in baseline_metrics.items()},
        "test_reviews": int(test.rated.nnz),
    }
    return metrics, rows
