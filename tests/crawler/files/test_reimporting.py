"""Row numbers, corrected rows, and undoing an import."""

import datetime as dt
import json
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cleaning import recipe
from cleaning.export import export
from crawler.files.storing import import_files
from db import review_queries, review_writer, sources, staging
from db.errors import StoreError
from db.records import Item, Review
from db.review_writer import StoreResult
from db.undo import undo_last_import


@pytest.fixture
def import_rows(conn, write_file):
    def run(*tables, rating_max=5, **options):
        paths = [write_file(f"{index}.jsonl", rows) for index, rows in enumerate(tables)]
        return import_files(conn, paths, "s", language="tr", rating_max=rating_max, **options)

    return run


def number_rows(texts, start=1, **fields):
    return [{"id": n, "item": "film", "rating": 4, "text": text} | fields for n, text in enumerate(texts, start)]


def list_reviews(conn, *fields, name="s", history=False):
    rows = list(review_queries.iter_reviews(conn, sources.get_source(conn, name), history=history))
    if not fields:
        return [row | {"version": None} for row in rows]
    return [tuple(row.get(field) for field in fields) for row in rows]


def undo_import(conn, name="s"):
    return undo_last_import(conn, sources.get_source(conn, name))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (number_rows("abc"), number_rows("def")),
        (number_rows("a"), number_rows("b")),
        (number_rows("abc", 0), number_rows("defg", 0)[::-1]),
        (number_rows("abcdef", 2), number_rows("ghijkl", 2)[1:5]),
        (number_rows("abc", author_name="Anonim"), number_rows("def", author_name="Anonim")),
        (number_rows(["iyi"] * 3, user="ali"), number_rows(["iyi"] * 3, user="can")),
        (number_rows(["iyi"] * 3, date="2024-01-01"), number_rows(["iyi"] * 3, date="2024-02-01")),
        (number_rows(["iyi"] * 3), number_rows(["iyi"] * 3, item="other")),
        (number_rows("abc", user="ali", date="2024-01-01"), number_rows("def", user="ali", date="2024-02-01")),
    ],
)
@pytest.mark.parametrize("in_one_command", [False, True])
def test_files_numbered_by_row_keep_each_others_reviews(conn, import_rows, first, second, in_one_command):
    result = import_rows(first, second) if in_one_command else import_rows(first) + import_rows(second)
    assert result == StoreResult(new=len(first + second))
    assert list_reviews(conn, "text", "item") == [(row["text"], row["item"]) for row in first + second]
    assert import_rows(second) + import_rows(first) == StoreResult(unchanged=len(first + second))


def test_a_numbered_file_can_be_edited_extended_and_renumbered(conn, import_rows):
    import_rows(number_rows("abc"), number_rows("vwxyz"))
    assert import_rows(number_rows("aBcde")) == StoreResult(new=2, edited=1, unchanged=2)
    assert import_rows(number_rows("0aBde")) == StoreResult(new=1, unchanged=4)
    assert "".join(text for (text,) in list_reviews(conn, "text")) == "aBcvwxyzde0"


@pytest.mark.parametrize("review_id", [4711, "r1"])
def test_a_real_id_still_makes_an_edit(import_rows, review_id):
    import_rows(number_rows("a", id=review_id))
    assert import_rows(number_rows("b", id=review_id)) == StoreResult(edited=1)


@pytest.mark.parametrize("start", [1, 5000])
@pytest.mark.parametrize(
    ("field", "wrong", "right"),
    [("author", "ali", "can"), ("author_name", "Ali", "Can"), ("item", "x", "y"), ("rating_max", 10, 5)],
)
def test_a_corrected_field_replaces_the_wrong_one_until_undone(conn, import_rows, start, field, wrong, right):
    import_rows(number_rows("ab", start, **{field: wrong}))
    before = list_reviews(conn)
    assert import_rows(number_rows("ab", start, **{field: right})) == StoreResult(edited=2)
    assert list_reviews(conn, "id", field) == [(str(start), right), (str(start + 1), right)]
    assert list_reviews(conn, field, history=True) == [(wrong,), (right,)] * 2
    assert [source["items"] for source in sources.summarize_sources(conn)] == [1]
    assert undo_import(conn).reverted == 2
    assert list_reviews(conn) == before


def test_the_sources_scale_is_corrected_only_with_all_its_ratings(conn, import_rows):
    rows = [{"item": "film", "rating": 4, "text": text} for text in "ab"]
    import_rows(rows, rating_max=10)
    with pytest.raises(StoreError, match="1 of its ratings would stay"):
        import_rows(rows[:1], rating_max=5)
    assert import_rows(rows, rating_max=5) == StoreResult(edited=2)
    assert (sources.get_source(conn, "s").rating_max, list_reviews(conn, "rating_max")) == (5, [(5,), (5,)])
    undo_import(conn)
    assert (sources.get_source(conn, "s").rating_max, list_reviews(conn, "rating_max")) == (10, [(10,), (10,)])


def test_an_export_is_reproduced_after_a_correction_and_an_undo(conn, import_rows, home):
    def get_export_name(**options):
        return export(conn, recipe.load("v2.0"), ["s"], exports_dir=home / "exports", **options).name

    texts = [f"Güzel bir film {n}" for n in range(30)]
    import_rows(number_rows(texts, user="ali"), rating_max=10)
    original = get_export_name()
    import_rows(number_rows(texts, user="can", item="other"), rating_max=5)
    assert get_export_name() != original
    assert get_export_name(as_of=home / "exports" / original) == original
    assert get_export_name(as_of=dt.datetime.now(dt.UTC)) == get_export_name()


def test_an_undone_first_import_leaves_no_wrong_author_or_setting(conn, import_rows, write_file):
    import_rows(number_rows("ab", user="Ankara", date="2024-01-02"), rating_max=10)
    assert undo_import(conn).removed == 2
    assert [(row["reviews"], row["items"], row["rating_max"]) for row in sources.summarize_sources(conn)] == [
        (0, 0, None)
    ]
    with pytest.raises(StoreError, match="no import left to undo"):
        undo_import(conn)
    assert import_files(
        conn, [write_file("a.jsonl", number_rows("ab"))], "s", language="en", rating_max=5
    ) == StoreResult(new=2)
    assert list_reviews(conn, "id", "author", "date", "rating_max") == [("1", None, None, 5), ("2", None, None, 5)]


def test_an_undo_keeps_what_a_later_crawl_stored(conn, import_rows):
    import_rows(number_rows("ab", 5000))
    crawled = [Review(id=review_id, item="film", text="crawled") for review_id in ("5000", "6000")]
    review_writer.store_records(conn, sources.get_source(conn, "s"), crawled, cause="crawl")
    assert undo_import(conn).removed == 1
    assert list_reviews(conn, "id", "text") == [("5000", "crawled"), ("6000", "crawled")]


optional_ids = st.sampled_from([None, "1", "2", "r"])
records = st.builds(
    Review,
    item=st.sampled_from("xy"),
    text=st.sampled_from("ABC"),
    id=optional_ids,
    author=optional_ids,
    author_name=optional_ids,
    rating=st.just(4),
    rating_max=st.just(5),
    helpful_yes=st.sampled_from([None, 1, 2]),
) | st.builds(Item, id=st.sampled_from("xy"), title=optional_ids)


@settings(max_examples=15)
@given(st.lists(st.lists(records, min_size=1, max_size=6), min_size=2, max_size=3), st.sampled_from([2, 1000]))
def test_undoing_imports_in_turn_restores_each_earlier_state(conn, monkeypatch, batches, chunk_size):
    monkeypatch.setattr(staging, "_MAX_CHUNK_RECORDS", chunk_size)
    name = uuid.uuid4().hex
    states = []
    for batch in batches:
        source = sources.ensure_source(conn, name, language="tr")
        state = list_reviews(conn, name=name)
        review_writer.store_records(conn, source, batch)
        if sources.get_source(conn, name).revision > source.revision:
            states.append(state)
    for state in reversed(states):
        undo_import(conn, name)
        assert list_reviews(conn, name=name) == state


def test_the_undo_command_asks_first(conn, import_rows, derlem):
    import_rows(number_rows("ab"))
    assert "add --yes" in derlem("undo", "--source", "s", check=False, input="").stderr
    result = json.loads(derlem("undo", "--source", "s", "--yes", "--json").stdout)
    assert (result["undone_revision"], result["revision"], result["removed"]) == (1, 2, 2)
    assert list_reviews(conn, "gone", history=True) == [(True,), (True,)]


def test_the_undo_summary_has_the_singular_for_one_other_change(derlem, tmp_path):
    path = tmp_path / "reviews.csv"
    for date in ("2024-01-01", "2024-01-02"):
        path.write_text(f"id,item,text,date\nr1,kettle,iyi,{date}\n")
        derlem("import", path, "--source=s", "--lang=tr")
    assert derlem("undo", "--source=s", "--yes").stdout.endswith("0 removed, 0 reverted, 1 other change\n")
