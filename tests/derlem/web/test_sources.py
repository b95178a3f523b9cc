import datetime as dt
import random
from collections import Counter
from dataclasses import replace
from statistics import mean

import pytest

from db import review_writer, sources
from db.records import Review
from derlem.web.server_project import ServerProject
from derlem_core.errors import DerlemError


def generate_reviews(count):
    rng = random.Random(0)
    return [
        Review(
            id=f"r{index}",
            item=f"m{rng.randrange(3)}",
            author=f"u{index % 7}",
            text=f"film {index}",
            rating=rng.choice([None, 2, 6, 10]),
            rating_max=10,
            label=rng.choice([None, "good", "bad"]),
            date=rng.choice([None, dt.date(2020 + rng.randrange(3), 1 + rng.randrange(12), 9)]),
        )
        for index in range(count)
    ]


@pytest.fixture
def store_reviews(conn):
    source = sources.ensure_source(conn, "s", language="tr", rating_max=5)
    return lambda reviews: review_writer.store_records(conn, source, reviews)


def test_statistics_count_the_current_reviews_on_the_sources_scale(project, store_reviews):
    reviews = generate_reviews(200)
    store_reviews([replace(review, rating=1, date=dt.date(1999, 1, 1)) for review in reviews])
    store_reviews([replace(review, date=review.date or dt.date(2020, 1, 1)) for review in reviews])
    expected = project.read_reviews("s").to_dicts()
    store_reviews([Review(item="undone", author="undone", text="undone", date=dt.date(1980, 1, 1))])
    project.undo_import("s")

    statistics = project.get_source_statistics("s")
    ratings = [row["rating"] * 5 / row["rating_max"] for row in expected if row["rating"] is not None]
    assert (statistics.reviews, statistics.items, statistics.authors) == (200, 3, 7)
    assert statistics.mean_rating == pytest.approx(mean(ratings), abs=1e-3)
    for groups, values in (
        (statistics.periods, [f"{row['date']:%Y-%m}" for row in expected]),
        (statistics.ratings, [f"{rating:g}" for rating in ratings]),
        (statistics.labels, [row["label"] for row in expected if row["label"]]),
        (statistics.top_items, [row["item"] for row in expected]),
    ):
        assert {group.label: group.reviews for group in groups if group.reviews} == Counter(values)


def test_a_request_never_scans_a_large_source_and_never_suggests_an_erased_author(
    client, project, store_reviews, monkeypatch
):
    monkeypatch.setattr("derlem.api.source_summaries._MAX_INLINE_REVIEWS", 10)
    store_reviews(generate_reviews(21))
    assert "being computed" in client.get("/sources/s").text
    project.get_source_statistics("s")
    project.erase_author("s", "u1")
    assert client.get("/api/sources/s").json()["statistics"]["reviews"] == 21
    assert "are being updated" in client.get("/sources/s").text
    suggestions = client.get("/api/suggestions/authors?q=u").json()
    assert [suggestion["value"] for suggestion in suggestions] == ["u0", "u2", "u3", "u4", "u5", "u6"]


def test_the_server_lists_a_large_store_as_of_its_last_refresh(settings, conn, store_reviews, monkeypatch):
    def count_reviews():
        return [source.reviews for source in project.list_sources()]

    monkeypatch.setattr("derlem.web.server_project._MAX_INLINE_REVIEWS", 10)
    project = ServerProject(settings).with_connection(conn)
    for stored_count, expected in ((5, 5), (11, 11), (20, 11)):
        store_reviews(generate_reviews(stored_count))
        assert count_reviews() == [expected]
    project.refresh_sources()
    assert count_reviews() == [20]
    sources.ensure_source(conn, "t", language="tr")
    assert count_reviews() == [20, 0]


def test_recent_changes_stop_at_a_bulk_import_and_the_api_pages_through_all(client, store_reviews):
    reviews = generate_reviews(600)
    store_reviews(reviews)
    store_reviews([replace(reviews[0], text="edited text"), replace(reviews[1], reply="thanks")])
    page = client.get("/sources/s").text
    assert [text in page for text in ("edited text", "thanks", "film 599", "too many")] == [True, True, False, True]
    changes = client.get("/api/sources/s/changes?since=1").json()["items"]
    assert [(change["id"], change["change"]) for change in changes] == [("r0", "edited"), ("r1", "answered")]
    for since in ("0", "2001-01-01"):
        last_page = client.get("/api/sources/s/changes", params={"since": since, "after": 590}).json()
        assert (len(last_page["items"]), last_page["next"]) == (10, None)


@pytest.mark.parametrize(("deadline", "expected"), [(100, "More than 1,000 reviews"), (0, "Count the reviews")])
def test_a_count_has_limits_of_size_and_time(client, project, store_reviews, monkeypatch, deadline, expected):
    monkeypatch.setattr("derlem.web.pages.reviews._COUNT_DEADLINE_SECONDS", deadline)
    store_reviews(generate_reviews(1001))
    project.update_search_index()
    assert expected in client.get("/reviews?q=film").text
    assert "1,001 reviews" in client.get("/reviews?source=s").text


def test_a_source_keeps_a_name_that_exports_or_erasures_depend_on(project, store_reviews):
    store_reviews(generate_reviews(40))
    assert project.correct_source("s", name="films") == "films"
    for change, cause in (({"lang": "en"}, "language"), ({"target": "beyazperde"}, "holds reviews")):
        with pytest.raises(DerlemError, match=cause):
            project.correct_source("films", **change)
    dataset = project.export_dataset("v2.0", "films")
    with pytest.raises(DerlemError, match="datasets or runs"):
        project.correct_source("films", name="other")
    project.remove_dataset(dataset)
    project.erase_author("films", "u1")
    with pytest.raises(DerlemError, match="erasures depend"):
        project.correct_source("films", name="other")
    assert project.list_source_names() == ["films"]


def test_a_corrected_target_keeps_the_schedules_and_a_refused_one_changes_nothing(project, practice):
    project.ensure_public_source("beyazperde", "films")
    project.add_schedule("films", "@daily")
    with pytest.raises(DerlemError, match="private address"):
        project.correct_source("films", target=practice.url)
    project.correct_source("films", name="editors", target="beyazperde-editors")
    assert [(source.name, source.site) for source in project.list_sources()] == [("editors", "beyazperde-editors")]
    assert [schedule.source for schedule in project.list_schedules()] == ["editors"]


def test_further_urls_and_previews_are_held_to_public_addresses(client, conn, practice):
    body = {"target": "https://shop.example/a", "more_targets": [practice.url], "lang": "tr", "source": "shop"}
    assert client.post("/api/jobs/crawl", json=body | {"more_targets": ["site.toml"]}).status_code == 400
    job_ids = {client.post("/api/jobs/crawl?reuse=true", json=body).json()["id"] for _ in range(2)}
    plan = sources.get_source(conn, "shop").plan
    assert (len(job_ids), plan["more_targets"], plan["public_only"]) == (1, [practice.url], True)
    response = client.post("/api/previews/url", json={"target": practice.url})
    assert ("private address" in response.json()["detail"], practice.request_count) == (True, 0)
