import base64
import html
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import CrawlerError
from crawler.extraction import generic_extractor, saved_pages
from crawler.extraction.page import Document, Link
from crawler.files.reader import read
from db.records import Review

URL = "https://shop.example/p/kettle"


def extract(markup):
    document = Document(URL, f'<meta charset="utf-8"><h1>Kettle</h1>{markup}'.encode(errors="replace"))
    return generic_extractor.extract_page(Link(URL, "page"), document, "tr")


def render_flight(rows):
    text = rows[0]["body"]
    payload = f"1a:T{len(text.encode()):x},{text}5:" + json.dumps(
        ["$", "div", {"reviews": [rows[0] | {"body": "$1a"}, *rows[1:]]}]
    )
    return "".join(
        f"<script>self.__next_f.push([1,{json.dumps(part)}])</script>" for part in (payload[:99], payload[99:])
    )


def render_nuxt(rows):
    payload = []

    def add(value):
        index = len(payload)
        payload.append(value)
        if isinstance(value, dict):
            payload[index] = {key: add(member) for key, member in value.items()}
        elif isinstance(value, list):
            payload[index] = [add(member) for member in value]
        return index

    payload.append(["ShallowReactive", 1])
    add({"data": {"reviews": rows}})
    return f'<script type="application/json" id="__NUXT_DATA__">{json.dumps(payload)}</script>'


def render_apollo(rows):
    cache = {f"Review:{row['id']}": {"__typename": "Review", **row} for row in rows}
    return f"<script>window.__APOLLO_STATE__={json.dumps(cache)};start()</script>"


def render_literal(rows):
    objects = ("{" + "".join(f"{key}: {value!r}, " for key, value in row.items()) + "title: undefined}" for row in rows)
    return f"<script>var a = {{}}; window.__x = {{reviews: [{', '.join(objects)},]}}; var b = [1];</script>"


RENDERERS = {
    "Next.js": lambda rows: (
        '<script id="__NEXT_DATA__" type="application/json">'
        + json.dumps({"props": {"pageProps": {"reviews": rows}}})
        + "</script>"
    ),
    "assignment": lambda rows: f"<script>if (x) {{ y() }}\nwindow.__x = {json.dumps({'reviews': rows})};</script>",
    "JSON.parse": lambda rows: f"<script>x = JSON.parse({json.dumps(json.dumps({'reviews': rows}))})</script>",
    "single quotes": lambda rows: (
        f"<script>x = JSON.parse('{json.dumps({'reviews': rows}, ensure_ascii=False)}')</script>"
    ),
    "attribute": lambda rows: f'<div data-props="{html.escape(json.dumps({"reviews": rows}))}"></div>',
    "server components": render_flight,
    "Nuxt": render_nuxt,
    "Apollo": render_apollo,
    "JavaScript literal": render_literal,
}


@pytest.mark.parametrize("style", RENDERERS)
def test_state_in_a_page_is_read(make_rows, style):
    rows = make_rows(3)
    extraction = extract(RENDERERS[style](rows))
    assert [(review.id, review.text, review.rating, review.title) for review in extraction.reviews] == [
        (str(row["id"]), row["body"], row["rating"], None) for row in rows
    ]
    assert {(review.item, review.extra["extraction"]) for review in extraction.reviews} == {
        ("shop.example/p/kettle", "state")
    }


def test_markup_and_state_give_each_review_once(make_rows, product):
    rows = make_rows(5)
    marked = [{"reviewBody": row["body"], "author": row["author_name"]} for row in rows[:2]]
    extraction = extract(product("Kettle", marked) + RENDERERS["Next.js"](rows))
    assert [review.text for review in extraction.reviews] == [row["body"] for row in rows]


def test_the_reviews_of_related_products_are_left_out(make_rows):
    products = [{"name": "Pan", "reviews": make_rows(4, start=10)}, {"name": "Kettle", "reviews": make_rows(2)}]
    extraction = extract(f"<script>window.__x = {json.dumps({'products': products})}</script>")
    assert [review.id for review in extraction.reviews] == ["9001", "9002"]


def test_state_that_holds_only_the_first_page_says_so(make_rows):
    def extract_state(metadata):
        return extract(f"<script>x = {json.dumps({'reviews': make_rows(2)} | metadata)}</script>")

    assert extract_state({"totalCount": 40}).declared_count == 40
    assert extract_state({"pageInfo": {"hasNextPage": True}}).is_unverified


@pytest.mark.parametrize(
    "script",
    [
        "<script>x = " + '{"reviews":' * 50_000 + "</script>",
        "<script>x = " + "[{review: " * 50_000 + "</script>",
        "<script>" + 'x = {"review": f(), ' * 20_000 + "</script>",
        "<script>review; " + "JSON.parse('" * 20_000 + "</script>",
        '<script id="__NUXT_DATA__">' + json.dumps([*([n, n] for n in range(1, 60)), "review"]) + "</script>",
    ],
    ids=["nested JSON", "nested literal", "many errors", "unclosed strings", "exponential references"],
)
def test_a_degenerate_script_gives_no_review(script):
    assert extract(script).reviews == []


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"{}[]:,'\"\\/*`()\n\0é", "x=", "a", "1", "-.", "0x", "undefined", "=>", "//"]), max_size=30
    )
)
def test_no_script_raises(tokens):
    assert extract(f"<script>x = [{{review: {''.join(tokens)}</script>").reviews == []


def build_entry(url, media_type, text, **content):
    response = {"status": 200, "headers": [], "content": {"mimeType": media_type, "text": text, **content}}
    return {"request": {"method": "GET", "url": url, "headers": []}, "response": response}


def test_a_har_file_gives_each_page_its_responses(make_rows, tmp_path):
    def build_api_entry(query, rows):
        body = base64.b64encode(json.dumps({"reviews": rows}).encode()).decode()
        return build_entry(f"https://api.example/reviews?{query}", "application/json", body, encoding="base64")

    entries = [
        build_entry(URL, "text/html", "<h1>Çaydanlık</h1>"),
        build_api_entry("product=1&page=1", make_rows(3)),
        build_api_entry("product=1&page=2", make_rows(2, start=4)),
        build_api_entry("product=1&page=1", make_rows(3)),
        build_entry("https://api.example/cart", "application/json", '{"items": [{"name": "Pan", "price": 5}]}'),
        {"request": None},
        build_entry("https://shop.example/p/pan", "text/html", "<h1>Tava</h1>"),
        build_api_entry("product=2&page=1", make_rows(2, start=10)),
    ]
    path = tmp_path / "shop.har"
    path.write_text(json.dumps({"log": {"entries": entries}}))
    rows = list(saved_pages.build_review_rows(saved_pages.extract_saved_page(path)))
    assert [row["item_title"] for row in rows] == ["Çaydanlık"] * 5 + ["Tava"] * 2
    imported = [record.id for record in read([path], language="tr") if isinstance(record, Review)]
    assert imported == [row["id"] for row in rows]


def test_a_har_file_without_bodies_is_an_error(tmp_path):
    path = tmp_path / "shop.har"
    path.write_text(json.dumps({"log": {"entries": [build_entry(URL, "text/html", None)]}}))
    with pytest.raises(CrawlerError, match="save it with its content"):
        saved_pages.extract_saved_page(path)
