import datetime as dt
import json
import tarfile
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import LayoutError
from crawler.extraction import saved_pages
from crawler.extraction.inference.reader import build_text_key
from crawler.extraction.json_reviews import responses
from crawler.extraction.page import Document, Link
from crawler.site_definitions import JsonApi

URL = "https://api.example/v1/reviews"


def extract(value, link=None, headers=None, **api):
    link = Link(link or URL, "json") if not isinstance(link, Link) else link
    body = value if isinstance(value, bytes) else json.dumps(value).encode()
    return responses.extract_response(link, Document(link.url, body, headers or {}), "tr", JsonApi(**api))


def slice_by_page(rows, query, name="page", first=1):
    start = (int(query.get(name, first)) - first) * 4
    return rows[start : start + 4]


def slice_by_offset(rows, query, name):
    start = int(query.get(name, 0))
    return rows[start : start + 4], start + 4 if start + 4 < len(rows) else None


def serve_link(rows, query):
    page, offset = slice_by_offset(rows, query, "at")
    return {"count": len(rows), "next": offset and f"{URL}?at={offset}", "results": page}


def serve_root_relative_link(rows, query):
    assert query["apikey"] == "k"
    page, offset = slice_by_offset(rows, query, "lastEvaluated")
    return {"reviews": page} | ({"nextUrl": f"/reviews?lastEvaluated={offset}"} if offset else {})


def serve_relay(rows, query):
    page, offset = slice_by_offset(rows, query, "after")
    page_info = {"hasNextPage": bool(offset), "endCursor": str(offset)}
    return {"data": {"reviews": {"nodes": page, "pageInfo": page_info}}}


def serve_token(rows, query):
    page, offset = slice_by_offset(rows, query, "pageToken")
    return {"reviews": page} | ({"nextPageToken": str(offset)} if offset else {})


def serve_endless_cursor(rows, query):
    start = int(query.get("cursor", 0))
    return {"success": 1, "reviews": rows[start : start + 4], "cursor": str(start + 4)}


API_STYLES = {
    "link": ("", serve_link),
    "link relative to the API's root": ("?apikey=k", serve_root_relative_link),
    "Relay cursor": ("", serve_relay),
    "token": ("", serve_token),
    "endless cursor": ("", serve_endless_cursor),
    "page in the URL": ("?page=1", slice_by_page),
    "page from 0": (
        "?page=0",
        lambda rows, query: {"content": slice_by_page(rows, query, first=0), "totalPages": -(-len(rows) // 4)},
    ),
    "page in the response": (
        "",
        lambda rows, query: {"data": slice_by_page(rows, query), "meta": {"current_page": int(query.get("page", 1))}},
    ),
    "only a total": ("", lambda rows, query: {"total_reviews": len(rows), "reviews": slice_by_page(rows, query)}),
    "offset in the URL": ("?paging.from=0", lambda rows, query: slice_by_offset(rows, query, "paging.from")[0]),
    "offset in the response": (
        "?Limit=4",
        lambda rows, query: {
            "Offset": int(query.get("Offset", 0)),
            "TotalResults": len(rows),
            "Results": slice_by_offset(rows, query, "Offset")[0],
        },
    ),
}


def read_all_pages(url, serve, **api):
    link = Link(url, "json")
    reviews = []
    while link:
        assert link.number < 10
        extraction = extract(serve(dict(parse_qsl(urlsplit(link.url).query))), link, **api)
        assert not extraction.is_unverified
        reviews += extraction.reviews
        link = extraction.next
    return reviews


@pytest.mark.parametrize("style", API_STYLES)
def test_paging_is_inferred(make_rows, style):
    query, serve = API_STYLES[style]
    for count in (3, 4, 8, 9, 14):
        rows = make_rows(count)
        reviews = read_all_pages(URL + query, lambda parameters, rows=rows: serve(rows, parameters))
        assert [review.id for review in reviews] == [str(row["id"]) for row in rows]
        assert {review.item for review in reviews} == {"api.example/v1"}


@pytest.mark.parametrize(
    ("paging", "serve"),
    [
        ({"by": "page", "parameter": "s"}, lambda rows, query: {"x": slice_by_page(rows, query, "s")}),
        ({"by": "offset", "parameter": "s"}, lambda rows, query: {"x": slice_by_offset(rows, query, "s")[0]}),
        (
            {"by": "cursor", "parameter": "s", "next": "y"},
            lambda rows, query: dict(zip("xy", slice_by_offset(rows, query, "s"), strict=True)),
        ),
    ],
)
def test_a_definition_sets_the_paging_and_the_fields(paging, serve):
    rows = [{"a": n, "b": {"c": [f"Yorum {n}"]}, "d": 3} for n in range(9)]
    fields = {"id": "a", "text": "b.c.0", "rating": "d"}
    api = {"reviews": "x", "paging": paging, "fields": fields, "rating_max": 10}
    reviews = read_all_pages(URL, lambda query: serve(rows, query), **api)
    assert [(review.id, review.text, review.rating, review.rating_max) for review in reviews] == [
        (str(n), f"Yorum {n}", 3, 10) for n in range(9)
    ]


def test_the_object_around_one_list_is_no_further_item(make_rows):
    rows = make_rows(6)
    reviews = read_all_pages(f"{URL}?page=1", lambda query: {"name": "Kettle", "reviews": slice_by_page(rows, query)})
    assert [review.item for review in reviews] == ["api.example/v1"] * 6


def test_a_list_of_items_is_paged_by_its_items(make_rows):
    products = [{"id": f"p{n}", "reviews": [] if 4 <= n < 8 else make_rows(2, start=2 * n)} for n in range(9)]
    reviews = read_all_pages(URL, lambda query: {"total": 9, "products": slice_by_page(products, query)})
    assert [review.item for review in reviews] == [f"api.example/v1#p{n}" for n in (0, 1, 2, 3, 8) for _ in "ab"]


def test_the_link_header_and_the_total_header_are_read(make_rows):
    headers = {"link": f'<{URL}?p=0>; rel="prev", <{URL}?p=2>; rel="next"', "x-total-count": "7"}
    extraction = extract(make_rows(4), headers=headers)
    assert (extraction.next.url, extraction.declared_count) == (f"{URL}?p=2", 7)


def test_a_next_link_to_another_host_is_not_followed(make_rows):
    extraction = extract({"results": make_rows(4), "next": "https://other.example/more?page=2"})
    assert (extraction.next, extraction.is_unverified) == (None, True)


def test_values_are_parsed_and_a_bad_one_loses_no_review(make_rows):
    rows = make_rows(3)
    rows[0] |= {"body": "<p>Az &amp; öz</p><p>İyi</p>", "created_at": 1709287200000, "reply": {"text": "Sağ olun"}}
    rows[1] |= {"rating": 0, "created_at": "0000-00-00"}
    first, second, _ = extract({"reviews": [*rows, rows[2]]}).reviews
    assert (first.text, first.date, first.reply) == ("Az & öz\nİyi", dt.date(2024, 3, 1), "Sağ olun")
    assert (first.rating, first.rating_max, first.extra) == (2, 5, {"extraction": "json"})
    assert (second.rating, second.date) == (None, None)


def test_an_access_key_is_no_part_of_the_item(make_rows):
    assert extract(make_rows(2), f"{URL}?passkey=secret&product=7&take=5").item == "api.example/v1?product=7"


@pytest.mark.parametrize("wrapper", [b"%b", b"\xef\xbb\xbf%b", b")]}',\n%b", b"/**/ cb_1.done(%b);\n"])
def test_jsonp_and_prefixes_are_removed(make_rows, wrapper):
    assert len(extract(wrapper % json.dumps({"reviews": make_rows(2)}).encode()).reviews) == 2


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (b"<html>Maintenance</html>", "not valid JSON"),
        (b'{"reviews": [{"id"', "not valid JSON"),
        ({"HasErrors": True, "Errors": [{"Message": "Bad passkey"}], "Results": [], "TotalResults": 0}, "Bad passkey"),
        ({"products": [{"name": "Kettle", "description": "A steel kettle", "price": 5, "rating": 4}]}, "no list"),
        ({}, "no list"),
    ],
)
def test_a_response_without_reviews_is_an_error(value, message):
    with pytest.raises(LayoutError, match=message):
        extract(value)


@pytest.mark.parametrize("second_page", ["empty", "repeated"])
def test_a_promised_page_must_have_new_reviews(make_rows, second_page):
    response = {"reviews": make_rows(4), "hasMore": True}
    link = extract(response, f"{URL}?page=1").next
    with pytest.raises(LayoutError, match="declared more reviews"):
        extract(response if second_page == "repeated" else {"reviews": []}, link)


_KEYS = "reviews text rating date id next total page cursor hasMore links rel href pagination html author reply"
_SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "5", "next", "/x", "http://[", "İyi ürün"])
)
_MEMBERS = st.sampled_from(_KEYS.split())
_VALUES = st.recursive(
    _SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_MEMBERS, inner), max_leaves=6
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.dictionaries(_MEMBERS, _VALUES, max_size=4), st.dictionaries(_MEMBERS, _VALUES, max_size=3))
def test_any_json_gives_storable_reviews_or_a_layout_error(metadata, fields):
    row = {"text": "Gayet iyi bir ürün", "rating": 4, "date": "2024-01-02"}
    with suppress(LayoutError):
        extraction = extract(metadata | {"reviews": [row | fields, row]})
        assert [review.get_validation_error() for review in extraction.reviews if review.get_validation_error()] == []


def test_real_responses_and_page_states_give_their_reviews_and_nothing_else(real_data, tmp_path):
    with tarfile.open(real_data / "platforms.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    samples = json.loads((tmp_path / "platforms/expected.json").read_text())
    names = [
        name for name in samples if name.endswith(".json") or name.startswith(("trustpilot", "hepsi", "goodreads"))
    ]
    assert len(names) == 9
    for name in names:
        reviews = saved_pages.extract_saved_page(tmp_path / "platforms" / name, samples[name]["url"]).reviews
        extracted = [(build_text_key(review.text)[:20], review.rating or 0) for review in reviews]
        expected = [
            (build_text_key(sample["begins"])[:20], sample["rating"] or 0) for sample in samples[name]["reviews"]
        ]
        assert sorted(extracted) == sorted(expected), name
        assert all(review.date for review in reviews), name
