"""A review's label, reply, verification, time of day and extras."""

import datetime as dt
import json

import orjson
import polars as pl
import pytest

from db import snapshot, sources
from db.records import Review
from db.review_writer import StoreResult, store_records
from db.undo import undo_last_import

FIELDS = {"label": "Olumlu", "reply": 'Sağ olun,\n"Ali"', "verified": False, "time": dt.time(9, 0, 12, 5)}


def make_review(**fields):
    return Review(**{"item": "f1", "id": "r1", "text": "iyi"} | fields)


def read_snapshot(conn, source, revision, **options):
    return pl.concat(snapshot.read_reviews(conn, source, revision, **options))


def test_the_fields_are_listed_and_are_in_the_snapshot(conn, source, list_fields):
    store_records(conn, source, [make_review(**FIELDS, extra={"sürüm": "8.9"}), make_review(id="r2")])
    expected_rows = [tuple(FIELDS.values()), (None,) * 4]
    assert list_fields(source, *FIELDS) == expected_rows
    frame = read_snapshot(conn, source, 1)
    assert (frame.select(*FIELDS).rows(), "extra" in frame) == (expected_rows, False)
    extra, no_extra = read_snapshot(conn, source, 1, with_extra=True)["extra"]
    assert (json.loads(extra), no_extra) == ({"sürüm": "8.9"}, None)


def test_a_time_is_stored_as_written_without_its_zone(conn, source, list_fields):
    store_records(conn, source, [make_review(time=dt.time(23, 30, tzinfo=dt.timezone(dt.timedelta(hours=3))))])
    assert list_fields(source, "time") == [dt.time(23, 30)]


def test_a_review_survives_json():
    review = make_review(**FIELDS, date=dt.date(2024, 2, 3))
    assert Review.from_json(orjson.loads(orjson.dumps(review))) == review


@pytest.mark.parametrize("review_id", ["r1", None])
def test_filling_in_a_field_is_no_edit_and_omitting_it_keeps_it(conn, source, list_fields, review_id):
    store_records(conn, source, [make_review(id=review_id)])
    for review in (make_review(id=review_id, **FIELDS), make_review(id=review_id)):
        assert store_records(conn, source, [review]) == StoreResult(unchanged=1)
    assert list_fields(source, "version", *FIELDS, history=True) == [(1, *FIELDS.values())]
    assert sources.get_source(conn, source.name).revision == 2


@pytest.mark.parametrize("name", ["reply", "label"])
def test_replacing_a_reply_or_label_makes_a_version_until_undone(conn, source, list_fields, name):
    store_records(conn, source, [make_review()])
    store_records(conn, source, [make_review(**{name: "A"})])
    assert store_records(conn, source, [make_review(**{name: "B"})]) == StoreResult(edited=1)
    assert list_fields(source, "version", name, history=True) == [(1, "A"), (2, "B")]
    assert [read_snapshot(conn, source, revision)[name].item() for revision in (1, 2, 3)] == [None, "A", "B"]
    for expected in ("A", None):
        undo_last_import(conn, source)
        assert list_fields(source, name) == [expected]
