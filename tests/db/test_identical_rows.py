import datetime as dt
import uuid
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.files.storing import import_files
from db import sources, staging
from db.records import FileBoundary, Review
from db.review_writer import StoreResult, store_records

MORNING = dt.time(9)
EVENING = dt.time(17, 31)


def make_review(text="iyi", **fields):
    return Review(item="f1", text=text, **fields)


def join_files(files):
    return [record for rows in files for record in (FileBoundary(), *rows)]


@pytest.mark.parametrize("author", [{}, {"author_name": "Ali"}, {"author": "u1"}])
def test_identical_rows_are_all_kept_in_file_order(conn, source, list_fields, author):
    rows = [make_review(text, **author) for text in "ABAA"]
    assert store_records(conn, source, rows[:2]) == StoreResult(new=2)
    first_ids = list_fields(source, "id")
    assert store_records(conn, source, rows) == StoreResult(new=2, unchanged=2)
    assert store_records(conn, source, rows) == StoreResult(unchanged=4)
    assert (list_fields(source, "text"), list_fields(source, "id")[:2]) == (list("ABAA"), first_ids)


def test_a_repeated_id_and_a_crawled_duplicate_are_one_review(conn, source):
    assert store_records(conn, source, [make_review(id="r1")] * 2) == StoreResult(new=1, repeated=1)
    assert store_records(conn, source, [make_review()] * 2, cause="crawl") == StoreResult(new=1, repeated=1)


def test_overlapping_files_of_one_command_share_their_reviews(conn, tmp_path):
    for name, row_count in (("january.csv", 2), ("february.csv", 3)):
        (tmp_path / name).write_text("item,text\n" + "Radyo,çok iyi\n" * row_count)
    assert import_files(conn, [tmp_path], "s", language="tr") == StoreResult(new=3, repeated=2)
    assert import_files(conn, [tmp_path / "february.csv"], "s") == StoreResult(unchanged=3)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"time": MORNING}, {"time": EVENING}),
        ({"label": "Olumlu"}, {"label": "Olumsuz"}),
        ({"time": MORNING, "author": "u1"}, {"time": EVENING, "author": "u1", "text": "kötü"}),
    ],
)
def test_a_time_or_label_distinguishes_reviews_of_separate_imports(conn, source, first, second):
    store_records(conn, source, [make_review(**first)])
    assert store_records(conn, source, [make_review(**second)]) == StoreResult(new=1)
    assert store_records(conn, source, [make_review(**second), make_review(**first)]) == StoreResult(unchanged=2)
    assert sources.get_source(conn, source.name).revision == 2


def test_a_review_that_was_stored_without_a_time_is_the_first_with_one(conn, source, list_fields):
    store_records(conn, source, [make_review()])
    rows = [make_review(time=MORNING), make_review(time=EVENING)]
    assert store_records(conn, source, rows) == StoreResult(new=1, unchanged=1)
    assert list_fields(source, "version", "time", history=True) == [(1, MORNING), (1, EVENING)]


def test_listed_identical_reviews_keep_their_ids_in_a_copy(conn, source, list_fields):
    store_records(conn, source, [make_review()] * 2)
    key, _ = list_fields(source, "id")
    copy = sources.ensure_source(conn, "copy", language="tr")
    assert store_records(conn, copy, [make_review(id=key)] * 2) == StoreResult(new=2)
    assert list_fields(copy, "id") == [key, f"{key}~1"]


def build_files(**fields):
    rows = st.builds(make_review, st.sampled_from("AB"), **fields)
    return st.lists(st.lists(rows, max_size=4), min_size=1, max_size=3)


timed_files = build_files(time=st.sampled_from([MORNING, EVENING]))
mixed_files = build_files(
    time=st.sampled_from([None, MORNING, EVENING]),
    label=st.sampled_from([None, "x"]),
    author=st.sampled_from([None, None, "u1"]),
)


@settings(max_examples=15)
@given(timed_files, timed_files, st.sampled_from([2, 3, 1000]))
def test_the_store_has_each_row_as_often_as_any_file(conn, list_fields, monkeypatch, earlier, later, chunk_size):
    monkeypatch.setattr(staging, "_MAX_CHUNK_RECORDS", chunk_size)
    source = sources.ensure_source(conn, uuid.uuid4().hex, language="tr")
    expected = Counter()
    for files in (earlier, later):
        store_records(conn, source, join_files(files))
        for rows in files:
            expected |= Counter((row.text, row.time) for row in rows)
        assert Counter(list_fields(source, "text", "time", history=True)) == expected


@settings(max_examples=15)
@given(mixed_files, mixed_files, st.integers(2, 4))
def test_pairing_is_repeatable_and_independent_of_chunks(conn, list_fields, monkeypatch, earlier, later, size):
    results = []
    for chunk_size in (size, 1000):
        monkeypatch.setattr(staging, "_MAX_CHUNK_RECORDS", chunk_size)
        source = sources.ensure_source(conn, uuid.uuid4().hex, language="tr")
        counts = [store_records(conn, source, join_files(files)) for files in (earlier, later)]
        results.append((counts, list_fields(source, "id", "text", "time", "label", history=True)))
    assert results[0] == results[1]
    repeat = store_records(conn, source, join_files(later))
    assert (repeat.new, repeat.edited) == (0, 0)


def test_a_listed_review_and_its_original_row_are_one_review(conn, source, list_fields):
    store_records(conn, source, [make_review()])
    listed = make_review(id=list_fields(source, "id")[0], date=dt.date(2024, 1, 1))
    files = [[listed], [make_review(helpful_yes=1)]]
    assert store_records(conn, source, join_files(files)) == StoreResult(unchanged=1, repeated=1)
