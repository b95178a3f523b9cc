"""The assignment of reviews to splits."""

from dataclasses import replace

import polars as pl
import pytest

from cleaning.errors import CleaningError

NO_ITEM_MINIMUM = "min_item_reviews=0"


def test_splits_are_70_10_20_and_stable_as_the_corpus_grows(store_records, run_export, read_rows, make_reviews):
    store_records(make_reviews(3000))
    first = run_export("v2.0")
    assert [round(count / 3000, 1) for count in first.splits.values()] == [0.7, 0.1, 0.2]
    store_records([replace(review, text=f"yeni {review.text}") for review in make_reviews(3300)])
    assert set(read_rows(first).select("review_id", "split").rows()) < set(
        read_rows(run_export()).select("review_id", "split").rows()
    )


def test_a_sources_own_split_is_preserved(store_records, run_export, read_rows, make_reviews):
    reviews = [
        replace(review, item=review.id, split="test" if index % 2 else "train")
        for index, review in enumerate(make_reviews(400))
    ]
    reviews[0].text = reviews[1].text = reviews[3].text
    store_records(reviews)
    dataset = run_export()
    assert dataset.splits["test"] == 200
    assert 10 < dataset.splits["validation"] < 40
    assert read_rows(dataset).filter(pl.col("text") == reviews[3].text)["split"].to_list() == ["test", "test"]


@pytest.mark.parametrize("by", ["user", "item"])
def test_a_split_by_user_or_item_keeps_each_in_one(store_records, run_export, read_rows, make_reviews, by):
    store_records(make_reviews(300))
    rows = read_rows(run_export("v2.0", f"split={by}"))
    assert rows["split"].n_unique() > 1
    assert rows.select(by, "split").n_unique() == rows[by].n_unique()


def test_a_split_by_user_keeps_each_name_in_one(store_records, run_export, read_rows, make_reviews):
    names = [f"{first} {index}" for index in range(10) for first in ("Işıl", "IŞIL ")]
    store_records(
        replace(review, author=None, author_name=names[index % 20], title=str(index % 20 // 2))
        for index, review in enumerate(make_reviews(200))
    )
    exported = read_rows(run_export("v2.0", "split=user"))
    assert exported["split"].n_unique() > 1
    assert exported.select("title", "split").n_unique() == 10


def test_a_split_by_user_is_refused_without_authors(store_records, run_export):
    store_records(["bir", "iki"])
    with pytest.raises(CleaningError, match="no review has an author"):
        run_export("v2.0", NO_ITEM_MINIMUM, "split=user")
