"""A recipe's `custom_steps`."""

from dataclasses import replace

import pytest

from cleaning import recipe
from cleaning.diff import compare_exports
from cleaning.errors import CleaningError
from cleaning.export import Exporter
from cleaning.output.parquet import read_parquet
from cleaning.rebuild import rebuild_export
from cleaning.text import clean

STEPS = """
from pathlib import Path

Path(__file__).with_name("executed").touch()

def edit(texts):
    return [None if text.endswith("7") else text.replace("film", "sinema  filmi") for text in texts]
"""


@pytest.fixture
def write_recipe(tmp_path):
    def write(source=STEPS, function="edit"):
        (tmp_path / "steps.py").write_text(source)
        (tmp_path / "mine.toml").write_text(f'extends = "v2.2"\ncustom_steps = ["steps.py:{function}"]')
        return tmp_path / "mine.toml"

    return write


def test_a_function_changes_and_drops_texts_and_is_counted_like_any_step(
    stored_reviews, run_export, read_rows, write_recipe
):
    plain = run_export()
    dataset = run_export(write_recipe())
    kept_texts = [text for text in read_rows(plain)["text"] if not text.endswith("7")]
    assert read_rows(dataset)["text"].to_list() == [text.replace("film", "sinema filmi") for text in kept_texts]
    [count] = [count for count in dataset.manifest.counts if count.step == "steps.py:edit"]
    assert (count.dropped_count, count.changed) == (10, sum("film" in text for text in kept_texts))
    assert set(read_parquet(dataset.path / "rejects.parquet")["step"]) == {"steps.py:edit"}
    assert set(compare_exports(plain.path, dataset.path)["cause"]) == {"steps.py:edit"}


def test_a_function_never_sees_an_excluded_review_and_later_filters_see_its_output(
    stored_reviews, run_export, read_rows, write_recipe, tmp_path
):
    excluded = read_rows(run_export()).row(0, named=True)
    (tmp_path / "ids.txt").write_text(excluded["review_id"])
    source = f"def edit(texts):\n    assert {excluded['text']!r} not in texts\n    return [' ', *texts[1:]]"
    dataset = run_export(write_recipe(source), f"exclude={tmp_path}/ids.txt", "min_item_reviews=0")
    assert dataset.dropped == {"exclude": 1, "empty": 1}


def test_the_hash_covers_the_bytes_of_the_file_but_not_its_directory(write_recipe, tmp_path):
    resolved = recipe.load(write_recipe()).resolve("tr")
    assert str(tmp_path) not in str(resolved)
    assert recipe.load(write_recipe(STEPS + "# a comment")).resolve("tr")["hash"] != resolved["hash"]


def test_dask_workers_run_the_code_without_its_file(stored_reviews, run_export, read_files, write_recipe, tmp_path):
    import distributed

    source = "def edit(texts):\n    return [text.upper() for text in texts]"
    local = run_export(write_recipe(source))
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        remote = run_export(
            write_recipe(source),
            cluster=cluster.scheduler_address,
            out=tmp_path / "remote",
            progress=lambda *counts: (tmp_path / "steps.py").unlink(),
        )
    assert read_files(remote.path) == read_files(local.path)


def test_neither_loading_nor_a_manifest_nor_a_rebuild_runs_code(
    store_records, make_reviews, run_export, write_recipe, conn, home, tmp_path, monkeypatch
):
    store_records([replace(review, url="https://site.example") for review in make_reviews(100)])
    links = run_export(write_recipe(), links_only=True)
    (tmp_path / "executed").unlink()
    monkeypatch.chdir(tmp_path)
    recipe.load(write_recipe(STEPS + "# not cached")).resolve("tr")
    assert clean(["film 7"], links.manifest.recipe, "tr") == ["film 7"]
    rebuilt = rebuild_export(Exporter(conn, home / "exports"), links.path).export
    assert (rebuilt.reviews, rebuilt.manifest.rebuilt_from.skipped_steps) == (90, ["steps.py:edit"])
    assert not (tmp_path / "executed").exists()


def test_an_override_can_remove_custom_steps_but_not_name_any(write_recipe, tmp_path):
    assert recipe.load(write_recipe(), ["custom_steps="]).custom_functions == []
    with pytest.raises(CleaningError, match="only from a recipe file"):
        recipe.load("v2.2", [f"custom_steps={tmp_path}/steps.py:edit"])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def edit(texts):\n    return texts[1:]", "one value for each of 100 texts, not 99"),
        ("def edit(texts):\n    pass", "a list, not NoneType"),
        ("def edit(texts):\n    return [len(text) for text in texts]", "strings or None, not int"),
        ("def edit(texts):\n    return ['\\ud800' for text in texts]", "lone surrogates"),
        ("def edit(texts):\n    return 1 / 0", "steps.py:edit failed at line 2: ZeroDivisionError"),
        ("import absent_module", "failed at line 1: ModuleNotFoundError"),
        ("def other(texts): ...", "defines no function 'edit'"),
        ("def edit(texts:", "steps.py, line 1"),
    ],
)
def test_a_faulty_function_fails_the_export_with_its_cause(store_records, run_export, write_recipe, source, cause):
    store_records([f"yazı {index}" for index in range(100)])
    with pytest.raises(CleaningError, match=cause):
        run_export(write_recipe(source))
