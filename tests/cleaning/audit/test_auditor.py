"""The audit that an export stores, and the one that is counted from its files."""

import datetime as dt
import random
from dataclasses import replace

import pytest

from cleaning.audit import auditor
from cleaning.audit.findings import list_findings
from cleaning.audit.rejects import iter_rejects
from cleaning.audit.results import ReviewGroup, SplitOverlap, read_audit
from cleaning.erasure import erase_from_export
from cleaning.errors import CleaningError
from db.records import Review


def make_text(seed):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghjklm", k=6)) for _ in range(30))


@pytest.fixture
def biased_export(store_records, run_export):
    """`max_tokens` drops the 40 oldest reviews, which have a middling rating, their own item and two own users."""
    short = Review(item="short", text="", rating=5, rating_max=5, date=dt.date(2024, 1, 1))
    long = Review(item="long", text="", rating=3, rating_max=5, date=dt.date(2010, 1, 1))
    store_records(replace(short, text=f"iyi {index}", author=f"a{index % 3}") for index in range(60))
    store_records(
        replace(long, text=f"a@example.com {index} " + "söz " * 299, author=f"a{index % 5}") for index in range(40)
    )
    return run_export()


def test_kept_reviews_are_compared_with_those_that_each_step_dropped(biased_export):
    audit = read_audit(biased_export.path)
    assert audit.selection.kept == ReviewGroup("kept", 60, 120, 2, 5, 1, dt.date(2024, 1, 1), 3, 0, 1, 0)
    assert audit.selection.dropped == [ReviewGroup("max_tokens", 40, 12040, 301, 3, 0, dt.date(2010, 1, 1), 5, 2, 1, 1)]
    findings = list_findings(audit)
    assert findings[:2] == [
        "The export kept 60% of the reviews, 1.0% of the tokens, 3 of 5 users and 1 of 2 items.",
        "max_tokens dropped 40 reviews: they hold 99.0% of the tokens; 1 of their items has no kept review; "
        "2 of their users have no kept review; their mean rating is 3.00, against 5.00 for those kept; "
        "0% have an extreme rating, against 100% of those kept; "
        "their median date is 2010-01-01, against 2024-01-01 for those kept.",
    ]
    for filename in ("README.md", "report.html"):
        assert all(finding in (biased_export.path / filename).read_text() for finding in findings)


def test_the_store_gives_the_same_comparison_as_the_export(biased_export, store_records, conn):
    store_records(["sonradan gelen"])
    assert auditor.audit_selection_in_store(conn, biased_export.path) == read_audit(biased_export.path).selection


def test_rejects_are_read_from_the_store_masked_and_as_of_the_export(biased_export, store_records, conn):
    store_records(["sonradan " * 301])
    [rejects] = iter_rejects(conn, biased_export.path, "max_tokens")
    assert rejects["text"].str.head(9).to_list()[:2] == ["<email> 0", "<email> 1"]
    assert (rejects.height, set(rejects["reason"]), set(rejects["rating"])) == (40, {"more than 300 tokens"}, {3})
    assert sum(batch.height for batch in iter_rejects(conn, biased_export.path, "empty")) == 0
    with pytest.raises(CleaningError, match="no step 'size2'"):
        list(iter_rejects(conn, biased_export.path, "size2"))


def test_texts_users_and_items_that_splits_share_are_counted(
    store_records, run_export, read_rows, monkeypatch, tmp_path
):
    rows = [
        ("train", "a", "1", make_text(1)),
        ("train", "b", "1", make_text(2)),
        ("train", "b", "1", make_text(2) + " sonu"),
        ("train", None, "2", "çok güzel"),
        ("validation", "c", "3", make_text(3) + " 8 / 10"),
        ("test", "a", "1", make_text(1)),
        ("test", "a", "4", make_text(3)),
        ("test", None, "4", "Çok güzel"),
        ("test", "d", "4", make_text(4)),
        ("test", "d", "4", make_text(4) + " sonu"),
    ]
    store_records(Review(split=split, author=author, item=item, text=text) for split, author, item, text in rows)
    dataset = run_export("v2.2", "remove=duplicates")
    leakage = auditor.audit_export(dataset.path).leakage
    assert (leakage.reviews, leakage.duplicates, leakage.near_duplicates, leakage.stated_ratings) == (10, 2, 3, 1)
    assert leakage.overlaps == [
        SplitOverlap("validation", 1, 0, 0, 0, 0, 0, 0, 0),
        SplitOverlap("test", 5, 2, 1, 1, 1, 2, 1, 1),
    ]
    overlaps = [replace(overlap, near_duplicates=None) for overlap in leakage.overlaps]
    assert read_audit(dataset.path).leakage == leakage
    assert "and 3 are near-duplicates" in (dataset.path / "report.html").read_text()
    monkeypatch.setattr("cleaning.export._MAX_NEAR_DUPLICATE_TOKENS", 0)
    large = run_export("v2.2", "remove=duplicates", out=tmp_path / "large")
    assert read_audit(large.path).leakage == replace(leakage, near_duplicates=None, overlaps=overlaps)
    assert "also counts near-duplicates" in (large.path / "report.html").read_text()
    assert auditor.audit_export(run_export("v2.2", "add=mask_ratings").path).leakage.stated_ratings == 0

    erase_from_export(dataset.path, set(read_rows(dataset)["review_id"][:4]))
    audit = auditor.audit_export(dataset.path)
    assert (audit.selection.kept.reviews, audit.leakage.reviews, audit.leakage.duplicates) == (10, 6, 0)


def test_rejects_need_the_source_that_was_exported(biased_export, conn):
    conn.execute("UPDATE source SET name = 'other'")
    with pytest.raises(CleaningError, match="this store lacks the sources"):
        list(iter_rejects(conn, biased_export.path))
