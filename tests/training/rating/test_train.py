import json

import numpy as np
import pytest

from cleaning import recipe
from training.errors import TrainingError
from training.exports import open_export
from training.generation.generator import Generator
from training.rating.config import list_compared_models, load_config
from training.rating.labels import LabeledReviews
from training.rating.mismatches import find_mismatches
from training.rating.predictor import Predictor
from training.rating.scoring import build_score_rows
from training.rating.train import train


@pytest.fixture(scope="module")
def english_export(make_export):
    def translate_row(row):
        return row | {"text": row["text"].replace("harika", "great").replace("berbat", "awful")}

    return make_export(translate_row, language="en", recipe=recipe.load("v2.2").resolve("en"))


@pytest.mark.parametrize("name", [*list_compared_models("en"), "encoder"])
def test_every_model_learns_and_its_run_predicts_raw_text(english_export, pretrained_directory, tmp_path, name):
    overrides = []
    if name == "encoder":
        overrides = [f"pretrained={pretrained_directory}", "learning_rate=0.01"]
    elif "lstm" in name:
        overrides = ["decay=1"]
    run = train(english_export, load_config(name, overrides), tmp_path)
    assert run.metrics["accuracy"] == 100
    assert run.metrics["rmse"] < 0.7
    assert np.sum(run.metrics["confusion"]) == len(run.read_json_lines("test.jsonl")) == 79
    texts = ["m1 ' in sonu çok great bir film .", "<b>m1</b> ' in sonu çok awful bir film .", "", "zzz " * 3000]
    predictor = Predictor(run)
    predictions = predictor.predict(texts)
    assert [prediction.predicted_positive for prediction in predictions[:2]] == [True, False]
    assert all(0.5 <= prediction.predicted_rating <= 5 for prediction in predictions)
    assert predictor.predict(texts[:1])[0].predicted_rating == pytest.approx(predictions[0].predicted_rating, abs=2e-3)


def test_scores_have_intervals_and_a_majority_class_row(export, tmp_path):
    run = train(export, load_config("multinomial-nb"), tmp_path)
    train_split = LabeledReviews.read_train_split(open_export(export))
    test_split = train_split.read_held_out_split(open_export(export), "test")
    majority = run.metrics["majority_class"]
    expected = 100 * np.mean(test_split.polarities == np.sign(train_split.polarities.sum()))
    assert majority["accuracy"] == pytest.approx(expected, abs=1e-3)
    assert majority["rmse"] == pytest.approx(test_split.compute_rmse(train_split.ratings.mean()), abs=1e-3)
    low, high = majority["accuracy_interval"]
    assert expected - 15 < low < expected - 5 < expected + 5 < high < expected + 15
    rows = build_score_rows([run.metrics] * 2)
    assert [row["Model"] for row in rows] == ["multinomial-nb", "multinomial-nb", "majority class"]
    assert rows[0]["Accuracy"] == "100.00 ±0.00"


def test_the_test_split_is_scored_on_the_train_splits_scale_if_the_export_declares_none(make_export, tmp_path):
    def lower_test_ratings(row):
        return row | {"rating": 1.0} if row["review_id"].startswith("test") else row

    export = make_export(lower_test_ratings, sizes=(60, 10, 10), rating_max=None)
    run = train(export, load_config("multinomial-nb"), tmp_path)
    assert run.metrics["bounds"] == [2, 4]
    assert np.sum(run.metrics["confusion"], axis=1).tolist() == [10, 0]


def test_mismatches_are_found_outside_the_test_split(make_export):
    flipped_ids = {"train7", "validation3", "test5"}
    path = make_export(lambda row: row | {"rating": 5.5 - row["rating"]} if row["review_id"] in flipped_ids else row)
    assert {mismatch.review_id for mismatch in find_mismatches(open_export(path), 0.9)} == flipped_ids - {"test5"}


def test_unusable_labels_languages_and_run_kinds_are_refused(make_export, export, tmp_path):
    with pytest.raises(TrainingError, match="five reviews rated 2 or less"):
        train(make_export(lambda row: row | {"rating": 5.0}), load_config(), tmp_path / "a")
    with pytest.raises(TrainingError, match="vader=true needs an English export"):
        train(export, load_config("lstm-vader"), tmp_path / "a")
    assert not (tmp_path / "a").exists()
    with pytest.raises(TrainingError, match="is a rating run"):
        Generator.load(train(export, load_config("logistic"), tmp_path / "a"))


def test_the_compare_and_predict_commands(derlem, english_export):
    first_results = json.loads(derlem("rating", "compare", english_export, "--model", "default", "--json").stdout)
    assert (
        json.loads(derlem("rating", "compare", english_export, "--model", "default", "--json").stdout) == first_results
    )
    [run] = json.loads(derlem("runs", "list", "--json").stdout)
    lines = derlem("rating", "predict", run["name"], input="A GREAT film!\n\nAwful...").stdout.splitlines()
    assert [line.split("\t")[1] for line in lines[::2]] == ["positive", "negative"]
    assert "RMSE" in derlem("evaluate").stdout
