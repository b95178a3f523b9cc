"""The content of an export."""

import datetime as dt
import json
from dataclasses import replace

import pytest

from cleaning.errors import CleaningError
from cleaning.output.parquet import read_parquet
from db import review_writer, sources
from db.records import Item, Review
from derlem_core.manifest import MANIFEST_FILENAME

NO_ITEM_MINIMUM = "min_item_reviews=0"


def count_rejects(dataset):
    return dict(read_parquet(dataset.path / "rejects.parquet")["step"].value_counts().iter_rows())


def test_a_row_has_every_column_and_no_personal_data(store_records, run_export, read_rows):
    review = Review(
        item="7",
        author="ayse",
        title="Yaz: <b>a@example.com</b>",
        text="Cok İYİ!!<br>0532 000 00 00 😂",
        rating=4.5,
        rating_max=5,
        date=dt.date(2020, 3, 4),
        helpful_yes=2,
        helpful_all=3,
        time=dt.time(14, 5, 9),
        label="Olumlu",
        reply="<p>Bizi ARAYIN: 0532 000 00 00</p>",
        verified=True,
        extra={"city": "Van"},
    )
    store_records(
        [Item(id="7", title="Kuyu", categories=["Dram"]), review, Review(item="7", author_name="Can", text="null")]
    )
    guest, row = read_rows(run_export("v2.2", NO_ITEM_MINIMUM)).sort("rating").drop("review_id", "split").to_dicts()
    assert (guest["user"], guest["text"]) == (None, "null")
    assert "ayse" not in row.pop("user")
    assert row == {
        "source": "s",
        "item": "7",
        "item_title": "Kuyu",
        "rating": 4.5,
        "rating_max": 5,
        "text": "çok iyi ! <phone>",
        "original_text": "Cok İYİ!!\n<phone> 😂",
        "title": "Yaz: <email>",
        "date": dt.date(2020, 3, 4),
        "helpful": [2, 3],
        "categories": ["Dram"],
        "time": dt.time(14, 5, 9),
        "label": "Olumlu",
        "reply": "Bizi ARAYIN: <phone>",
        "verified": True,
    }


def test_no_file_holds_what_was_masked(store_records, run_export, read_files, make_reviews):
    store_records(
        [
            *make_reviews(100),
            "<b>Yaz</b> gizli@example.com",
            "gizli@example.com " * 400,
            '<a href="//gizli.example">x</a>',
        ]
    )
    dataset = run_export(formats=["csv", "jsonl", "dong"])
    for name, data in read_files(dataset.path).items():
        text = read_parquet(dataset.path / name).write_json().encode() if name.suffix == ".parquet" else data
        assert b"gizli" not in text, name


def test_kept_extras_are_masked_columns_that_a_filter_can_use(store_records, run_export, read_rows):
    extras = {"id": 7, "App Version": "8.9.2", "contact": "gizli@example.com", "url": "https://a.example/gizli"}
    store_records([Review(item="1", text="bir", extra=extras | {"city": "Van"}), Review(item="1", text="iki")])
    dataset = run_export("v2.2", f"keep={','.join(extras)}", "filter=CAST(id AS INT) = 7", formats=["csv", "jsonl"])
    [row] = read_rows(dataset).to_dicts()
    assert [row[name] for name in extras] == ["7", "8.9.2", "<email>", "<url>"]
    assert "city" not in row
    assert "| `App Version` |" in (dataset.path / "README.md").read_text()
    with pytest.raises(CleaningError, match="keep names 'cty', which none of the reviews has: their extras are App"):
        run_export("v2.2", "keep=cty")


def test_a_few_labelled_reviews_of_one_item_are_all_exported(store_records, run_export, read_rows):
    store_records([Review(item="termos", text=label.lower(), label=label) for label in ("Olumlu", "Olumsuz")])
    assert set(read_rows(run_export())["label", "rating"].rows()) == {("Olumlu", None), ("Olumsuz", None)}


def test_each_version_drops_what_it_says(store_records, run_export, make_reviews):
    store_records(
        [
            *make_reviews(100),
            "😂",
            "a " * 300,
            "b " * 301,
            "Aynı! " * 4,
            "AYNI!!! " * 4,
            Review(item="rare", text="tek"),
        ]
    )
    assert count_rejects(run_export("v2.0")) == {"empty": 1, "duplicates": 1, "min_item_reviews": 1}
    assert count_rejects(run_export("v2.1")) == {"empty": 1, "duplicates": 1, "min_item_reviews": 1, "max_tokens": 1}


def test_gone_reviews_are_left_out(store_records, run_export, conn, make_reviews):
    store_records(make_reviews(200))
    review_writer.mark_gone(conn, sources.get_source(conn, "s"), [1, 2])
    assert run_export().reviews == 198


def test_joined_sources_have_distinct_ids_and_one_rating_scale(store_records, run_export, read_rows):
    shared = " ".join(["ortak"] * 8)
    store_records([Review(item="1", author="7", text=text, rating=4, rating_max=5) for text in ("bir", shared)], "a")
    store_records([Review(item="1", author="7", text=text, rating=7, rating_max=10) for text in ("iki", shared)], "b")
    joined = read_rows(run_export("v2.0", NO_ITEM_MINIMUM, sources=["b", "a"])).sort("text")
    assert joined.select("text", "item", "rating").rows() == [("bir", "a:1", 8), ("iki", "b:1", 7), (shared, "a:1", 8)]
    assert joined["user"].n_unique() == 2
    store_records(["one"], "c", "en")
    with pytest.raises(CleaningError, match="one language"):
        run_export(sources=["a", "c"])


def test_an_empty_export_names_the_step_and_the_setting(store_records, run_export, home):
    store_records([Review(item="m", author="a", text="tek")])
    with pytest.raises(CleaningError, match=r"step min_item_reviews .* min_item_reviews = 10"):
        run_export("v2.2", "min_item_reviews=10")
    assert not list((home / "exports").iterdir())


def test_links_only_is_refused_for_reviews_without_a_url(store_records, run_export, make_reviews, home):
    store_records(
        [replace(review, url="https://site.example/1") for review in make_reviews(100)] + make_reviews(3, start=100)
    )
    with pytest.raises(CleaningError, match="3 of 103 reviews have none"):
        run_export(links_only=True)
    assert not list((home / "exports").iterdir())


def test_the_manifest_is_subscriptable_like_its_json(store_records, run_export, make_reviews):
    store_records(make_reviews(100))
    dataset = run_export()
    stored = json.loads((dataset.path / MANIFEST_FILENAME).read_text())
    assert {key: dataset.manifest[key] for key in stored} == stored
    assert "rebuilt_from" not in stored
    with pytest.raises(KeyError):
        dataset.manifest["rebuilt_from"]
