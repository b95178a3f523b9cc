"""Masking of items' ids, titles and categories."""

import pytest

from cleaning.output.parquet import read_parquet
from db.records import Item, Review


def test_items_hold_no_contact_details_and_stay_distinct(store_records, run_export, read_rows, read_files):
    titles = {
        "0532 111 22 33": "Usta gizli@example.com",
        "0532 111 22 34": "Usta: 0532 111 22 33, www.gizli.example",
        "https://shop.example/p?by=gizli@example.com": "Booking.com",
        "https://shop.example/p/1": "Tom &amp; Jerry",
    }
    store_records(
        [Item(id=item, title=title, categories=["Tamir", "gizli@example.com"]) for item, title in titles.items()]
    )
    store_records([Review(item=item, text=f"yorum {index}") for index, item in enumerate(titles)])
    dataset = run_export("v2.0", "min_item_reviews=0", formats=["csv", "jsonl", "dong"])
    for name, data in read_files(dataset.path).items():
        text = read_parquet(dataset.path / name).write_json().encode() if name.suffix == ".parquet" else data
        assert b"gizli" not in text, name
        assert b"111 22" not in text, name
    exported = read_rows(dataset).sort("text")
    assert exported["item"].n_unique() == 4
    assert exported["item"][3] == "https://shop.example/p/1"
    assert exported["item_title"].to_list() == [
        "Usta <email>",
        "Usta: <phone>, <url>",
        "Booking.com",
        "Tom &amp; Jerry",
    ]
    assert set(read_parquet(dataset.path / "items.parquet")["item"]) == set(exported["item"])


@pytest.mark.parametrize(
    "value",
    [
        '<a href="mailto:gizli@example.com">Yaz</a>',
        "[url=https://site.example/u/gizli]Ali[/url]",
        "<!-- 0532 111 22 33 gizli -->Ali",
    ],
)
def test_personal_data_inside_a_tag_is_not_exported(store_records, run_export, read_rows, value):
    review = Review(item=value, text="iyi", label=value, extra={"plain": value, "nested": [value, "a\n@gizli"]})
    store_records([Item(id=value, title=value, categories=[value]), review])
    dataset = run_export("v2.0", "keep=plain,nested")
    assert "gizli" not in read_rows(dataset).write_ndjson()


def test_a_tag_without_personal_data_stays_in_an_extra(store_records, run_export, read_rows):
    store_records([Review(item="1", text="iyi", extra={"plain": "<b>XL</b>", "nested": ["a\\n"]})])
    rows = read_rows(run_export("v2.0", "keep=plain,nested"))
    assert rows["plain", "nested"].row(0) == ("<b>XL</b>", r'["a\\n"]')
