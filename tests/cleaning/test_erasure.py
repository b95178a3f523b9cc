"""Erasing reviews from exports."""

import pkgutil

import pytest

from cleaning.erasure import erase_from_export
from cleaning.errors import CleaningError
from cleaning.output import directory
from db import catalog
from derlem.api.erasure import erase_author
from derlem.settings import Settings
from derlem_core.manifest import read_manifest


@pytest.mark.parametrize("out", [None, "paper"])
@pytest.mark.parametrize("erased_during", ["cleaning.output.writer.write_tables", "db.catalog.record_dataset"])
def test_an_export_that_overlaps_an_erasure_keeps_the_earlier_one(
    stored_reviews, run_export, read_rows, conn, home, tmp_path, monkeypatch, out, erased_during
):
    out = out and tmp_path / out
    earlier = run_export(out=out)
    original = pkgutil.resolve_name(erased_during)

    def erase_first(*arguments, **options):
        monkeypatch.setattr(erased_during, original)
        erase_author(conn, Settings(), "s", "a0")
        original(*arguments, **options)

    monkeypatch.setattr(erased_during, erase_first)
    with pytest.raises(CleaningError, match="erased while the export ran"):
        run_export(out=out)
    assert directory.verify_export(earlier.path) == []
    assert read_rows(earlier).height == 95
    assert [dataset.path for dataset in catalog.list_datasets(conn, home)] == [earlier.path]


def test_an_erasure_updates_the_manifest_and_keeps_untracked_files(stored_reviews, run_export, read_rows):
    dataset = run_export(formats=["jsonl"])
    (dataset.path / "notes.txt").write_text("notes")
    review_ids = read_rows(dataset)["review_id"]
    assert erase_from_export(dataset.path, set(review_ids[:2])) == 2
    assert erase_from_export(dataset.path, set(review_ids[:3])) == 1
    manifest = read_manifest(dataset.path)
    assert manifest.name == dataset.name
    assert manifest.review_count == 97
    assert [erasure.reviews for erasure in manifest.erasures] == [2, 1]
    assert directory.list_untracked_files(dataset.path, manifest) == ["notes.txt"]
    assert directory.verify_export(dataset.path) == []
