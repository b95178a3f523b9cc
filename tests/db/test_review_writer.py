import datetime as dt
import threading
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from db import review_queries, review_writer, search, sources
from db.errors import StoreError
from db.records import Item, Review
from db.review_writer import StoreResult
from db.tombstones import Tombstones, add_tombstone


def make_review(text, **fields):
    return Review(**{"item": "f1", "text": text, "rating": 4, "rating_max": 5} | fields)


def read_fields(conn, source, *names, history=False):
    rows = review_queries.iter_reviews(conn, source, history=history)
    return [tuple(row.get(name) for name in names) for row in rows]


def get_revision(conn, source):
    return sources.get_source(conn, source.name).revision


def test_a_b_a_is_three_versions(conn, source):
    for text in "ABA":
        review_writer.store_records(conn, source, [make_review(text, id="7")])
    assert read_fields(conn, source, "id", "version", "text", "revision", history=True) == [
        ("7", 1, "A", 1),
        ("7", 2, "B", 2),
        ("7", 3, "A", 3),
    ]
    assert read_fields(conn, source, "version", "text") == [(3, "A")]


@pytest.mark.parametrize("change", [{"text": "other"}, {"title": "new"}, {"rating": 2}])
def test_text_title_and_rating_each_make_a_version(conn, source, change):
    review_writer.store_records(conn, source, [make_review("text", author="u1")])
    edited = make_review(**{"text": "text", "author": "u1"} | change)
    assert review_writer.store_records(conn, source, [edited]) == StoreResult(edited=1)


def test_votes_and_item_details_are_appended_without_a_version(conn, source):
    review_writer.store_records(
        conn, source, [Item(id="f1", title="Kuyu"), make_review("A", id="7", helpful_yes=1, helpful_all=2)]
    )
    review_writer.store_records(
        conn, source, [Item(id="f1", categories=["Dram"]), make_review("A", id="7", helpful_yes=5, helpful_all=6)]
    )
    assert read_fields(conn, source, "version", "helpful", "item_title", "categories", history=True) == [
        (1, [5, 6], "Kuyu", ["Dram"])
    ]
    votes = conn.execute("SELECT helpful_yes, revision, superseded FROM review_detail ORDER BY revision")
    assert votes.fetchall() == [(1, 1, 2), (5, 2, None)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (make_review("A"), make_review("B")),
        (make_review("Harika", rating=5), make_review("Harika", rating=4)),
        (make_review("A", author_name="Ali"), make_review("B", author_name="Ali")),
        (make_review("A", author_name="Ali"), make_review("A", author_name="Veli")),
        (
            make_review("A", author="u1", date=dt.date(2020, 1, 1)),
            make_review("B", author="u1", date=dt.date(2021, 1, 1)),
        ),
        (make_review("A", id="1"), make_review("B", id="1", item="f2")),
        (make_review("A", id="1", author="u1"), make_review("B", id="1", author="u2")),
    ],
)
def test_different_reviews_never_overwrite_each_other(conn, source, first, second):
    review_writer.store_records(conn, source, [first])
    assert review_writer.store_records(conn, source, [second]) == StoreResult(new=1)
    assert len(set(read_fields(conn, source, "id"))) == 2


def test_a_second_review_of_a_pair_leaves_the_first_as_it_was(conn, source):
    review_writer.store_records(conn, source, [make_review("A", author="u1")])
    [(first,)] = read_fields(conn, source, "id")
    assert review_writer.store_records(
        conn, source, [make_review("B", author="u1"), make_review("A", author="u1")]
    ) == StoreResult(new=1, unchanged=1)
    assert review_writer.store_records(conn, source, [make_review("B", author="u1")]) == StoreResult(unchanged=1)
    assert read_fields(conn, source, "id", "text", history=True) == [(first, "A"), (f"{first}~1", "B")]


def test_a_pair_repeated_on_two_pages_of_a_crawl_is_two_reviews(conn, source):
    for crawl in (1, 2):
        for text in "AB":
            review_writer.store_records(conn, source, [make_review(text, author="u1")], cause="crawl", crawl_id=crawl)
    assert read_fields(conn, source, "version", "text", history=True) == [(1, "A"), (1, "B")]


def test_an_approximate_date_neither_identifies_nor_drifts(conn, source):
    for day in (1, 2):
        review_writer.store_records(
            conn, source, [make_review("A", author="u1", date=dt.date(2020, 1, day), date_is_rough=True)]
        )
    assert read_fields(conn, source, "date") == [(dt.date(2020, 1, 1),)]


def test_a_gone_review_comes_back_with_its_history_but_not_through_a_reparse(conn, source):
    review_writer.store_records(conn, source, [make_review("A", id="7", helpful_yes=3, helpful_all=3)])
    stored = [row[0] for row in conn.execute("SELECT id FROM review")]
    assert [review_writer.mark_gone(conn, source, stored) for _ in range(2)] == [1, 0]
    review_writer.store_records(conn, source, [make_review("B", id="7")], cause="reparse")
    assert read_fields(conn, source, "id") == []
    review_writer.store_records(conn, source, [make_review("B", id="7")], cause="crawl")
    assert read_fields(conn, source, "text", "repair", "gone", "helpful", history=True) == [
        ("A", False, False, [3, 3]),
        ("B", True, False, [3, 3]),
    ]


def test_a_failed_batch_is_rolled_back(conn, source):
    with pytest.raises(StoreError, match="outside the scale"):
        review_writer.store_records(conn, source, [make_review("A"), make_review("B", rating=9)])
    assert (read_fields(conn, source, "id"), get_revision(conn, source)) == ([], 0)
    assert review_writer.store_records(conn, source, [make_review("A")]) == StoreResult(new=1)


def test_concurrent_writers_store_each_review_once(database, conn, source):
    def write_reviews():
        with database.connect() as writer_conn:
            for n in range(10):
                review_writer.store_records(writer_conn, source, [make_review(str(n), id=str(n))])

    threads = [threading.Thread(target=write_reviews) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert read_fields(conn, source, "id", "revision", history=True) == [(str(n), n + 1) for n in range(10)]


def test_removing_a_source_leaves_no_row_of_it(conn, source):
    other = sources.ensure_source(conn, "other", language="tr")
    for target in (source, other):
        review_writer.store_records(
            conn, target, [Item(id="f1", title="T"), make_review("A", author="u", author_name="U", split="test")]
        )
    sources.remove_source(conn, source)
    owners = ["review", "item", "author"]
    for table in [*owners, *(f"{owner}_detail" for owner in owners), "review_version", "revision"]:
        assert conn.execute(f"SELECT count(*) FROM {table}").fetchone() == (1,)


def test_a_source_with_reviews_keeps_its_language(conn, source):
    review_writer.store_records(conn, source, [make_review("A")])
    with pytest.raises(StoreError, match="is tr, not en"):
        sources.ensure_source(conn, "films", language="en")


optional_ids = st.sampled_from([None, "1", "2"])
batches = st.lists(
    st.builds(
        make_review,
        st.sampled_from("ABC"),
        id=optional_ids,
        author=optional_ids,
        author_name=optional_ids,
        item=st.sampled_from("xy"),
    ),
    max_size=8,
)


@settings(max_examples=40)
@given(batches, batches)
def test_a_batch_is_all_current_and_storing_it_again_changes_nothing(conn, earlier, batch):
    source = sources.ensure_source(conn, uuid.uuid4().hex, language="tr")
    review_writer.store_records(conn, source, earlier)
    review_writer.store_records(conn, source, batch)
    revision_before = get_revision(conn, source)
    review_writer.store_records(conn, source, batch)
    assert get_revision(conn, source) == revision_before
    assert {(review.item, review.text) for review in batch} <= set(read_fields(conn, source, "item", "text"))


@settings(max_examples=30)
@given(st.text())
def test_text_is_stored_verbatim_except_nul(conn, text):
    source = sources.ensure_source(conn, uuid.uuid4().hex, language="tr")
    review_writer.store_records(conn, source, [make_review(text + "\\N\t\0\r\n", extra={"note": text + "\0"})])
    sanitized = text.replace("\0", "")
    assert read_fields(conn, source, "text", "extra") == [(sanitized + "\\N\t\r\n", {"note": sanitized})]


def test_an_author_is_found_and_erased_by_the_name_that_was_stored(conn, source):
    invalid_review = make_review("A", author="u\0\ud83d")
    review_writer.store_records(conn, source, [invalid_review])
    assert len(search.search_reviews(conn, search.Query(author=invalid_review.author), None, 5)) == 1
    [(stored,)] = read_fields(conn, source, "author")
    add_tombstone(conn, source.name, Tombstones(conn, source.name).compute_digest(stored))
    assert review_writer.store_records(conn, source, [invalid_review]).erased == 1
