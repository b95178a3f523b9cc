"""What release 0.1.0 stored opens whole with today's code. make_fixture.py wrote the archive; never rewrite it."""

import json
import subprocess
import sys
import tarfile
import time
import tomllib
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch
from typer.testing import CliRunner

from db.connection import open_database
from derlem.cli import app
from training.engine.trainer import compute_mean_loss
from training.exports import open_export
from training.generation.generator import Generator
from training.runs import open_run

ARCHIVE = Path(__file__).with_name("0.1.0.tar.xz")
SOURCES = ["imported", "crawled"]
GENERATOR_RUNS = ["demo", "thesis-8", "cvae"]


@pytest.fixture(scope="module")
def release_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(directory, filter="tar")
    with open_database(directory / "home"):  # migrates it, and keeps its server up between commands
        yield directory


@pytest.fixture(scope="module")
def expected(release_directory):
    return json.loads((release_directory / "expected.json").read_bytes())


@pytest.fixture(autouse=True)
def release_home(home, release_directory, monkeypatch):
    monkeypatch.setenv("DERLEM_HOME", str(release_directory / "home"))
    return release_directory / "home"


@pytest.fixture
def export_directory(release_home, expected):
    return release_home / "exports" / expected["export"]


@pytest.fixture(params=["home", "backup"])
def store(request, release_directory, home, monkeypatch):
    """The release's own home, or a new one that is restored from the release's backup."""
    if request.param == "backup":
        monkeypatch.setenv("DERLEM_HOME", str(home))
        monkeypatch.setenv("DERLEM_DATABASE_URL", request.getfixturevalue("database").conninfo)
        run_command("db", "restore", release_directory / "backup.zip")


def run_command(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def read_json_lines(*arguments, stdin=None):
    return [json.loads(line) for line in run_command(*arguments, stdin=stdin).splitlines()]


def assert_contains(actual, expected):
    """Equality, except that a mapping may have gained keys and a float may differ by rounding."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == (pytest.approx(expected, abs=1e-3) if isinstance(expected, float) else expected)


def read_pseudonyms_and_splits(export_directory):
    return {
        row["review_id"]: (row["user"], file.name.partition("-")[0])
        for file in export_directory.glob("data/*.parquet")
        for row in pq.read_table(file, columns=["review_id", "user"]).to_pylist()
    }


def test_reviews_history_and_schedules_are_unchanged(store, expected):
    for source in SOURCES:
        assert_contains(read_json_lines("reviews", "--source", source), expected["reviews"][source])
        assert_contains(read_json_lines("reviews", "--source", source, "--history"), expected["history"][source])
    assert_contains(json.loads(run_command("schedule", "list", "--json")), expected["schedules"])


def test_the_export_verifies_and_a_new_one_has_its_pseudonyms_and_splits(store, export_directory, tmp_path):
    assert json.loads(run_command("exports", "verify", export_directory.name, "--json"))[0]["ok"]
    run_command("export", "v2.2", "--source", "imported", "--out", tmp_path / "new-export")
    stored_rows = read_pseudonyms_and_splits(export_directory)
    assert {split for _, split in stored_rows.values()} == {"train", "validation", "test"}
    assert read_pseudonyms_and_splits(tmp_path / "new-export") == stored_rows


def test_importing_the_same_file_adds_no_version_and_no_erased_review(store, release_directory, expected):
    reviews_file = release_directory / "reviews.jsonl"
    assert '"uye0001"' in reviews_file.read_text()
    run_command("import", reviews_file, "--source", "imported")
    assert_contains(read_json_lines("reviews", "--source", "imported", "--history"), expected["history"]["imported"])


def test_a_worker_runs_the_queued_job(release_home):
    def get_status():
        [job] = json.loads(run_command("jobs", "list", "--json"))
        return job["status"]

    assert get_status() == "queued"
    with subprocess.Popen([sys.executable, "-P", "-m", "derlem", "worker"]) as worker:
        try:
            deadline = time.monotonic() + 300
            while get_status() in ("queued", "running") and worker.poll() is None and time.monotonic() < deadline:
                time.sleep(0.2)
        finally:
            worker.terminate()
    assert get_status() == "succeeded"
    assert len(list(release_home.glob("exports/v2.1-*/manifest.json"))) == 1


def test_the_rating_run_predicts_the_same(expected):
    predictions = read_json_lines("rating", "predict", "rating", "--json", stdin="\n".join(expected["rating_texts"]))
    assert_contains(predictions, expected["ratings"])


def test_the_recommender_run_recommends_the_same(store, expected):
    recommendations = read_json_lines("recommend", "for", "recommender", "--like", "film0", "--json")
    assert_contains(recommendations, expected["recommendations"])


@pytest.mark.parametrize("name", GENERATOR_RUNS)
def test_a_generator_run_keeps_its_config_scores_and_loss(name, release_home, export_directory, expected):
    run = open_run(release_home / "runs" / name)
    generator = Generator.load(run)
    assert_contains(generator.config.model_dump(), tomllib.loads((run.path / "config.toml").read_text()))

    scores = json.loads(run_command("evaluate", name, "--json"))
    assert_contains(scores, expected["scores"][name] | {"path": str(run.path)})

    validation = open_export(export_directory).read_split("validation")
    targets = list(map(generator.family.get_target, validation))
    examples = generator.family.build_examples(targets, generator.attributes.encode(validation))
    torch.manual_seed(0)
    loss = compute_mean_loss(generator.model, examples, generator.config, generator.device)
    stored_loss = min(epoch["validation_loss"] for epoch in run.read_json_lines("epochs.jsonl"))
    assert loss == pytest.approx(stored_loss, rel=0.02 if name == "cvae" else 1e-3)  # the CVAE samples its latent


@pytest.mark.parametrize("name", GENERATOR_RUNS)
def test_a_generator_run_generates(name):
    [review] = read_json_lines("generate", name, "--rating", 5, "--item", "film0", "--json")
    assert review["generated"].strip()


def test_the_unfinished_run_resumes_from_its_checkpoint(release_home, export_directory):
    run = open_run(release_home / "runs/unfinished")
    [first_epoch] = run.read_json_lines("epochs.jsonl")
    config_file = release_home.parent / f"{run.info.config}.toml"  # a config is named after its file
    config_file.write_bytes((run.path / "config.toml").read_bytes())

    run_command("train", export_directory, "--config", config_file, "--out", run.path)

    resumed_first_epoch, second_epoch = run.read_json_lines("epochs.jsonl")
    assert_contains(resumed_first_epoch, first_epoch)
    assert second_epoch["validation_loss"] < first_epoch["validation_loss"]
    assert run.finished
