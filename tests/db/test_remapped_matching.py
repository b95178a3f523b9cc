"""Importing a file again, into a store that derlem 0.1 filled from it under another mapping of columns."""

import datetime as dt

import pytest

from db.records import Review
from db.review_writer import StoreResult, store_records
from db.undo import undo_last_import

TEXTS = ["It logs me out every single morning", "Great", "Great", "Search is quick"]


def make_rows(texts=TEXTS, **fields):
    """A value with `{}` is formatted with the row's number."""
    return [
        Review(
            **{"item": "app", "text": text, "rating": 4, "rating_max": 5}
            | {name: value.format(number) if isinstance(value, str) else value for name, value in fields.items()}
        )
        for number, text in enumerate(texts, 1)
    ]


@pytest.fixture
def store_as_release(conn, source):
    def store(rows):
        store_records(conn, source, rows)
        conn.execute("UPDATE revision SET predates_inference = true")

    return store


@pytest.mark.parametrize(
    ("old_fields", "new_fields", "is_corrected"),
    [
        ({"id": "{}"}, {}, False),
        ({}, {"id": "gp:{}"}, False),
        ({"author": "user{}"}, {"author_name": "user{}"}, False),
        ({}, {"date": dt.date(2024, 2, 3), "time": dt.time(9), "label": "x", "extra": {"a": 1}}, False),
        ({"item": "Headline {}", "author": "user{}"}, {"title": "Headline {}", "author_name": "user{}"}, True),
        ({"rating": None}, {}, True),
    ],
)
def test_no_review_is_doubled(conn, source, list_fields, store_as_release, old_fields, new_fields, is_corrected):
    store_as_release(make_rows(**old_fields))
    stored_ids = list_fields(source, "id")
    rows = make_rows([*TEXTS, "Appended"], **new_fields)
    expected = StoreResult(new=1, edited=4) if is_corrected else StoreResult(new=1, unchanged=4)
    assert store_records(conn, source, rows) == expected
    assert store_records(conn, source, rows) == StoreResult(unchanged=5)
    assert list_fields(source, "id")[:4] == stored_ids
    assert list_fields(source, "item", "title", "text") == [(row.item, row.title, row.text) for row in rows]
    undo_last_import(conn, source)
    assert list_fields(source, "item") == [row.item for row in make_rows(**old_fields)]


@pytest.mark.parametrize(
    "rows",
    [
        make_rows(["Great", "Search is quick"], item="other"),
        make_rows([TEXTS[0], "A", "B", "C"], item="other"),
        make_rows(rating=1),
        make_rows(id="other{}"),
    ],
)
def test_other_reviews_with_the_same_text_are_new(conn, source, store_as_release, rows):
    store_as_release(make_rows(id="{}"))
    assert store_records(conn, source, rows) == StoreResult(new=len(rows))


def test_a_text_that_has_gained_lines_is_an_edit_only_if_its_item_is_complete(conn, source, store_as_release):
    store_as_release(make_rows(["Boils fast.", "Great"]))
    assert store_records(conn, source, make_rows(["Great\nvalue"])) == StoreResult(new=1)
    rows = make_rows(["Boils fast.\nThe lid is stiff", "Great"])
    assert store_records(conn, source, rows) == StoreResult(edited=1, unchanged=1)
    assert store_records(conn, source, rows) == StoreResult(unchanged=2)
