"""Any file gives reviews that the store accepts, or a `CrawlerError`."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlerError
from db.sanitization import serialize_json

NAMES = [
    "text",
    "reviews",
    "rating",
    "date",
    "user",
    "title",
    "id",
    "reply",
    "pros",
    "data",
    "product",
    "7",
    "",
    "extra",
]
CELLS = ["so very good", "4", "-1", "1e400", "Olumlu", "01/02/2024", "2024-02-01T25:00", "['a']", "{'a", "★☆", "²"]

json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | st.sampled_from(CELLS),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.sampled_from(NAMES), values, max_size=4),
    max_leaves=12,
)
json_texts = st.lists(json_values.map(json.dumps), min_size=1, max_size=2).map("\n".join)
delimited_texts = st.lists(st.sampled_from([*NAMES, *CELLS, *',,,;\t"\n\n\n ']), max_size=25).map("".join)


@settings(max_examples=200)
@given(
    st.tuples(st.sampled_from(["a.json", "a.jsonl"]), json_texts)
    | st.tuples(st.sampled_from(["a.csv", "a.txt"]), delimited_texts)
)
def test_any_file_is_read_or_refused(write_file, read_files, name_and_text):
    with suppress(CrawlerError):
        for review in read_files(write_file(*name_and_text)).reviews:
            assert (review.get_validation_error(), type(review.text), bool(review.item)) == (None, str, True)
            assert serialize_json(review.extra)
