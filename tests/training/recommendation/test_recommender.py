import json
import random
import shutil

import pytest

from training.erasure import erase_from_run
from training.errors import TrainingError
from training.recommendation.config import load_config
from training.recommendation.recommender import Recommender
from training.recommendation.train import train
from training.runs import open_run

SPLIT_SIZES = (1200, 150, 300)
TOPICS = {"Space": ("rockets", "planets"), "Love": ("weddings", "kisses"), "Crime": ("robbers", "detectives")}


def assign_preferences(row):
    """Each user likes one category, mostly reviews that category, and dislikes the others."""
    rng = random.Random(row["review_id"])
    user_index = rng.randrange(150)
    category_index = user_index % 3 if rng.random() < 0.75 else rng.randrange(3)
    category = list(TOPICS)[category_index]
    item_index = rng.randrange(20)
    is_liked = category_index == user_index % 3
    noun = rng.choice(TOPICS[category])
    adjective = "wonderful" if is_liked else "dreadful"
    original_text = f"The {noun} are {adjective}, in scene {row['review_id']} of all places."
    return row | {
        "user": f"u{user_index}",
        "item": f"{category}{item_index}",
        "item_title": f"{category} Story {item_index}",
        "categories": [category],
        "rating": 5.0 if is_liked else 1.0,
        "original_text": original_text,
        "text": original_text.lower().replace(",", " ,").replace(".", " ."),
    }


@pytest.fixture(scope="module")
def film_export(make_export):
    return make_export(assign_preferences, sizes=SPLIT_SIZES, language="en")


@pytest.fixture(scope="module")
def blend_run(film_export, tmp_path_factory):
    return train(film_export, load_config("default", ["trees=40"]), tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize(
    ("model", "profile"),
    [
        *(("interpolation", profile) for profile in ("full", "full-unique", "frequent-unique", "nouns", "summaries")),
        *((model, "frequent") for model in ("default", "mart", "lambdamart")),
    ],
)
def test_every_model_learns_user_preferences(film_export, tmp_path, model, profile):
    run = train(film_export, load_config(model, [f"profile={profile}", "trees=40"]), tmp_path)
    assert run.metrics["ndcg10"] > 2 * run.metrics["baselines"]["random"]["ndcg10"]
    recommendations = Recommender(run).recommend(like=["space story 1", "Space2"], dislike=["Love Story 3"], count=5)
    assert [recommendation.categories for recommendation in recommendations] == [["Space"]] * 5


def test_the_run_ranks_only_unseen_items_and_reproduces_its_test_rankings(blend_run):
    recommender = Recommender(blend_run)
    seen_by_user = {}
    for row in blend_run.read_json_lines("train.jsonl"):
        seen_by_user.setdefault(row["user"], set()).add(recommender.items[row["item"]].id)
    for row in blend_run.read_json_lines("test.jsonl")[:20]:
        assert not seen_by_user[row["user"]] & set(row["ranked"])
        assert [recommendation.item for recommendation in recommender.recommend(row["user"])] == row["ranked"]


def test_test_reviews_dont_affect_the_rankings(blend_run, make_export, tmp_path):
    def corrupt_test_rows(row):
        row = assign_preferences(row)
        if "test" in row["review_id"]:
            row |= {"rating": 6 - row["rating"], "text": "x", "original_text": "x"}
        return row

    corrupted_export = make_export(corrupt_test_rows, sizes=SPLIT_SIZES, language="en")
    corrupted_run = train(corrupted_export, load_config("default", ["trees=40"]), tmp_path)
    assert corrupted_run.read_json_lines("test.jsonl") == blend_run.read_json_lines("test.jsonl")


def test_a_description_has_categories_quotes_and_a_similar_item(blend_run):
    [recommendation] = Recommender(blend_run).recommend(like=["Crime Story 1"], category="CRIME", count=1)
    quotes = [
        row["text"] for row in blend_run.read_json_lines("quotes.jsonl") if row["text"] in recommendation.description
    ]
    assert recommendation.description.startswith(
        f"{recommendation.item_title} is filed under Crime. Reviewers who liked it say: “The "
    )
    assert recommendation.description.endswith("It resembles Crime Story 1, which you liked.")
    assert quotes
    assert all("wonderful" in quote for quote in quotes)


def test_a_summary_has_pros_and_cons_until_their_author_is_erased(blend_run, tmp_path):
    run = open_run(shutil.copytree(blend_run.path, tmp_path / "run"))
    summary = Recommender(run).get_summary("Love Story 2")
    assert "wonderful" in summary.pros[0].quote
    assert "dreadful" in summary.cons[0].quote
    [quote] = [row for row in run.read_json_lines("quotes.jsonl") if row["review_id"] == summary.pros[0].review_id]
    erase_from_run(run, {quote["review_id"]}, quote["user"])
    assert not any(f'"{quote["user"]}"' in path.read_text() for path in run.path.glob("*.json*"))
    assert summary.pros[0] not in Recommender(run).get_summary("Love Story 2").pros


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "Give a user"),
        ({"user": "nobody"}, "doesn't know the user"),
        ({"like": ["Spaec Story 1"]}, "Near matches: .*Space Story 1"),
        ({"like": ["Love1"], "dislike": ["Love1"]}, "both liked and disliked"),
        ({"user": "u1", "category": "War"}, "The most common are"),
        ({"user": "u1", "count": 0}, "count must be"),
    ],
)
def test_an_invalid_query_is_refused_with_its_cause(blend_run, query, cause):
    with pytest.raises(TrainingError, match=cause):
        Recommender(blend_run).recommend(**query)


def test_an_export_without_users_is_refused(make_export, tmp_path):
    with pytest.raises(TrainingError, match="needs users"):
        train(make_export(lambda row: row | {"user": None}), load_config(), tmp_path)


def test_the_recommend_and_summary_commands(derlem, blend_run):
    recommendations = json.loads(
        derlem("recommend", "for", blend_run.path, "--user", "u3", "--count", 2, "--json").stdout
    )
    assert [recommendation["categories"] for recommendation in recommendations] == [["Space"]] * 2
    assert "Cons, from" in derlem("recommend", "summary", blend_run.path, "--item", "Love1").stdout
