"""Links-only exports, and rebuilding them."""

import hashlib
from dataclasses import replace

import pytest

from cleaning import id_maps, recipe
from cleaning.audit.results import read_audit
from cleaning.diff import compare_exports
from cleaning.errors import CleaningError
from cleaning.export import Exporter
from cleaning.output.annotated_export import write_annotated_export
from cleaning.output.directory import remove_export
from cleaning.rebuild import rebuild_export
from cleaning.text.steps import TEXT_STEPS, TextStep
from db.records import Item, Review
from derlem_core.manifest import AnnotationRecord, write_manifest


def test_links_hold_no_text_and_rebuild_from_another_crawl(
    store_records, run_export, read_rows, make_reviews, conn, home
):
    published = [replace(review, url=f"https://site.example/{review.id}") for review in make_reviews(200)]
    store_records(published)
    full = run_export()
    links = run_export(links_only=True)
    assert not {"text", "original_text", "title", "rating"} & set(read_rows(links).columns)
    assert not (links.path / "examples.parquet").exists()

    store_records(
        [*reversed(published[2:]), replace(published[1], text="değişti"), *make_reviews(5, start=200)], "mine"
    )
    rebuilt = rebuild_export(Exporter(conn, home / "exports"), links.path, ["mine"])
    assert set(rebuilt.unmatched["status", "url"].rows()) == {
        ("missing", published[0].url),
        ("changed", published[1].url),
    }
    original_rows = set(read_rows(full)["text", "split"].rows())
    rebuilt_rows = set(read_rows(rebuilt.export)["text", "split"].rows())
    assert {text for text, _ in original_rows ^ rebuilt_rows} == {published[0].text, published[1].text}


def test_links_of_older_step_versions_are_rebuilt_completely(
    store_records, run_export, read_rows, conn, home, monkeypatch
):
    texts = ["hesap TR330006100519786457841326", "sade bir yorum", "sonradan değişecek"]
    published = [Review(id=text, item="0532 111 22 33", text=text, url="https://site.example") for text in texts]
    store_records(published)
    with monkeypatch.context() as patch:  # a version that masked nothing, in texts or in items
        patch.setitem(TEXT_STEPS, "mask", TextStep(1, "", lambda texts: texts))
        patch.setitem(recipe.STEPS, "mask", TEXT_STEPS["mask"])
        links = run_export("v2.0", "min_item_reviews=0", links_only=True)

    store_records([*published[:2], replace(published[2], text="değişti")], "mine")
    rebuilt = rebuild_export(Exporter(conn, home / "exports"), links.path, ["mine"]).export
    assert set(read_rows(rebuilt)["text"]) == {"hesap <iban>", "sade bir yorum"}
    assert rebuilt.manifest["rebuilt_from"] == {"name": links.name, "missing": 0, "changed": 1, "unverified": 1}


def test_the_hash_of_a_published_review_never_changes(store_records, run_export, read_rows):
    """Polars formats the rating, and a rebuild may run on another release of it."""
    store_records([Item(id="1", url="https://site.example/1")])
    store_records(
        [Review(item="1", title="Başlık", text=f"yazı {rating}", rating=rating, rating_max=5) for rating in (4, 4.5)]
    )
    contents = ("4.0\nBaşlık\nyazı 4", "4.5\nBaşlık\nyazı 4.5")
    dataset = run_export("v2.0", "min_item_reviews=0", links_only=True)
    assert set(read_rows(dataset)["sha256"]) == {hashlib.sha256(content.encode()).hexdigest() for content in contents}


def test_a_rebuild_keeps_the_published_ids_and_is_compared_by_the_right_ones(
    store_records, run_export, read_rows, make_reviews, conn, home
):
    reviews = [replace(review, url="https://site.example") for review in make_reviews(200)]
    reviews[0].author = None
    store_records(reviews)
    published = run_export()
    links = run_export(links_only=True)
    store_records([*reversed(reviews[:-1]), *make_reviews(2, start=200)], "mine")  # a name gives other pseudonyms
    local = run_export(sources=["mine"])
    rebuilt = rebuild_export(Exporter(conn, home / "exports"), links.path, ["mine"]).export

    columns = ["review_id", "user", "split", "text"]
    [missing] = set(read_rows(published)[columns].rows()) ^ set(read_rows(rebuilt)[columns].rows())
    assert missing[-1] == reviews[-1].text
    assert set(read_rows(local)["review_id"]).isdisjoint(read_rows(rebuilt)["review_id"])
    assert compare_exports(published.path, rebuilt.path).rows() == [(missing[0], "dropped", "not in the store")]
    assert compare_exports(local.path, rebuilt.path)["cause"].to_list() == ["links", "links"]
    assert read_audit(rebuilt.path).selection.read.users == 23


def test_a_manifest_cannot_choose_where_its_rebuild_is_written(store_records, run_export, conn, home):
    store_records([Review(item="1", text="iyi", url="https://site.example")])
    links = run_export(links_only=True)
    links.manifest.recipe["name"] = "../elsewhere"
    write_manifest(links.path, links.manifest)
    with pytest.raises(CleaningError, match="is no recipe's name"):
        rebuild_export(Exporter(conn, home / "exports"), links.path)


def test_an_annotated_rebuild_needs_no_card_and_its_runs_stay_erasable(
    store_records, run_export, read_rows, conn, home
):
    reviews = [Review(id="1", item="1", author="a", text="iyi", url="https://site.example")]
    store_records(reviews)
    links = run_export(links_only=True)
    store_records(reviews, "mine")
    local_id, local_user = read_rows(run_export(sources=["mine"]))["review_id", "user"].row(0)
    rebuilt = rebuild_export(Exporter(conn, home / "exports"), links.path, ["mine"]).export
    (rebuilt.path / "README.md").unlink()

    annotations = iter([read_rows(rebuilt).select("review_id", sentiment="text")])
    record = AnnotationRecord(original=rebuilt.name, topics=[], columns={"sentiment": ""})
    path = write_annotated_export(rebuilt.path, annotations, record, exports_directory=home / "exports")
    remove_export(path)
    review_ids, _ = id_maps.find_run_ids(home, path.name, None, {local_id}, local_user)
    assert review_ids == set(read_rows(links)["review_id"])
