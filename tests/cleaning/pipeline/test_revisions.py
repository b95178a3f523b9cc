"""Exporting an earlier state of the store."""

import datetime as dt
from dataclasses import replace

from db import review_writer, sources
from db.records import Item


def test_as_of_reproduces_an_export_after_the_store_has_changed(
    store_records, run_export, make_reviews, read_files, conn, tmp_path
):
    store_records([Item(id="m1", title="Eski"), *make_reviews(200)])
    first = run_export()
    export_time = dt.datetime.now(dt.UTC)
    changed = [replace(review, text=f"yeni {review.text}", helpful_yes=3) for review in make_reviews(50, start=180)]
    store_records([Item(id="m1", title="Yeni"), *changed])
    review_writer.mark_gone(conn, sources.get_source(conn, "s"), [1])
    assert run_export().name != first.name
    for index, as_of in enumerate((first.path, export_time)):
        assert read_files(run_export(as_of=as_of, out=tmp_path / str(index)).path) == read_files(first.path)
