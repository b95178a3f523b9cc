"""The dataset card, whose header configures `datasets.load_dataset`."""

import datetime as dt
from importlib.metadata import version

import pytest
import yaml

from cleaning.erasure import erase_from_export
from db import snapshot
from db.records import Item, Review


@pytest.fixture
def load_dataset(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)  # or it reports each load to the Hub
    return lambda dataset, **options: datasets.load_dataset(str(dataset.path), cache_dir=tmp_path / "cache", **options)


def test_datasets_loads_and_streams_the_directory_unmodified(
    store_records, run_export, read_rows, make_reviews, load_dataset, monkeypatch
):
    monkeypatch.setattr(snapshot, "BATCH_ROWS", 20)  # several files to a split, and only the last has votes
    last_review = Review(item="m1", text="son", helpful_yes=1, time=dt.time(14, 5), label="Olumlu", verified=False)
    store_records([Item(id="m1", categories=["Dram"]), *make_reviews(200), last_review])
    dataset = run_export(formats=["csv", "jsonl", "dong"])
    for streaming in (False, True):
        loaded = load_dataset(dataset, streaming=streaming)
        assert [row | {"split": split} for split in loaded for row in loaded[split]] == read_rows(dataset).to_dicts()


def test_datasets_never_returns_cached_rows_of_a_replaced_export(
    store_records, run_export, make_reviews, load_dataset, tmp_path
):
    def load_review_ids():
        return {review_id for split in load_dataset(dataset).values() for review_id in split["review_id"]}

    for size in (200, 210):
        store_records(make_reviews(size))
        dataset = run_export(out=tmp_path / "out", force=True)
        assert len(load_review_ids()) == size
    erased_id, *remaining_ids = load_review_ids()
    erase_from_export(dataset.path, {erased_id})
    assert load_review_ids() == set(remaining_ids)


def test_the_card_has_authors_license_and_doi(store_records, run_export, make_reviews):
    store_records(make_reviews(200), synthetic=True)
    dataset = run_export("v2.2", "authors=A. Yazar,B. Yazar", "license=CC BY 4.0", "doi=10.1234/abc", "title=Film: #1")
    _, header, body = (dataset.path / "README.md").read_text().split("---\n", 2)
    metadata = yaml.safe_load(header)
    assert (metadata["pretty_name"], metadata["license"], metadata["language"]) == ("Film: #1", "cc-by-4.0", ["tr"])
    assert all(part in body for part in ("author = {A. Yazar and B. Yazar}", "doi = {10.1234/abc}", "Synthetic"))


@pytest.mark.parametrize(
    ("site", "item_url"),
    [("https://me:hunter2@shop.example/all?token=hunter2", None), ("/hunter2/shop.toml", "https://shop.example/1")],
)
def test_the_card_has_provenance_without_secrets(store_records, run_export, read_files, conn, site, item_url):
    store_records([Item(id="m0", url=item_url), "bir"], site=site, plan={"target": site})
    first = run_export()
    conn.execute("UPDATE revision SET created_at = '2020-05-06 12:00Z', cause = 'crawl'")
    assert run_export().name == first.name
    store_records(["iki"])
    conn.execute("UPDATE revision SET created_at = '2021-07-08 12:00Z', cause = 'crawl' WHERE number = 2")
    dataset = run_export()
    card = (dataset.path / "README.md").read_text()
    assert "| https://shop.example | 2020-05-06 to 2021-07-08 |" in card
    assert f"run by derlem {version('derlem')}" in card
    assert not any(b"hunter2" in data for data in read_files(dataset.path).values())
