"""Snapshot imports, and their guard against mass loss."""

import pytest

from db import sources, staging
from db.mass_loss import MassLossError
from db.records import Review
from db.review_writer import SnapshotResult, store_records, store_snapshot
from db.undo import undo_last_import


def make_rows(**counts_by_item):
    return [Review(item=item, text=str(n)) for item, count in counts_by_item.items() for n in range(count)]


@pytest.mark.parametrize("chunk_size", [2, 1000])
def test_reviews_that_a_snapshot_lacks_are_gone_until_undone(conn, source, list_fields, monkeypatch, chunk_size):
    monkeypatch.setattr(staging, "_MAX_CHUNK_RECORDS", chunk_size)
    other_source = sources.ensure_source(conn, "other", language="tr")
    for target in (source, other_source):
        store_records(conn, target, [*make_rows(a=3, b=1), Review(item="a", text="0")])
    before = list_fields(source, "item", "text")
    assert store_snapshot(conn, source, make_rows(a=4)) == SnapshotResult(new=1, unchanged=3, gone=2)
    assert store_snapshot(conn, source, make_rows(a=4)) == SnapshotResult(unchanged=4)
    assert list_fields(source, "item", "text") == [("a", text) for text in "0123"]
    assert undo_last_import(conn, source).undone_revision == 2
    assert list_fields(source, "item", "text") == list_fields(other_source, "item", "text") == before


def test_an_edited_review_is_not_gone_and_a_gone_one_comes_back(conn, source, list_fields):
    first, second = (Review(item="a", id=review_id, text="A") for review_id in ("x", "y"))
    store_records(conn, source, [first, second])
    first.text = "B"
    assert store_snapshot(conn, source, [first]) == SnapshotResult(edited=1, gone=1)
    assert store_snapshot(conn, source, [first, second]) == SnapshotResult(new=1, unchanged=1)
    assert list_fields(source, "id", "text") == [("x", "B"), ("y", "A")]


@pytest.mark.parametrize(
    ("stored", "snapshot", "cause"),
    [
        (make_rows(a=4, b=4), make_rows(a=1, b=1, c=20), "lack 6 of the source's 8 reviews"),
        (make_rows(a=20, b=6), make_rows(a=20, b=1), "lack 5 of the 6 reviews of 'b'"),
        (make_rows(a=20, b=1, c=1), make_rows(a=20), "lack every review of 2 of the source's 3 items"),
    ],
)
def test_a_mass_loss_stores_nothing_unless_accepted(conn, source, list_fields, stored, snapshot, cause):
    store_records(conn, source, stored)
    with pytest.raises(MassLossError, match=f"{cause}.*--accept-changes"):
        store_snapshot(conn, source, snapshot)
    assert len(list_fields(source, "id", history=True)) == len(list_fields(source, "id")) == len(stored)
    store_snapshot(conn, source, snapshot, accept_changes=True)
    assert len(list_fields(source, "id")) == len(snapshot)
