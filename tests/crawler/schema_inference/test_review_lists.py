import json
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.schema_inference import find_review_lists, flatten_record

REVIEWS = [
    {"body": "Boils a litre in three minutes", "stars": 5, "createdAt": 1706745600000, "user": {"name": "Wren"}},
    {"body": "The lid rattles", "stars": 2, "createdAt": 1706832000000, "user": {"name": "Ash"}},
]
TEXTS = [review["body"] for review in REVIEWS]
OTHER_LISTS = {
    "questions": [{"text": "Does it whistle when done?", "author": "Kim", "date": "2024-02-01"}],
    "entries": [{"question": "Is it steel?", "comment": "Yes it is", "author": "Kim", "date": "2024-02-01"}],
    "products": [{"name": "Toaster", "description": "Two wide slots for bagels", "rating": 4.5, "price": 30}],
    "similar": [{"name": "Toaster", "text": "Two wide slots for bagels", "rating": 4.5, "reviewCount": 7}],
    "articles": [{"content": "How to descale a kettle", "author": "Kim", "publishedAt": "2024-02-01"}],
    "menu": [{"text": "Kitchen and dining", "url": "/kitchen"}],
    "reviewFilters": [{"text": "Most recent first", "id": "recent"}],
}


def list_texts(value, **options):
    return [
        [record.fields[review_list.mapping.columns["text"]] for record in review_list.records]
        for review_list in find_review_lists(value, **options)
    ]


def list_items(value):
    [review_list] = find_review_lists(value)
    return [(record.item_id, record.item_title) for record in review_list.records]


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["props", "data", "state", "payload", 0]), max_size=6))
def test_reviews_are_found_at_any_depth_among_other_lists(steps):
    value = OTHER_LISTS | {"results": REVIEWS}
    for step in steps:
        value = [value] if step == 0 else {step: value, "ok": True}
    assert list_texts(value) == [TEXTS]


@pytest.mark.parametrize("key", OTHER_LISTS)
def test_other_lists_are_not_reviews(key):
    assert find_review_lists({key: OTHER_LISTS[key]}) == []


def test_comments_on_a_review_are_not_reviews():
    comments = [{"comment": "Thanks for the tip", "author": "Kim", "date": "2024-02-01"}]
    assert list_texts({"reviews": [review | {"comments": comments} for review in REVIEWS]}) == [TEXTS]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"reviews": REVIEWS}, [(None, None)] * 2),
        ({"title": "Kettle", "rating": 4.1, "reviews": REVIEWS}, [(None, "Kettle")] * 2),
        ({"product": {"id": 7, "name": "Kettle"}, "page": {"reviews": REVIEWS}}, [("7", "Kettle")] * 2),
        ({"Kettle": REVIEWS[:1], "Lamp": REVIEWS[1:]}, [("Kettle", None), ("Lamp", None)]),
        ({"products": {"17": {"name": "Kettle", "reviews": REVIEWS}}}, [("17", "Kettle")] * 2),
        ({"page_1": REVIEWS[:1], "page_2": REVIEWS[1:]}, [(None, None)] * 2),
        (
            [
                {"name": name, "description": "Steel, with a glass lid", "rating": 4, "reviews": REVIEWS[:1]}
                for name in "AB"
            ],
            [(None, "A"), (None, "B")],
        ),
    ],
)
def test_the_item_comes_from_the_enclosing_object_or_key(value, expected):
    assert list_items(value) == expected


def test_a_normalized_cache_is_resolved():
    cache = {"User:9": {"__typename": "User", "id": 9, "name": "Wren"}} | {
        f"Review:{index}": {"__typename": "Review", "text": text, "rating": 4, "creator": {"__ref": "User:9"}}
        for index, text in enumerate(TEXTS)
    }
    [review_list] = find_review_lists({"apolloState": cache})
    assert [record.fields[review_list.mapping.columns["author"]] for record in review_list.records] == [9, 9]


def test_a_file_may_hold_bare_texts_under_their_labels():
    value = {"positive": TEXTS[:1], "negative": TEXTS[1:]}
    [review_list] = find_review_lists(value, is_strict=False)
    assert [record.fields["label"] for record in review_list.records] == ["positive", "negative"]
    assert find_review_lists(value) == []


def test_flattening_unwraps_values_and_single_replies():
    record = {"rating": {"label": "5"}, "replies": [{"text": "Thanks"}], "photos": [{"url": "x"}], "extra": {"a": 1}}
    assert flatten_record(record) == {
        "rating": "5",
        "replies.text": "Thanks",
        "photos": [{"url": "x"}],
        "extra": {"a": 1},
    }


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("so very good"),
    lambda values: (
        st.lists(values, max_size=3)
        | st.dictionaries(st.sampled_from(["reviews", "text", "rating", "user", "date", "7", "label", "__ref"]), values)
    ),
)


@settings(max_examples=150)
@given(json_values, st.booleans())
def test_every_record_has_the_path_of_a_value(value, is_strict):
    for review_list in find_review_lists(value, is_strict=is_strict):
        for record in review_list.records:
            element = value
            for step in record.path:
                element = element[step]
            assert type(element) in (dict, str)


def test_real_responses_yield_one_list_with_ratings_and_dates(real_data):
    with tarfile.open(real_data / "platforms.tar.xz") as archive:
        values = {
            m.name.rpartition("/")[2]: json.load(archive.extractfile(m)) for m in archive if m.name.endswith(".json")
        }
    expected_pages = values.pop("expected.json")
    assert len(values) == 6
    for name, value in values.items():
        [review_list] = find_review_lists(value)
        columns = review_list.mapping.columns
        first_record = review_list.records[0].fields
        expected = expected_pages[name]["reviews"][0]
        assert first_record[columns["text"]].startswith(expected["begins"][:15])
        assert (float(first_record[columns["rating"]]) if "rating" in columns else None) == expected["rating"]
        assert "date" in columns
