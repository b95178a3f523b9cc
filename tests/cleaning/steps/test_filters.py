"""The steps that evaluate each review independently."""

import pytest

NO_ITEM_MINIMUM = "min_item_reviews=0"


@pytest.mark.parametrize(
    ("override", "dropped"),
    [
        ("min_tokens=3", ["Güzel film"]),
        ("add=language", ["This was one of the most boring films that I have ever had to watch in my life"]),
        (
            "add=junk",
            ["asdfgh sdfghjk", "asdasdasdasdasd qwe jkl sdas", "Bedava bahis için www.kumar.example", "süper " * 20],
        ),
    ],
)
def test_each_filter_drops_only_its_targets(store_records, run_export, read_rows, override, dropped):
    kept = [
        "The Dark Knight Rises",
        "Çok iyi film :)",
        "Ürün güzel, tavsiye ederim asdfghjklasdfghjkl sdfsdfsdfsdfsdfsdf",
        "mükemmel! asdasdasdasdasdasdasd",
        "kargo hızlı" + " a" * 30,
        "Başından sonuna kadar nefes kesen, oyunculukları sağlam, unutulmaz bir yapım olmuş",
    ]
    store_records(dropped + kept)
    assert set(read_rows(run_export("v2.0", NO_ITEM_MINIMUM, override))["original_text"]) == set(kept)


def test_dates_filter_and_split(store_records, run_export, read_rows, make_reviews):
    store_records([*make_reviews(100), "tarihsiz"])
    split_overrides = ("split=time", "validation_from=2020-02-01", "test_from=2020-03-01")
    dataset = run_export("v2.0", NO_ITEM_MINIMUM, "since=2020-01-11", "until=2020-03-31", *split_overrides)
    assert dataset.splits == {"train": 21, "validation": 29, "test": 31}
