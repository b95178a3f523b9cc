"""The steps that compare reviews with each other."""

import pytest

from db.records import Review

NO_ITEM_MINIMUM = "min_item_reviews=0"


def test_the_first_stored_of_identical_texts_is_kept(store_records, run_export, read_rows):
    store_records(["AYNI!!!" * 4])
    store_records(["Aynı!" * 4])
    assert read_rows(run_export("v2.0", NO_ITEM_MINIMUM))["original_text"].to_list() == ["AYNI!!!" * 4]


@pytest.mark.parametrize("steps", ["remove=near_duplicates", "remove=duplicates"])
def test_short_texts_are_duplicates_only_of_the_same_author_and_item(store_records, run_export, read_rows, steps):
    authors_and_items = [("a", "1"), ("b", "1"), ("a", "2"), (None, "1"), (None, "1"), ("a", "1")]
    for text in ("bir iki üç dört beş altı yedi", "çok güzel bir film herkese gönülden tavsiye ederim"):
        store_records(
            Review(id=f"{text}{index}", author=author, item=item, text=text, helpful_yes=index, helpful_all=9)
            for index, (author, item) in enumerate(authors_and_items)
        )
    kept = read_rows(run_export("v2.0", NO_ITEM_MINIMUM, "add=near_duplicates", steps))
    assert sorted((text[:3], votes[0]) for text, votes in kept["text", "helpful"].rows()) == [
        *(("bir", index) for index in range(5)),
        ("çok", 0),
    ]


def test_a_short_text_is_no_duplicate_of_another_persons_in_the_test_split(store_records, run_export):
    store_records([Review(author=split, item="1", text="çok güzel", split=split) for split in ("train", "test")])
    assert run_export("v2.0", "add=near_duplicates").reviews == 2


@pytest.mark.parametrize("editorial", [True, None])
def test_editorial_sources_are_exempt_from_min_item_reviews(store_records, run_export, editorial):
    store_records([Review(item=str(index), text=f"yazı {index}") for index in range(20)], editorial=editorial)
    assert run_export().reviews == 20


def test_near_duplicates_are_found_in_short_reviews_and_across_turkish_casing(
    store_records, run_export, read_rows, make_reviews
):
    long_text = make_reviews(1)[0].text * 3
    kept = ["IŞIKLAR ÇOK İYİ", "ışıklar çok kötü", long_text]
    store_records(
        [Review(item="1", author="a", text=text) for text in (*kept, "isiklar, cok iyi!", f"{long_text} bence")]
    )
    assert set(read_rows(run_export("v2.0", NO_ITEM_MINIMUM, "add=near_duplicates"))["original_text"]) == set(kept)


def test_k_core_iterates_until_every_user_and_item_has_k_reviews(store_records, run_export, read_rows):
    pairs = ["a1", "a2", "b1", "b2", "c2", "c3", "d3"]
    store_records([Review(author=user, item=item, text=user + item) for user, item in pairs])
    assert sorted(read_rows(run_export("v2.0", NO_ITEM_MINIMUM, "k_core=2"))["text"]) == pairs[:4]


def test_the_default_item_minimum_is_waived_only_for_a_source_that_it_would_nearly_empty(
    store_records, run_export, make_reviews, read_rows
):
    store_records([*make_reviews(100), Review(item="rare", author="a", text="tek")], "dense")
    store_records([Review(item="one", author="a", text=f"yazı {index}") for index in range(3)], "small")
    sparse = [Review(item=str(max(index, 9)), author="a", text=f"not {index}") for index in range(120)]
    store_records(sparse, "sparse")
    dataset = run_export(sources=["dense", "small", "sparse"])
    assert dict(read_rows(dataset)["source"].value_counts().rows()) == {"dense": 100, "small": 3, "sparse": 120}
    assert [source.item_minimum_waived for source in dataset.manifest.sources] == [False, True, True]
    assert run_export("v2.2", "min_item_reviews=10", sources=["sparse"]).reviews == 10
