"""Resolving a version name to an export."""

import json

import pytest

from cleaning.output import directory
from derlem.api import dataset_lookup
from derlem.settings import Settings
from derlem_core.errors import DerlemError
from derlem_core.manifest import MANIFEST_FILENAME


def test_a_version_resolves_to_its_unmodified_recipe_if_that_has_an_export(stored_reviews, run_export, tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "v2.0"\nmin_tokens = 2\n')
    for name, recipe_file in (("v2.2", "v2.2"), ("mine", tmp_path / "mine.toml")):
        variant = run_export(recipe_file, "test_share=0.3")
        assert find_export(name) == variant.path
        unmodified = run_export(recipe_file, "license=MIT", "test_share=0.2")
        (variant.path / MANIFEST_FILENAME).touch()
        assert find_export(name) == unmodified.path
        assert find_export(variant.name) == variant.path


def find_export(reference, source=None):
    return dataset_lookup.find_export(Settings().exports, reference, source)


def build_manifest(recipe):
    fields = {"format": 1, "name": "x", "language": "tr", "rating_max": 5, "synthetic": False}
    return fields | {"recipe": recipe, "sources": [{"name": "s"}]}


def write_manifest(export_directory, content):
    export_directory.mkdir(parents=True)
    (export_directory / MANIFEST_FILENAME).write_text(content)


def test_a_released_manifest_is_recognized_as_unmodified_by_its_hash(home):
    for name, recipe_hash in (("v2.2-plain", "51c618707ef2aaaa"), ("v2.2-variant", "0123456789abcdef")):
        manifest = build_manifest({"name": "v2.2", "hash": recipe_hash})
        write_manifest(home / "exports" / name, json.dumps(manifest))
    assert find_export("v2.2").name == "v2.2-plain"


def test_invalid_manifests_do_not_prevent_the_lookup(home, tmp_path, monkeypatch):
    write_manifest(home / "exports/v2.2-abc", json.dumps(build_manifest({"name": "v2.2"})))
    invalid_manifests = [
        "{}",
        "[]",
        "null",
        "",
        "[" * 100_000,
        '{"recipe": {"name": "v2.2"}, "sources": [{"name": 1}]}',
    ]
    for index, content in enumerate(invalid_manifests):
        write_manifest(home / "exports" / str(index), content)
    (home / "exports/directory" / MANIFEST_FILENAME).mkdir(parents=True)
    write_manifest(tmp_path / "cwd/v2.2", "{}")
    monkeypatch.chdir(tmp_path / "cwd")
    assert find_export("v2.2").name == find_export("v2.2", "s").name == "v2.2-abc"
    with pytest.raises(DerlemError, match=r"the newest are v2\.2-abc$"):
        find_export("v3.0")
    [problem] = directory.verify_export(find_export("0"))
    assert "manifest.json is damaged" in problem
