import json
import uuid
from functools import partial

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlerError
from crawler.files import Report
from crawler.files.storing import import_files
from db import review_queries, review_writer, sources, staging
from db.records import Item, Review
from db.review_writer import StoreResult
from derlem import open_project


def list_reviews(conn, name, **options):
    return list(review_queries.iter_reviews(conn, sources.get_source(conn, name), **options))


def test_a_failed_import_does_not_create_the_source(conn, write_file, monkeypatch):
    monkeypatch.setattr(staging, "_MAX_CHUNK_RECORDS", 2)
    valid_path = write_file("good.csv", "item,text\n" + "".join(f"a,{n}\n" for n in range(7)))
    with pytest.raises(CrawlerError, match="no scale"):
        import_files(conn, [valid_path, write_file("bad.csv", "item,text,rating\na,x,4\n")], "films", language="tr")
    assert (sources.list_source_names(conn), conn.execute("SELECT count(*) FROM review").fetchone()) == ([], (0,))
    assert import_files(conn, [valid_path], "films", language="tr") == StoreResult(new=7)


@pytest.mark.parametrize("commands", [["fr"], ["rf"], ["f", "r"], ["r", "f"]])
def test_item_details_and_reviews_join_in_any_order(conn, write_file, commands):
    files = {
        "f": write_file("films.jsonl", [{"item": "tt1", "item_title": "Kuyu", "year": 1968}]),
        "r": write_file("reviews.jsonl", [{"item": "tt1", "text": "x"}]),
    }
    for command in commands:
        import_files(conn, [files[letter] for letter in command], "films", language="tr")
    assert [row["item_title"] for row in list_reviews(conn, "films")] == ["Kuyu"]


def test_listed_reviews_import_again_unchanged(conn, write_file):
    review = partial(Review, item=" a", rating=4, rating_max=5)
    records = [
        review(text="A", author="guest", author_name="Ali", author_extra={"level": 2}, extra={"spoiler": True}),
        review(text="B", author="guest", helpful_yes=3),
        review(text="C", id="7", title="T", url="http://films.example/7", split="test"),
        review(text="D", id="7", item="b"),
        review(text="", id="x~2", rating=None),
        Item(id="b", title="Yol", categories=["Dram, Suç"]),
    ]
    review_writer.store_records(conn, sources.ensure_source(conn, "films", language="tr", rating_max=5), records)
    before = list_reviews(conn, "films")
    path = write_file("listed.jsonl", before)
    assert import_files(conn, [path], "films") == StoreResult(unchanged=5)
    assert sources.get_source(conn, "films").revision == 1
    import_files(conn, [path], "copy", language="tr")
    assert list_reviews(conn, "copy") == before
    with pytest.raises(CrawlerError, match="without --history"):
        import_files(conn, [write_file("history.jsonl", list_reviews(conn, "films", history=True))], "films")


optional_ids = st.sampled_from([None, "1", "2"])
records = st.builds(
    Review,
    item=st.sampled_from("xy"),
    text=st.sampled_from("ABC"),
    id=optional_ids,
    author=optional_ids,
    author_name=optional_ids,
    helpful_yes=st.sampled_from([None, 1, 2]),
) | st.builds(Item, id=st.sampled_from("xz"), title=optional_ids)


@settings(max_examples=40)
@given(st.lists(records, max_size=6), st.lists(records, max_size=10), st.integers(1, 3))
def test_the_size_of_chunks_changes_nothing(conn, monkeypatch, earlier, batch, size):
    results = []
    for chunk_size in (size, 1000):
        monkeypatch.setattr(staging, "_MAX_CHUNK_RECORDS", chunk_size)
        source = sources.ensure_source(conn, uuid.uuid4().hex, language="tr")
        store_results = [
            vars(review_writer.store_records(conn, source, chunk_records)) for chunk_records in (earlier, batch)
        ]
        results.append(
            (store_results, [row | {"stored_at": 0} for row in list_reviews(conn, source.name, history=True)])
        )
    assert results[0] == results[1]


def test_a_later_chunk_can_turn_an_edit_into_a_second_review(conn, monkeypatch):
    monkeypatch.setattr(staging, "_MAX_CHUNK_RECORDS", 1)
    for order in ("AB", "BA"):
        source = sources.ensure_source(conn, order, language="tr")
        review_writer.store_records(conn, source, [Review(item="x", author="u", text="A")])
        batch = [Review(item="x", author="u", text=text) for text in order * 2]
        assert review_writer.store_records(conn, source, batch) == StoreResult(new=3, unchanged=1)


def test_the_command_reports_bad_rows_and_is_idempotent(derlem, write_file, tmp_path):
    path = write_file(
        "a.csv", "Kim;Film;Puan;Yorum\nAli;Kuyu;4,5;İyi\nVeli;Kuyu;çok;Kötü\nCan;Kuyu;;\n".encode("cp1254")
    )
    options = ["--lang", "tr", "--rating-max", 5, "--map", "author=Kim", "--bad-rows", tmp_path / "bad.jsonl"]
    first = derlem("import", path, "--source", "films", *options)
    assert first.stdout == "films: 2 new, 0 edited, 0 unchanged, 1 bad and left out, 1 bad cell\n"
    assert f"{path}, line 3: the rating 'çok' is not a number" in first.stderr
    assert "  Yorum -> text    İyi\n" in first.stderr
    again = json.loads(derlem("import", path, "--source", "films", "--map", "author=Kim", "--json").stdout)
    assert (again["new"], again["unchanged"], again["bad"]) == (0, 2, 1)
    assert again["bad_rows"] == [orjson.loads((tmp_path / "bad.jsonl").read_bytes())]


def test_the_real_file_imports_without_options(conn, real_data):
    report = Report()
    path = real_data / "reviews" / "beyazperde-members.jsonl.xz"
    assert import_files(conn, [path], "films", language="tr", report=report) == StoreResult(new=26_666)
    assert (report.bad, report.notes) == (0, [])


def test_a_dry_run_prints_the_mapping_and_stores_nothing(conn, derlem, write_file):
    path = write_file("termos.csv", ",Puan,Yorum,Renk\n0,5,Sıcak tutuyor,Mavi\n1,2,Sızdırdı,Gri\n")
    command = ["import", path, "--source", "s", "--lang", "tr", "--dry-run"]
    assert derlem(*command, "--rating-max", 5).stdout.splitlines() == [
        f"{path}:",
        "  column 1    -> (not stored)  0",
        "  Puan        -> rating        5",
        "  Yorum       -> text          Sıcak tutuyor",
        "  Renk        -> extra         Mavi",
        "  (no column) -> item          termos",
    ]
    failed = derlem(*command, "--json", check=False)
    preview = json.loads(failed.stdout)
    assert (failed.returncode, len(preview["tables"][0]["columns"]), "no scale" in preview["error"]) == (1, 4, True)
    assert sources.list_source_names(conn) == []


def test_a_preview_has_samples_and_the_scale_of_its_source(conn, derlem, write_file):
    sources.ensure_source(conn, "s", language="tr", rating_max=10)
    path = write_file("a.jsonl", [{"text": f"Yorum {index}", "rating": 7} for index in range(2000)])
    with open_project() as project:
        preview = project.preview_import(path, "s", item="Kuyu")
    assert preview.reviews == [{"item": "Kuyu", "text": f"Yorum {n}", "rating": 7, "rating_max": 10} for n in range(5)]
    assert (preview.error, preview.tables[0].item, "label" in preview.fields) == (None, "Kuyu", True)


def test_a_snapshot_marks_missing_reviews_as_gone_unless_a_row_is_unreadable(conn, derlem, write_file):
    def import_rows(rows, *options):
        path = write_file("a.csv", "item,text\n" + rows)
        return derlem("import", path, "--source", "s", "--lang", "tr", *options, check=False)

    import_rows("a,x\na,y\na,z\n")
    assert "1 bad row, whose reviews would be marked as gone" in import_rows('a,x\na,y\na,"z\n', "--snapshot").stderr
    assert len(list_reviews(conn, "s")) == 3
    assert import_rows("a,x\na,y\n", "--snapshot").stdout == "s: 0 new, 0 edited, 2 unchanged, 1 gone\n"
    assert [row["text"] for row in list_reviews(conn, "s")] == ["x", "y"]
