import datetime as dt
from dataclasses import replace

from playwright.sync_api import expect

from db import review_writer, sources
from db.records import Item, Review

MARKUP = '<img src=x onerror="document.title=1"> IŞIKLI'


def test_reviews_are_found_by_a_part_of_a_title_and_show_every_field(
    page, conn, click_button, check_layout, monkeypatch
):
    monkeypatch.setattr("derlem.web.pages.reviews._COUNT_DEADLINE_SECONDS", 0)  # so a script requests each count
    source = sources.ensure_source(conn, "films", language="tr", rating_max=5)
    review = Review(
        item="m1",
        id="1",
        author="u1",
        author_name="Ayşe Işık",
        text=f"{MARKUP} eski",
        rating=4,
        rating_max=5,
        label="olumlu",
        verified=True,
        date=dt.date(2024, 5, 1),
        time=dt.time(9, 30),
        extra={"version": MARKUP},
    )
    others = [Review(item="m2", id=f"n{index}", text=f"sıradan film {index}") for index in range(30)]
    items = [Item(id="m1", title="Issız Adam"), Item(id="m2", title="Yağmur Adam")]
    review_writer.store_records(conn, source, [*items, review, *others])
    review_writer.store_records(conn, source, [replace(review, text=f"{MARKUP} yeni", reply="Teşekkürler")])

    page.goto("/reviews?q=siradan")
    expect(page.locator("#result-count")).to_contain_text("30 reviews")
    page.goto("/reviews?item=ıssız adam&q=ışıklı")
    expect(page.locator("article")).to_contain_text(MARKUP)
    expect(page.locator("mark")).to_have_text("IŞIKLI")
    page.goto("/reviews?item=adam")
    page.get_by_role("link", name="Yağmur Adam").click()
    expect(page.locator("#result-count")).to_contain_text("30 reviews")

    page.get_by_label("Item").fill("ıssı")
    expect(page.get_by_role("option", name="Issız Adam")).to_contain_text("1 review in films")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Item")).to_have_value("Issız Adam")
    page.get_by_label("Author").fill("ayse")
    page.get_by_role("option", name="Ayşe Işık").click()
    click_button("Search")
    expect(page.locator("#result-count")).to_contain_text("1 review,")
    check_layout()

    page.locator("article a").click()
    expect(page.locator("ins")).to_have_text("yeni")
    expect(page.locator("del")).to_have_text("eski")
    for text in ("olumlu", "verified", "2024-05-01 09:30", "Teşekkürler", f"version{MARKUP}", "Pseudonym"):
        expect(page.get_by_role("main")).to_contain_text(text)
    check_layout()
