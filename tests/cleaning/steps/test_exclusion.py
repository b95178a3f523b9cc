"""A recipe's `exclude` files."""

import pytest

from cleaning.errors import CleaningError
from db import review_writer, sources
from db.records import Review


def test_listed_reviews_are_excluded(store_records, run_export, read_rows, make_reviews, tmp_path):
    store_records(make_reviews(200))
    ids = read_rows(run_export())["review_id"]
    (tmp_path / "ids.txt").write_text("\n".join(ids[:5]))
    assert set(read_rows(run_export("v2.2", f"exclude={tmp_path}/ids.txt"))["review_id"]) == set(ids[5:])


def test_each_exclude_file_must_match_a_stored_review(stored_reviews, run_export, read_rows, conn, tmp_path):
    (tmp_path / "ours.txt").write_text(read_rows(run_export())["review_id"][0])
    (tmp_path / "theirs.txt").write_text("r" + "0" * 20)
    with pytest.raises(CleaningError, match=r"theirs\.txt matches no review of s"):
        run_export("v2.2", f"exclude={tmp_path}/ours.txt,{tmp_path}/theirs.txt")

    review_writer.mark_gone(conn, sources.get_source(conn, "s"), list(range(1, 101)))
    review_writer.store_records(conn, sources.get_source(conn, "s"), [Review(item="1", text="yeni")])
    assert run_export("v2.2", "min_item_reviews=0", f"exclude={tmp_path}/ours.txt").reviews == 1
