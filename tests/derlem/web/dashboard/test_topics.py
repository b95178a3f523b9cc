import datetime as dt

from playwright.sync_api import expect

from db import review_writer, sources
from db.records import Review
from tests.training.topics.fakes import FakeEncoder, generate_reviews


def test_topics_are_found_by_a_job_and_an_erasure_deletes_their_quotations(
    page, project, conn, monkeypatch, click_button, finish_job, check_layout
):
    monkeypatch.setattr("derlem.api.annotation.PretrainedEncoder", lambda name: FakeEncoder())
    labelled_texts = generate_reviews(120)
    reviews = [
        Review(
            item="phone", author=f"u{index}", text=text, rating=4, rating_max=5, date=dt.date(2026, index % 3 + 1, 1)
        )
        for index, (text, _) in enumerate(labelled_texts)
    ]
    review_writer.store_records(conn, sources.ensure_source(conn, "shop", language="en", rating_max=5), reviews)
    page.goto("/sources/shop")
    page.get_by_role("link", name="Topics").click()
    page.get_by_label("Topics", exact=True).fill("battery, delivery, screen")
    page.get_by_label("Group by").fill("year")
    click_button("Find topics")
    expect(page.locator("#topics")).to_contain_text("queued")
    finish_job("**/topics")

    mention_count = sum("battery" in topics for _, topics in labelled_texts)
    row = page.get_by_role("region", name="Topics").get_by_role("row", name="battery")
    expect(row).to_contain_text(f"{mention_count / 120:.1%}{mention_count} reviews")
    expect(row.locator("[data-label='Mean rating']")).to_have_text("4.00")
    expect(page.get_by_role("img", name="battery by month")).to_be_visible()
    expect(page.locator("blockquote", has_text="battery").first).to_be_visible()
    expect(page.get_by_role("region", name="Groups")).to_contain_text("2026")
    check_layout()

    project.erase_author("shop", "u1")
    page.reload()
    expect(page.locator("#topics")).to_contain_text("No report yet")
