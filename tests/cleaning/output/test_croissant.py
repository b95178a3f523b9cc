"""The Croissant metadata."""

import datetime as dt

import pytest

from db import snapshot
from db.records import Item, Review


@pytest.mark.parametrize("shard_size", [20, 8192])
def test_mlcroissant_loads_every_record_and_checks_the_files(
    store_records, run_export, read_rows, make_reviews, monkeypatch, shard_size
):
    import mlcroissant

    monkeypatch.setattr(snapshot, "BATCH_ROWS", shard_size)
    fields = {"time": dt.time(14, 5), "label": "Olumlu", "reply": "sağ ol", "verified": True, "extra": {"a b": 1}}
    guest_review = Review(item="m1", text="misafir", **fields)
    store_records([Item(id="m1", title="Kuyu", categories=["Dram"]), *make_reviews(200), guest_review])
    dataset = run_export("v2.2", "authors=A. Yazar", "license=CC BY 4.0", "doi=10.1234/abc", "year=2026", "keep=a b")

    def load_split(split):
        records = mlcroissant.Dataset(dataset.path / "croissant.json").records(split)
        return sorted((record[f"{split}/text"].decode(), split) for record in records)

    assert sorted(row for split in dataset.splits for row in load_split(split)) == sorted(
        read_rows(dataset)["text", "split"].rows()
    )
    if shard_size == 20:  # several files to a split, whose checksums mlcroissant doesn't verify
        return
    (dataset.path / "data/test-00000.parquet").write_bytes((dataset.path / "data/train-00000.parquet").read_bytes())
    with pytest.raises(mlcroissant.GenerationError) as failure:
        load_split("test")
    assert "hash" in str(failure.value.__cause__).lower()


def test_the_required_properties_are_present_without_any_card_key(stored_reviews, run_export):
    import mlcroissant

    metadata = mlcroissant.Dataset(run_export().path / "croissant.json").metadata
    assert all([metadata.license, metadata.url, metadata.creators, metadata.date_published])
