"""Inferred reviews together with a page's markup and links."""

import json
import re

import pytest

from crawler.extraction import generic_extractor
from crawler.extraction.inference.layout import Layout
from crawler.extraction.inference.layout_cache import LayoutCache
from crawler.extraction.page import Document, Link
from crawler.extraction.saved_pages import build_review_rows

URL = "https://shop.example/p/kettle"
TEXTS = [f"Review number {n} says that the kettle boils a litre in about {n + 2} minutes." for n in range(30)]


def render_card(n, text=None, extra=""):
    return f"""<div class="review"><span title="{n % 5 + 1} stars"></span><b class="author">Buyer {chr(65 + n)}.</b>
    <time>2024-05-{n + 1:02}</time>{extra}<p class="text">{text or TEXTS[n]}</p></div>"""


def describe_review(n, text=None):
    return {"@type": "Review", "author": f"Buyer {chr(65 + n)}.", "reviewBody": text or TEXTS[n], "upvoteCount": n}


def extract(cards, marked=(), after="", url=URL, layouts=None):
    product = json.dumps({"@type": "Product", "name": "Kettle", "review": list(marked)})
    html = f"""<script type="application/ld+json">{product}</script><h1>Kettle</h1>
    <section><div id="list">{"".join(cards)}</div>{after}</section>"""
    return generic_extractor.extract_page(Link(url, "page"), Document(url, html.encode()), "en", layouts)


def test_five_marked_reviews_among_thirty_cards_come_once():
    reviews = extract(map(render_card, range(30)), map(describe_review, range(5))).reviews
    assert [review.text for review in reviews] == TEXTS
    assert [review.helpful_yes for review in reviews[:6]] == [0, 1, 2, 3, 4, None]
    assert all(review.rating and review.date and review.item == "shop.example/p/kettle" for review in reviews)


def test_marked_review_without_a_card_is_kept():
    reviews = extract(map(render_card, range(3)), [describe_review(0), describe_review(9)]).reviews
    assert [review.text for review in reviews] == [*TEXTS[:3], TEXTS[9]]


def test_complete_markup_is_read_as_it_is():
    extraction = extract(map(render_card, range(3)), map(describe_review, range(3)))
    assert extraction.layout_key is None
    assert [(review.text, review.rating) for review in extraction.reviews] == [(text, None) for text in TEXTS[:3]]


def test_equal_texts_by_different_authors_stay_apart():
    cards = [render_card(0, "Great!"), render_card(1, "Great!"), *map(render_card, range(2, 6))]
    reviews = extract(cards, [describe_review(1, "Great!")]).reviews
    assert [(review.text, review.helpful_yes) for review in reviews[:2]] == [("Great!", None), ("Great!", 1)]
    assert len(reviews) == 6


@pytest.mark.parametrize("is_card_cut", [True, False])
def test_whole_text_wins_over_a_preview(is_card_cut):
    preview = f"{TEXTS[0][:45]}…"
    card = render_card(0, f'{preview} <a href="/r/1">Read more</a>' if is_card_cut else None)
    extraction = extract([card, *map(render_card, (1, 2))], [describe_review(0, None if is_card_cut else preview)])
    assert ([review.text for review in extraction.reviews], extraction.preview_count) == (TEXTS[:3], 0)


def test_preview_is_printed_with_a_flag_but_is_no_review():
    extraction = extract([render_card(0, 'It boils… <a href="/r/1">Read more</a>'), *map(render_card, (1, 2))])
    assert ([review.text for review in extraction.reviews], extraction.preview_count) == (TEXTS[1:3], 1)
    assert [row["text"] for row in build_review_rows(extraction) if row["extra"].get("truncated")] == ["It boils…"]


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        ('<a href="?yorumSayfa=2">Sonraki ›</a>', f"{URL}?yorumSayfa=2"),
        ('<ul><li><span>1</span></li> <li><a href="?p=2">2</a></li><li><a href="?p=3">3</a></li></ul>', f"{URL}?p=2"),
        ('<a href="/p/kettle/comment-page-4/#comments">« Older Comments</a>', f"{URL}/comment-page-4/"),
        ('<a href="/p/toaster">Next</a><a href="?r=9">»</a><a href="?r=2">›</a>', f"{URL}?r=2"),
        ('<a href="/p/kettle-lid">Next</a>', None),
        ('<a class="next" rel="next" href="#">Next</a>', None),
        ('<a class="next" href="javascript:void(0)">Next</a>', None),
    ],
)
def test_next_page_is_that_of_the_reviews(links, expected):
    next_link = extract(map(render_card, range(3)), after=links).next
    assert (next_link and next_link.url) == expected


def test_layout_gains_a_title_that_earlier_pages_lacked():
    layouts = LayoutCache()
    first = extract(map(render_card, range(8)), layouts=layouts)
    layouts = LayoutCache(layouts.pop_unsaved())
    second = extract([render_card(9, extra='<h3 class="title">Fast</h3>')], layouts=layouts)
    assert (second.reviews[0].title, second.layout_key) == ("Fast", first.layout_key)
    assert layouts.pop_unsaved()[0].selectors["title"] == {"css": "h3.title"}


def test_stored_layout_does_not_read_the_comments_of_the_shops_blog():
    layouts = LayoutCache()
    extract(map(render_card, range(8)), layouts=layouts)
    comments = [re.sub("<span.*?</span>", "", render_card(n)).replace("review", "comment") for n in range(3)]
    layouts.store_layout(URL, Layout(card="div.comment", text="p.text", date="time", sample_size=8))
    assert extract(comments, url="https://shop.example/blog/descaling", layouts=layouts).reviews == []
    assert len(extract(comments, layouts=layouts).reviews) == 3
