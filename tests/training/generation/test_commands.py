import csv
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from db import catalog
from derlem.cli import app
from training import runs
from training.errors import TrainingError
from training.generation.config import read_run_config

SMALL_MODEL_OPTIONS = ["--config", "demo", "--set", "epochs=2", "--set", "hidden_size=16", "--set", "max_tokens=20"]
TRAINING_HOST_SCRIPT = """
import sys
class BlockingFinder:
    def __init__(self, finder):
        self.finder = finder
    def __getattr__(self, name):
        return getattr(self.finder, name)
    def find_spec(self, name, *rest):
        return None if name in ("polars", "psycopg", "scrapy", "sqlalchemy") else self.finder.find_spec(name, *rest)
sys.meta_path[:] = map(BlockingFinder, sys.meta_path)
def forbid_network(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), arguments
sys.addaudithook(forbid_network)
from derlem.cli import main
main()
"""


@pytest.fixture
def shared_cache(small_export, get_cache_directory, home):
    """Makes the commands reuse the judge of `small_export`."""
    cache_directory = get_cache_directory(small_export)
    cache_directory.mkdir(exist_ok=True)
    (home / "cache").mkdir(parents=True, exist_ok=True)
    (home / "cache" / "judges").symlink_to(cache_directory)


def invoke_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.slow
def test_training_needs_no_store_or_network_and_leaves_no_cache(small_export, home, tmp_path):
    user_home = tmp_path / "user-home"
    user_home.mkdir()
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("HF_", "XDG_"))}
    environment |= {"HOME": str(user_home), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", TRAINING_HOST_SCRIPT, "train", small_export, *SMALL_MODEL_OPTIONS, "--json"]
    completed = subprocess.run(command, capture_output=True, text=True, env=environment, cwd=user_home)
    assert completed.returncode == 0, completed.stderr
    result = json.loads(completed.stdout)
    assert (result["path"], result["synthetic"]) == (str(home / "runs" / "v2.2-abc123-demo-1"), True)
    assert [line[:7] for line in completed.stderr.splitlines() if "loss" in line] == ["Epoch 1", "Epoch 2"]
    assert list(user_home.iterdir()) == []


def test_runs_are_listed_scored_and_used_by_name(small_export, shared_cache, home):
    shutil.copytree(small_export, home / "exports" / "v2.2-abc123")
    for _ in range(2):
        assert "synthetic" in invoke_command("train", "v2.2", *SMALL_MODEL_OPTIONS).stdout
    run_records = json.loads(invoke_command("runs", "list", "--json").stdout)
    assert [(row["name"][-6:], row["synthetic"]) for row in run_records] == [("demo-1", True), ("demo-2", True)]
    assert invoke_command("runs", "list").stdout.count("synthetic") == 2

    assert "synthetic" in invoke_command("evaluate").stdout
    newest = json.loads(invoke_command("evaluate", "--json").stdout)
    assert (newest["run"], newest["bleu1"]) == (run_records[1]["name"], run_records[1]["bleu1"])

    completed = invoke_command(
        "generate", run_records[0]["name"], "--rating", 4.5, "--user", "x", "--count", 3, "--json"
    )
    rows = [json.loads(line) for line in completed.stdout.splitlines()]
    assert len({row["generated"] for row in rows if row["machine_generated"]}) == 3
    assert "unknown user" in completed.stderr


def test_a_run_outside_the_home_is_recorded_in_the_catalog(
    small_export, shared_cache, database, conn, home, tmp_path, monkeypatch
):
    monkeypatch.setenv("DERLEM_DATABASE_URL", database.conninfo)
    invoke_command("train", small_export, *SMALL_MODEL_OPTIONS, "--out", tmp_path / "mine")
    assert catalog.list_runs(conn, home) == [catalog.Run(tmp_path / "mine", "v2.2-abc123")]


def test_caching_a_judge_evicts_no_other_cached_file(small_export, home):
    other_paths = [home / "cache" / name for name in ("topics.sqlite", "topics.sqlite-wal", "a", "b")]
    (home / "cache").mkdir(parents=True)
    for path in other_paths:
        path.touch()

    invoke_command("train", small_export, *SMALL_MODEL_OPTIONS)

    assert all(path.exists() for path in other_paths)
    assert len(list((home / "cache" / "judges").iterdir())) == 1


def test_a_failed_run_leaves_no_directory(make_export, home):
    with pytest.raises(TrainingError, match="no test reviews"):
        invoke_command("train", make_export(sizes=(5, 5, 0)))
    assert list((home / "runs").iterdir()) == []


@pytest.mark.slow
def test_the_same_command_resumes_a_killed_run(small_export, shared_cache, home):
    arguments = ["train", small_export, *SMALL_MODEL_OPTIONS, "--set=epochs=12", "--set=patience=0"]
    command = [sys.executable, "-P", "-m", "derlem", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Epoch 1"))
        process.kill()
    resumed = invoke_command(*arguments)
    assert resumed.exit_code == 0
    assert "Resuming in epoch" in resumed.stderr
    [run] = runs.list_runs(home / "runs")
    assert [epoch["number"] for epoch in run.read_json_lines("epochs.jsonl")] == list(range(1, 13))


@pytest.mark.slow
def test_torchrun_shares_one_run_between_two_processes(small_export, shared_cache, home):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = ["--master-addr=127.0.0.1", f"--master-port={listener.getsockname()[1]}"]
    launcher = [sys.executable, "-P", "-m", "torch.distributed.run", "--nproc-per-node=2", *address, "--no-python"]
    command = [
        *launcher,
        Path(sys.executable).with_name("derlem"),
        "train",
        small_export,
        *SMALL_MODEL_OPTIONS,
        "--json",
    ]
    completed = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert completed.returncode == 0, completed.stderr
    assert completed.stderr.count("2 processes") == 1
    [run] = runs.list_runs(home / "runs")
    assert json.loads(completed.stdout)["bleu1"] == run.metrics["bleu1"]
    first_epoch, second_epoch = run.read_json_lines("epochs.jsonl")
    assert second_epoch["validation_loss"] < first_epoch["validation_loss"]


@pytest.mark.slow
def test_experiments_compare_every_config_on_the_same_reviews_and_resume(make_export, home):
    exports = [
        make_export(sizes=(100, 10, size), name=f"{version}-a", recipe={"name": version})
        for version, size in (("v2.0", 14), ("v2.1", 12), ("v2.2", 12))
    ]
    options = [
        f"--set={override}"
        for override in ("epochs=1", "hidden_size=8", "word_size=8", "max_tokens=12", "min_word_frequency=2")
    ]
    results = json.loads(invoke_command("experiments", *exports, *options, "--json").stdout)
    assert [result["version"] for result in results] == ["v2.0"] * 4 + ["v2.1", "v2.2"] * 2 + ["v2.2"]
    assert {result["test_reviews"] for result in results} == {12}

    shutil.rmtree(home / "runs" / results[3]["run"])
    rerun = invoke_command("experiments", *exports, *options)
    assert rerun.stderr.count("already done") == 8
    assert rerun.stdout == (home / "runs" / "experiments.md").read_text()
    assert "12 synthetic test reviews" in rerun.stdout
    compared = json.loads(invoke_command("evaluate", results[0]["run"], results[-1]["run"], "--json").stdout)
    assert [row["bleu1"] for row in compared] == [results[0]["bleu1"], results[-1]["bleu1"]]


def test_experiments_with_several_seeds_print_means_and_standard_deviations(make_export, home, monkeypatch):
    monkeypatch.setattr("training.generation.evaluation.experiments.CONFIG_NAMES", ("default",))
    arguments = ["experiments", make_export(sizes=(100, 10, 12)), "--seeds=2", "--set=epochs=1", "--set=hidden_size=8"]
    results = json.loads(invoke_command(*arguments, "--set=max_tokens=12", "--json").stdout)
    assert [result["seed"] for result in results] == [0, 1]
    [row] = csv.DictReader(invoke_command(*arguments, "--set=max_tokens=12", "--format=csv").stdout.splitlines())
    scores = [result["chrf"] for result in results]
    assert (row["chrF"], row["chrF +/-"]) == (f"{statistics.mean(scores):.2f}", f"{statistics.stdev(scores):.2f}")
    assert row["chrF +/-"] != "0.00"


def test_max_bleu_scores_a_runs_weights_without_training_and_the_judge_is_cached(phrase_run, home, monkeypatch):
    completed = invoke_command("evaluate", phrase_run.path, "--config", "max-bleu", "--set", "max_tokens=40", "--json")
    run = runs.open_run(Path(json.loads(completed.stdout)["path"]))
    config = read_run_config(run)
    assert "Epoch" not in completed.stderr
    assert (run.name, run.info.started_from) == ("v2.2-abc123-max-bleu-1", phrase_run.path)
    assert (config.candidates, config.temperature, config.max_tokens, config.hidden_size) == (12, 0.5, 40, 32)
    assert (run.path / runs.WEIGHTS).read_bytes() == (phrase_run.path / runs.WEIGHTS).read_bytes()
    assert run.metrics["bits_per_byte"] == phrase_run.metrics["bits_per_byte"]

    monkeypatch.delattr("training.rating.models.stacked.fit_model")
    assert json.loads(invoke_command("evaluate", phrase_run.path, "--set", "decoding=greedy", "--json").stdout)[
        "control"
    ]
    for options, message in ((["--set", "epochs=3"], "without training"), (["--config", "cvae"], "another model")):
        with pytest.raises(TrainingError, match=message):
            invoke_command("evaluate", phrase_run.path, *options)
    assert len(list((home / "runs").iterdir())) == 2
    limited = json.loads(invoke_command("evaluate", phrase_run.path, "--set", "minutes=0.00001", "--json").stdout)
    assert (limited["test_reviews"], limited["unscored_test_reviews"]) == (32, 48)
