import datetime as dt
import json
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from db import sources
from db.changes import CHANGE_KINDS
from db.records import Review
from db.review_writer import store_records, store_snapshot
from derlem.cli import app
from derlem_core.errors import DerlemError
from migrations.change_log import FILL_CHANGE_LOG


def make_review(review_id, text="iyi", **fields):
    return Review(**{"id": review_id, "item": "f1", "text": text, "rating": 4, "rating_max": 5} | fields)


@pytest.fixture
def source(conn):
    return sources.ensure_source(conn, "s", language="tr")


@pytest.fixture
def since(conn, source):
    """The time after which the source has one change of each kind."""
    ids = ["edited", "gone", "answered", "voted"]
    store_records(conn, source, map(make_review, [*ids, "back"]))
    store_snapshot(conn, source, map(make_review, ids))
    [(time,)] = conn.execute("SELECT clock_timestamp()")
    rows = [
        make_review("edited", "kötü\x1b[2J", rating=1),
        make_review("answered", reply="Sağ olun"),
        make_review("voted", helpful_yes=3),
        make_review("back"),
        make_review("new", reply="Hoş geldiniz"),
    ]
    store_snapshot(conn, source, rows)
    return time


def test_each_kind_of_change_is_listed_with_its_fields(project, since):
    changes = project.list_changes("s", since)
    assert [(change.change, change.id, change.before, change.after) for change in changes] == [
        ("edited", "edited", {"rating": 4, "text": "iyi"}, {"rating": 1, "text": "kötü\x1b[2J"}),
        ("gone", "gone", None, None),
        ("answered", "answered", {"reply": None}, {"reply": "Sağ olun"}),
        ("back", "back", None, None),
        ("new", "new", None, None),
    ]
    assert all(change.changed_at > since for change in changes)
    assert project.list_changes("s", project.get_source_revision("s")) == []
    assert [change.change for change in project.list_changes("s", since.astimezone().date())] == ["new"] * 5


def test_the_command_prints_a_table_or_json_lines(project, since):
    def run_command(time, *options):
        result = CliRunner().invoke(app, ["changes", "--source", "s", "--since", time.isoformat(), *options])
        assert result.exit_code == 0, result.output
        return result

    rows = [json.loads(line) for line in run_command(since, "--json").stdout.splitlines()]
    assert (
        [row["change"] for row in rows] == [row["id"] for row in rows] == ["edited", "gone", "answered", "back", "new"]
    )
    table = run_command(since)
    assert ("rating: 4 → 1" in table.stdout, "text: iyi → kötü" in table.stdout) == (True, True)
    assert "\x1b" not in table.stdout
    assert table.stderr == "s: 1 edited, 1 gone, 1 answered, 1 back, 1 new\n"
    assert run_command(since + dt.timedelta(days=1)).stderr == "s: no changes\n"


def test_since_can_be_an_export_or_a_version(project, conn, source):
    other_source = sources.ensure_source(conn, "other", language="tr")
    for target in (source, other_source):
        store_records(conn, target, [make_review(f"r{n}", f"Güzel bir film {n}", author=f"u{n}") for n in range(30)])
    dataset = project.export_dataset("v2.0", source="s")
    project.export_dataset("v2.0", source="other")
    store_records(conn, source, [make_review("late")])
    for reference in (dataset, dataset.name, "v2.0"):
        assert [change.id for change in project.list_changes("s", reference)] == ["late"]
    with pytest.raises(DerlemError, match="--since takes a time"):
        project.list_changes("s", "yesterday")
    with pytest.raises(DerlemError, match="since=9 is no revision"):
        project.list_changes("s", 9)


def test_the_rows_read_are_proportional_to_the_changes(project, conn, source):
    store_records(conn, source, [make_review(f"r{n}") for n in range(3000)])
    store_records(conn, source, [make_review("r7", "kötü")])
    count_query = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"
    with conn.transaction():
        [(count_before,)] = conn.execute(count_query)
        assert len(project.with_connection(conn).list_changes("s", 1)) == 1
        [(count_after,)] = conn.execute(count_query)
    assert 0 < count_after - count_before < 100


def test_the_log_that_a_migration_derives_gives_the_same_changes(project, conn, since):
    expected = [change for change in project.list_changes("s", since) if change.change != "answered"]
    conn.execute("DELETE FROM change_log")
    conn.execute(FILL_CHANGE_LOG)
    assert project.list_changes("s", since) == expected


reviews = st.builds(make_review, st.sampled_from("xyz"), st.sampled_from("AB"), reply=st.sampled_from([None, "R", "S"]))
steps = st.lists(reviews, max_size=3, unique_by=lambda review: review.id) | st.just("undo")


@settings(max_examples=15)
@given(st.lists(steps, min_size=2, max_size=5))
def test_the_changes_are_the_difference_of_two_listings(project, conn, steps):
    project = project.with_connection(conn)
    source = sources.ensure_source(conn, uuid.uuid4().hex, language="tr")
    store_records(conn, source, [make_review("x", "A")])
    listings = {}
    for step in steps:
        current = {row["id"]: row for row in project.iter_reviews(source.name)}
        listings[project.get_source_revision(source.name)] = current
        if step != "undo":
            store_snapshot(conn, source, step, accept_changes=True)
        elif current:
            project.undo_import(source.name)
    new = {row["id"]: row for row in project.iter_reviews(source.name)}
    for revision, old in listings.items():
        changes = project.list_changes(source.name, revision)
        ids = {kind: {change.id for change in changes if change.change == kind} for kind in CHANGE_KINDS}
        kept_ids = old.keys() & new.keys()
        assert (ids["gone"], ids["new"] | ids["back"]) == (old.keys() - new.keys(), new.keys() - old.keys())
        assert ids["edited"] - ids["back"] == {key for key in kept_ids if old[key]["text"] != new[key]["text"]}
        assert ids["answered"] - ids["back"] == {
            key for key in kept_ids if new[key].get("reply") not in (None, old[key].get("reply"))
        }
