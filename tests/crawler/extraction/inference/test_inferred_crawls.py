"""Crawls of a loopback shop whose reviews are in plain HTML."""

import json
import re
from dataclasses import dataclass

import pytest

from crawler.extraction.inference import layout_cache
from crawler.reparse import reparse_source
from crawler.urls import strip_review_page_suffix
from derlem.practice.site import Response

PAGE_SIZE = 4
AUTHORS = ["Ada", "Berk", "Ceren", "Dilan", "Emre", "Funda", "Gül", "Hakan", "Işık", "Jale"]


@dataclass
class Entry:
    id: int
    author: str
    rating: int
    text: str
    reply: str = ""

    @property
    def date(self):
        return f"{self.id % 28 + 1:02}.03.2024"


def render_plain_card(entry):
    """Nothing names it as a review, so a page with one card needs the layout of another page."""
    reply = entry.reply and f'<div class="cevap"><p>{entry.reply}</p></div>'
    return f"""<div class="kutu" data-id="{entry.id}"><span>{"★" * entry.rating}{"☆" * (5 - entry.rating)}</span>
    <b class="kim">{entry.author}</b><i class="gun">{entry.date}</i><p class="yazi">{entry.text}</p>{reply}</div>"""


def render_redesigned_card(entry):
    return f"""<article class="review" data-review-id="r{entry.id}x"><span title="{entry.rating} yıldız"></span>
    <cite>{entry.author}</cite><time>{entry.date}</time><div class="review-text">{entry.text}</div></article>"""


@dataclass
class Shop:
    products: dict[str, list[Entry]]
    render_card: object = render_plain_card
    marked_count: int = 0  # of a product's reviews that its JSON-LD lists
    empty_message: str = "<p>Henüz yorum yapılmamış.</p>"

    def __call__(self, path):
        if path == "/":
            return Response("".join(f'<a href="/urun/{name}">{name}</a>' for name in self.products))
        match = re.fullmatch(r"/urun/(\w+)(?:/yorumlar/(\d+))?", path)
        if not match or match[1] not in self.products:
            return Response("not here", 404)
        name, number = match[1], int(match[2] or 1)
        entries = self.products[name]
        shown = entries[(number - 1) * PAGE_SIZE :][:PAGE_SIZE]
        next_href = f"/urun/{name}/yorumlar/{number + 1}" if len(entries) > number * PAGE_SIZE else "#"
        return Response(
            f"""<html lang="tr"><body>{self.render_markup(name, number)}<h1>{name}</h1><section>
            <div id="liste">{"".join(map(self.render_card, shown)) or self.empty_message}</div>
            <a class="next" href="{next_href}">Sonraki</a></section></body></html>"""
        )

    def render_markup(self, name, number):
        reviews = [
            {"@type": "Review", "author": entry.author, "reviewBody": entry.text}
            for entry in self.products[name][: self.marked_count * (number == 1)]
        ]
        product = {"@type": "Product", "name": name, "review": reviews}
        return f'<script type="application/ld+json">{json.dumps(product)}</script>' if self.marked_count else ""


def build_entries(first_id, count):
    return [
        Entry(first_id - 7 * n, AUTHORS[n], n % 5 + 1, f"{AUTHORS[n]} için {first_id} numaralı ürün gayet iyi çıktı.")
        for n in range(count)
    ]


@pytest.fixture
def shop():
    return Shop({"fincan": build_entries(3900, 1), "demlik": build_entries(1900, 10), "tava": build_entries(2900, 3)})


@pytest.fixture
def shop_site(start_site, shop):
    return start_site(shop)


def list_expected(shop):
    return sorted(
        (f"127.0.0.1/urun/{name}", entry.text, entry.rating) for name in shop.products for entry in shop.products[name]
    )


def test_shop_is_crawled_through_edits_replies_and_deletions(crawl, shop, shop_site, read_stored):
    report = crawl(shop_site, "/")
    assert (report.problems, report.new) == ([], 14)
    assert read_stored("item", "text", "rating") == list_expected(shop)
    assert {extra["extraction"] for extra in read_stored("id", "extra") for extra in extra[1:]} == {"inferred"}

    entries = shop.products["demlik"]
    entries[5].text = "İki ay sonra kulpu koptu, puanımı geri alıyorum."
    entries[8].reply = "Geri bildiriminiz için teşekkür ederiz."
    del entries[1]
    shop.products["fincan"].clear()
    shop.products["tava"].insert(0, Entry(5000, "Kerem", 2, "Dibi tutuyor, tavsiye etmiyorum."))
    report = crawl(shop_site, "/")
    assert (report.problems, report.new, report.edited, report.gone) == ([], 1, 1, 2)
    assert read_stored("item", "text", "rating") == list_expected(shop)
    assert (entries[7].text, entries[7].reply) in read_stored("text", "reply")


def test_stored_selectors_spare_the_next_crawl_its_inference(crawl, shop, shop_site, monkeypatch, database):
    crawl(shop_site, "/")
    inferred_urls = []
    monkeypatch.setattr(layout_cache, "infer_reviews", lambda document, _: inferred_urls.append(document.url))
    report = crawl(shop_site, "/")
    assert (report.problems, report.reviews, report.new, report.edited) == ([], 14, 0, 0)
    assert [url for url in inferred_urls if "/urun/" in url] == []
    outcome = reparse_source(database, "s").outcome
    assert (outcome.unchanged, outcome.new, outcome.edited) == (14, 0, 0)


def test_one_review_page_before_any_other_is_read_in_the_same_crawl(crawl, shop, shop_site, read_stored):
    shop_site.rules["/urun/fincan"] = lambda _, reply: reply.body + '<a href="/urun/tava">tava</a>'
    assert crawl(shop_site, "/urun/fincan").problems == []
    assert len(read_stored("text")) == 4


def test_new_layout_is_noticed_and_keeps_every_identity(crawl, shop, shop_site, read_stored):
    crawl(shop_site, "/")
    stored = read_stored("id", "text")
    shop.render_card = render_redesigned_card
    report = crawl(shop_site, "/")
    assert (report.problems, report.new, report.gone) == ([], 0, 0)
    assert any("layout" in note for note in report.notes)
    assert read_stored("id", "text") == stored

    del shop.products["tava"][0]
    report = crawl(shop_site, "/")
    assert (report.problems, report.notes, report.new, report.gone) == ([], [], 0, 1)


def test_review_that_is_missing_after_a_change_of_layout_is_not_gone(crawl, shop, shop_site, read_stored):
    crawl(shop_site, "/")
    shop.render_card = render_redesigned_card
    del shop.products["tava"][0]
    for _ in range(2):
        report = crawl(shop_site, "/")
        assert "layout has changed" in report.problems[0].cause
        assert len(read_stored("text")) == 14
    assert crawl(shop_site, "/", accept_changes=True).gone == 1


@pytest.mark.parametrize("marked_count", [0, -1], ids=["no markup", "markup of the product alone"])
def test_layout_that_cannot_be_read_marks_nothing_gone(crawl, shop, shop_site, read_stored, marked_count):
    shop.products = {"tava": shop.products["tava"], "kase": build_entries(4900, 2)}
    if marked_count:
        shop.render_markup = lambda name, _: (
            f'<script type="application/ld+json">{{"@type": "Product", "name": "{name}"}}</script>'
        )
    crawl(shop_site, "/")
    shop_site.rules["/urun/tava"] = lambda _, reply: re.sub(r'(?s)<div id="liste">.*</div>', "<x-list>", reply.body)
    report = crawl(shop_site, "/")
    assert not report.healthy
    assert len(read_stored("text")) == 5


def test_markup_and_cards_give_each_review_once_as_the_markup_moves_on(crawl, shop, shop_site, read_stored):
    shop.marked_count = 2
    assert crawl(shop_site, "/").problems == []
    assert [row[:2] for row in list_expected(shop)] == read_stored("item", "text")
    for name, first_id in (("demlik", 7900), ("fincan", 8900)):
        shop.products[name][:0] = build_entries(first_id, 2)
    report = crawl(shop_site, "/")
    assert (report.problems, report.new, report.gone) == ([], 4, 0)
    assert read_stored("item", "text", "rating") == list_expected(shop)


def test_preview_is_not_stored_and_does_not_replace_the_whole_text(crawl, shop, shop_site, read_stored):
    crawl(shop_site, "/urun/tava")
    expected = read_stored("text")
    for entry in (shop.products["tava"][0], new_entry := Entry(5000, "Kerem", 2, "Dibi tutuyor ve sapı gevşiyor")):
        entry.text = f'{entry.text[:25]}… <a href="/urun/tava?yorum=1">Devamını oku</a>'
    shop.products["tava"].append(new_entry)
    report = crawl(shop_site, "/urun/tava")
    assert (report.problems, report.gone) == ([], 0)
    assert read_stored("text") == expected
    assert any(re.match("2 .*preview", note) for note in report.notes)


def test_an_items_page_and_its_page_of_reviews_give_one_item(crawl, site, read_stored):
    crawl(site, "/filmler/film-2/", plan={"kind": "schema"})
    film_reviews = [(text, item) for text, item in read_stored("text", "item") if text.startswith("Yorum 2.")]
    assert film_reviews == [(f"Yorum 2.{index}", "127.0.0.1/filmler/film-2") for index in range(3)]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("shop.example/kettle/user-reviews", "shop.example/kettle"),
        ("shop.example/su-isitici-p-12-yorumlari?renk=mavi", "shop.example/su-isitici-p-12?renk=mavi"),
        ("shop.example/reviews/kettle", "shop.example/reviews/kettle"),
        ("shop.example/kettle-review", "shop.example/kettle-review"),
    ],
)
def test_only_a_final_segment_that_names_reviews_is_stripped(key, expected):
    assert strip_review_page_suffix(key) == expected
