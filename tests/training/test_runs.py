import json

import pytest

from training.exports import open_export
from training.rating.config import load_config
from training.runs import claim_run, create_run_directory, is_run_unlocked, lock_run


def test_run_json_stores_only_the_manifest_keys_that_a_run_needs(make_export, tmp_path):
    export = open_export(make_export(sizes=(1, 1, 1), files={"README.md": "0"}, unknown_key=1))
    with claim_run(tmp_path / "run", "rating", export, load_config()) as run:
        stored = run.read_json("run.json")["export"]
    manifest = json.loads((export.path / "manifest.json").read_text())
    keys = ("format", "name", "language", "rating_max", "synthetic", "sources", "recipe")
    assert stored == {key: manifest[key] for key in keys}


def test_the_lock_is_exclusive_and_doesnt_mask_errors_from_its_block(tmp_path):
    with lock_run(tmp_path):
        assert not is_run_unlocked(tmp_path)
    with pytest.raises(BlockingIOError), lock_run(tmp_path):
        raise BlockingIOError
    assert is_run_unlocked(tmp_path)


def test_reserved_paths_are_distinct_and_inside_the_runs_directory(tmp_path):
    paths = [create_run_directory(tmp_path, "v2.2", "../a b") for _ in range(2)]
    assert paths == [tmp_path / "v2.2-..-a-b-1", tmp_path / "v2.2-..-a-b-2"]
