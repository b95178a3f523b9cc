"""Fits a ranker's trees on out-of-fold features, and tunes its weights on the validation split."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from derlem_core.events import Listener, Step
from training.arrays import Array
from training.errors import TrainingError
from training.recommendation.config import RecommenderConfig
from training.recommendation.corpus import TEST_SPLIT, TRAIN_SPLIT, VALIDATION_SPLIT, Corpus
from training.recommendation.evaluation import RANK_CUTOFF, HeldOutRatings, RankingMetrics, sort_masked_items
from training.recommendation.lightgbm_runtime import import_lightgbm
from training.recommendation.ranking.ease import Ease
from training.recommendation.ranking.features import FeatureBuilder
from training.recommendation.ranking.profiles import OpinionProfiles
from training.recommendation.ranking.rankers import (
    NEGATIVE_SAMPLING_RATE,
    Ranker,
    compute_features,
    gather_feature_rows,
    mask_unseen_items,
    retrieve_candidates,
    select_top_items,
)
from training.recommendation.text.terms import TermIndex

_EASE_PENALTIES = (30, 100, 300, 1000)
_FOLD_COUNT = 12
_SUFFICIENT_HELD_OUT_REVIEWS = 100_000  # a large corpus uses only the folds that reach this
_MAX_USERS = 4000  # per fold, and in validation
_MAX_USER_ITEM_PAIRS = 10**8
_RANDOM_ITEMS_PER_USER = 15
_DATE_DROPOUT = 0.15  # the share of users whose dates are masked in training, since a new user has none
_AUC_PENALTY = 8  # the percentage of nDCG that is traded for a point of AUC
_BLEND_WEIGHT_GRID = [(1, liking_weight) for liking_weight in (1, 1.5, 2, 3, 4)]
_INTERPOLATION_WEIGHT_GRID = [
    (1, -pos_neg, -neg_pos, neg_neg)
    for pos_neg, neg_pos, neg_neg in product((0, 0.2, 0.5), (0, 0.3, 0.6, 0.9), (0, 0.1, 0.4))
]


class _Examples(NamedTuple):
    """A row per (user, item) pair that is sampled or rated. `group_sizes` counts each user's sampled rows."""

    features: Array
    is_sampled: Array
    is_rated: Array
    is_relevant: Array
    group_sizes: Array


class RankerTrainer:
    def __init__(self, config: RecommenderConfig, corpus: Corpus, term_index: TermIndex) -> None:
        self._config = config
        self._corpus = corpus
        self._term_index = term_index
        self._rng = np.random.default_rng(config.seed)
        self._max_users = min(_MAX_USERS, _MAX_USER_ITEM_PAIRS // len(corpus.items))
        self._validation = HeldOutRatings(corpus.select_split(VALIDATION_SPLIT), corpus.shape)
        self._ease_penalty = self._tune_ease_penalty()

    def create_feature_builder(self, review_mask: Array) -> FeatureBuilder:
        """Its features depend only on the reviews in `review_mask`."""
        corpus = self._corpus
        profiles = OpinionProfiles.from_corpus(self._config.profile, corpus, self._term_index, review_mask)
        interactions = corpus.interactions.select_rows(review_mask)
        return FeatureBuilder(interactions, len(corpus.users), corpus.items, profiles, self._ease_penalty)

    def fit_ranker(self, on_event: Listener) -> Ranker:
        """Tunes the weights with trees fitted on the train split, then refits the trees on train and validation."""
        model = self._config.model
        split_indices = self._corpus.split_indices
        if model == "interpolation":
            return Ranker(model, self._tune_weights(Ranker(model, ()), _INTERPOLATION_WEIGHT_GRID))
        weights: Sequence[float] = [1]
        if model == "blend":
            trees = self._fit_boosters(split_indices == TRAIN_SPLIT, _FOLD_COUNT // 2, on_event)
            weights = self._tune_weights(Ranker(model, (), trees), _BLEND_WEIGHT_GRID)
        return Ranker(model, weights, self._fit_boosters(split_indices != TEST_SPLIT, _FOLD_COUNT, on_event))

    def _tune_ease_penalty(self) -> float:
        seen = self._corpus.select_split(TRAIN_SPLIT).to_matrix(1, self._corpus.shape)

        def compute_ndcg(penalty: float) -> float:
            ease = Ease.fit_model(seen, penalty)
            metrics = RankingMetrics()
            for users, _, is_relevant in self._validation.iterate_batches(self._max_users):
                histories = seen[users]
                top_items = select_top_items(ease.score_items(histories), RANK_CUTOFF, mask_unseen_items(histories))
                metrics.add_top_items(top_items, is_relevant)
            return metrics.compute_mean("ndcg10")

        return max(_EASE_PENALTIES, key=compute_ndcg)

    def _fit_boosters(self, review_mask: Array, max_folds: int, on_event: Listener) -> list[str]:
        fold_count = min(max_folds, _SUFFICIENT_HELD_OUT_REVIEWS * _FOLD_COUNT // len(review_mask) + 1)
        if self._config.profile == "summaries":  # each fold summarizes every item again, which is slow
            fold_count = 1
        batches = list(self._generate_examples(review_mask, fold_count, on_event))
        if not any((batch.is_sampled & batch.is_relevant).any() for batch in batches):
            raise TrainingError("Too few users have several reviews to learn a ranking from.")
        features, is_sampled, is_rated, is_relevant, group_sizes = map(np.concatenate, zip(*batches, strict=True))
        batches.clear()  # frees their memory before boosting
        if self._config.model == "blend":
            return [
                self._fit_booster("binary", features[is_sampled], is_rated[is_sampled]),
                self._fit_booster("binary", features[is_rated], is_relevant[is_rated], leaf_count=7),
            ]
        objective = "lambdarank" if self._config.model == "lambdamart" else "regression"
        return [
            self._fit_booster(objective, features[is_sampled], is_relevant[is_sampled], group_sizes[group_sizes > 0])
        ]

    def _generate_examples(self, review_mask: Array, fold_count: int, on_event: Listener) -> Iterator[_Examples]:
        """The labels come from one fold of the reviews in `review_mask`, and the features from the other folds."""
        corpus = self._corpus
        folds = self._rng.integers(_FOLD_COUNT, size=len(review_mask))
        for fold in range(fold_count):
            on_event(Step("Learning to rank", fold, fold_count))
            feature_builder = self.create_feature_builder(review_mask & (folds != fold))
            held_out = HeldOutRatings(corpus.interactions.select_rows(review_mask & (folds == fold)), corpus.shape)
            for users, is_rated, is_relevant in held_out.iterate_batches(self._max_users):
                histories = feature_builder.histories.select_users(users)
                keeps_dates = self._rng.random((len(users), 1)) > _DATE_DROPOUT
                histories = histories._replace(month_counts=(histories.month_counts * keeps_dates).tocsr())
                features = compute_features(self._config.model, feature_builder, histories)
                is_unseen = mask_unseen_items(histories.seen)
                is_random = self._rng.random(is_unseen.shape, np.float32) < _RANDOM_ITEMS_PER_USER / len(corpus.items)
                is_sampled = retrieve_candidates(features, is_unseen) | (is_unseen & is_random)
                if self._config.model == "blend":  # this shifts the log-odds by a constant, which `Ranker` corrects
                    is_sampled &= is_rated | (self._rng.random(is_unseen.shape, np.float32) < NEGATIVE_SAMPLING_RATE)
                mask = is_sampled | (is_rated & is_unseen)
                yield _Examples(
                    features=gather_feature_rows(features, mask),
                    is_sampled=is_sampled[mask],
                    is_rated=is_rated[mask],
                    is_relevant=is_relevant[mask],
                    group_sizes=is_sampled.sum(axis=1),
                )

    def _fit_booster(
        self, objective: str, features: Array, labels: Array, group_sizes: Array | None = None, leaf_count: int = 24
    ) -> str:
        lightgbm = import_lightgbm()
        parameters = {
            "objective": objective,
            "learning_rate": 0.05,
            "num_leaves": leaf_count,
            "max_bin": 63,
            "lambda_l2": 20,
            "min_data_in_leaf": min(100, len(features) // 20 + 1),
            "feature_fraction": 0.6,
            "seed": self._config.seed,
            "verbosity": -1,
            "deterministic": True,
            "force_col_wise": True,
        }
        dataset = lightgbm.Dataset(features, labels, group=group_sizes)
        model_text: str = lightgbm.train(parameters, dataset, self._config.trees).model_to_string()
        return model_text

    def _tune_weights(self, ranker: Ranker, grid: Sequence[Sequence[float]]) -> Sequence[float]:
        """Maximizes validation nDCG. The blend is penalized if its held-out AUC is below that of mean ratings."""
        feature_builder = self.create_feature_builder(self._corpus.split_indices == TRAIN_SPLIT)
        grid_metrics = [RankingMetrics() for _ in grid]
        baseline_metrics = RankingMetrics()
        for users, is_rated, is_relevant in self._validation.iterate_batches(self._max_users):
            histories = feature_builder.histories.select_users(users)
            features = compute_features(ranker.model, feature_builder, histories)
            is_candidate = ranker.select_candidates(features, mask_unseen_items(histories.seen))
            is_scored = is_candidate | is_rated
            components = ranker.compute_components(features, is_scored)
            for weights, metrics in zip(grid, grid_metrics, strict=True):
                top_items, scores = Ranker(ranker.model, weights).rank_items(
                    components, is_scored, is_candidate, RANK_CUTOFF
                )
                metrics.add_batch(top_items, sort_masked_items(scores, is_rated), is_relevant)
            mean_ratings = np.broadcast_to(feature_builder.mean_rating, is_rated.shape)
            baseline_items = select_top_items(mean_ratings, RANK_CUTOFF)
            baseline_metrics.add_batch(baseline_items, sort_masked_items(mean_ratings, is_rated), is_relevant)
        min_auc = baseline_metrics.compute_mean("auc") if ranker.model == "blend" else 0
        objectives = [
            metrics.compute_mean("ndcg10") * (1 - _AUC_PENALTY * max(min_auc - metrics.compute_mean("auc"), 0))
            for metrics in grid_metrics
        ]
        return grid[objectives.index(max(objectives))]
