"""Saves a trained recommender in its run, and loads it."""

from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from training.arrays import Arrays, load_arrays, pack_sparse_matrix, save_arrays, unpack_sparse_matrix
from training.catalogue import Item
from training.recommendation.config import CONFIG_CLASSES
from training.recommendation.corpus import ANONYMOUS_USER, TEST_SPLIT, Corpus, Interactions
from training.recommendation.ranking.features import FeatureBuilder
from training.recommendation.ranking.profiles import OpinionProfiles
from training.recommendation.ranking.rankers import Ranker
from training.runs import ATTRIBUTES, TRAIN, Run

_RANKER_FILENAME = "ranker.json"
_PROFILE_ARRAY_NAMES = ("pool0", "pool1")  # positive, negative


class StoredModel(NamedTuple):
    user_indices: dict[str, int]
    items: list[Item]
    introductions: list[str | None]
    interactions: Interactions
    rating_max: float
    feature_builder: FeatureBuilder
    ranker: Ranker


def save_model(run: Run, corpus: Corpus, feature_builder: FeatureBuilder, ranker: Ranker) -> None:
    """Interactions are stored as JSON Lines, not as matrices, so that an erasure can remove a user's rows."""
    interactions = corpus.interactions.select_rows(corpus.split_indices != TEST_SPLIT)
    columns = zip(
        corpus.review_ids[: len(interactions.user)],
        interactions.user.tolist(),
        interactions.item.tolist(),
        (interactions.scaled_rating * corpus.rating_max).tolist(),
        interactions.month.tolist(),
        strict=True,
    )
    rows = (
        {
            "review_id": review_id,
            "user": corpus.get_user_name(user_index),
            "item": item_index,
            "rating": None if np.isnan(rating) else round(rating, 4),
            "month": month,
        }
        for review_id, user_index, item_index, rating, month in columns
    )
    run.write_json_lines(TRAIN, rows)
    users = [corpus.users[index] for index in np.unique(interactions.user) if index != ANONYMOUS_USER]
    run.write_json(ATTRIBUTES, {"users": users, "items": corpus.items, "introductions": corpus.introductions})
    run.write_json(
        _RANKER_FILENAME, asdict(ranker) | {"penalty": feature_builder.ease_penalty, "top": corpus.rating_max}
    )
    arrays: Arrays = {}
    for name, term_counts in zip(_PROFILE_ARRAY_NAMES, feature_builder.profiles.term_counts, strict=True):
        arrays |= pack_sparse_matrix(name, term_counts)
    if ranker.model == "blend":
        arrays |= feature_builder.get_ease_arrays()
    save_arrays(run, arrays)


def load_model(run: Run) -> StoredModel:
    config = run.read_config("recommender", CONFIG_CLASSES)
    arrays = load_arrays(run)
    with run.report_parse_errors(ATTRIBUTES):
        attributes = run.read_json(ATTRIBUTES)
        items = [Item(*fields) for fields in attributes["items"]]
        introductions = attributes["introductions"]
    with run.report_parse_errors(_RANKER_FILENAME):
        parameters = run.read_json(_RANKER_FILENAME)
        ranker = Ranker(config.model, parameters["weights"], parameters["trees"])
        rating_max = parameters["top"]
        ease_penalty = parameters["penalty"]
    with run.report_parse_errors(TRAIN):
        rows = run.read_json_lines(TRAIN)
        user_indices: dict[str, int] = {}
        user_column = [
            user_indices.setdefault(row["user"], len(user_indices)) if row["user"] else ANONYMOUS_USER for row in rows
        ]
        item_column, ratings, months = ([row[key] for row in rows] for key in ("item", "rating", "month"))
    interactions = Interactions.from_columns(user_column, item_column, ratings, months, rating_max)
    profiles = OpinionProfiles(config.profile, [unpack_sparse_matrix(name, arrays) for name in _PROFILE_ARRAY_NAMES])
    feature_builder = FeatureBuilder(interactions, len(user_indices), items, profiles, ease_penalty, arrays)
    return StoredModel(user_indices, items, introductions, interactions, rating_max, feature_builder, ranker)
