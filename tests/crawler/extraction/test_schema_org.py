import datetime as dt
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.extraction import schema_org
from crawler.extraction.page import Document


def extract_markup(html):
    return schema_org.extract_page(
        Document("https://shop.example/p/1?page=2", f'<meta charset="utf-8">{html}'.encode()), "tr"
    )


def wrap_json_ld(value):
    return f'<script type="application/ld+json">{value if isinstance(value, str) else json.dumps(value)}</script>'


@pytest.mark.parametrize(
    "html",
    [
        wrap_json_ld(
            {
                "@graph": [
                    {"@type": "Product", "@id": "#p", "name": "Çaydanlık"},
                    {
                        "@type": "https://schema.org/Review",
                        "itemReviewed": {"@id": "#p"},
                        "author": [{"name": "Ece"}],
                        "datePublished": "2020-03-04T23:00:00-08:00",
                        "reviewRating": {"ratingValue": "8,5", "bestRating": 10},
                        "reviewBody": "Az &amp; öz",
                    },
                ]
            }
        ),
        """<div itemscope itemtype="http://schema.org/Product"><h2 itemprop="name">Çaydanlık</h2>
        <div itemprop="review" itemscope itemtype="http://schema.org/Review"><a itemprop="author" href="/u">Ece</a>
        <time itemprop="datePublished">4 Mart 2020</time><p itemprop="reviewBody">Az &amp; öz</p>
        <span itemprop="reviewRating" itemscope><b itemprop="ratingValue">8.5</b>
        <i itemprop="bestRating">10</i></span>""",
        """<div prefix="s: https://schema.org/" typeof="s:Product"><h2 property="s:name">Çaydanlık</h2>
        <div property="s:review" typeof="s:Review"><span property="s:author">Ece</span>
        <meta property="s:datePublished" content="04.03.2020"><p property="s:reviewBody">Az &amp; öz</p>
        <span property="s:reviewRating" typeof="s:Rating"><b property="s:ratingValue">8.5/10</b></span>""",
    ],
    ids=["json-ld", "microdata", "rdfa"],
)
def test_each_syntax_gives_the_same_review(html):
    extraction = extract_markup(wrap_json_ld("{broken") + html)
    [review] = extraction.reviews
    assert (review.item, extraction.items[0].title) == ("shop.example/p/1", "Çaydanlık")
    assert (review.author_name, review.date, review.text) == ("Ece", dt.date(2020, 3, 4), "Az & öz")
    assert (review.rating, review.rating_max) == (8.5, 10)


def test_malformed_json_ld_is_parsed_leniently():
    block = '//<![CDATA[\n{"@type": "Review", "reviewBody": "bir\niki <3 & <Kuyu>",}\n//]]>'
    assert [review.text for review in extract_markup(wrap_json_ld(block)).reviews] == ["bir\niki <3 & <Kuyu>"]


def test_an_id_shared_by_all_reviews_is_discarded():
    nodes = [
        {"@type": "Review", "@id": "review", "reviewBody": text, "author": {"url": "/me", "name": text}}
        for text in "ab"
    ]
    assert [(review.id, review.author, review.text) for review in extract_markup(wrap_json_ld(nodes)).reviews] == [
        (None, None, "a"),
        (None, None, "b"),
    ]


json_keys = st.sampled_from(
    ["@type", "@id", "@graph", "review", "reviewBody", "reviewRating", "ratingValue", "bestRating"]
)
json_keys |= st.sampled_from(
    ["author", "name", "url", "itemReviewed", "datePublished", "aggregateRating", "reviewCount"]
)
json_scalars = (
    st.none()
    | st.integers(-5, 10**20)
    | st.sampled_from(["Review", "Product", "#a", "", "0", "http://[", "/x", "2020-13-45"])
)


@given(
    st.recursive(
        json_scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(json_keys, inner, max_size=6)
    )
)
def test_any_json_gives_only_storable_reviews(value):
    block = [value, {"@type": "Review", "reviewBody": "x"} | (value if isinstance(value, dict) else {})]
    assert all(review.get_validation_error() is None for review in extract_markup(wrap_json_ld(block)).reviews)


def extract_product_reviews(*reviews, **product):
    nodes = [{"@type": "Review", "reviewBody": f"text {number}"} | review for number, review in enumerate(reviews)]
    graph = [
        {"@type": "Product", "name": "P", "review": nodes} | product,
        {"@id": "#split", "reviewRating": {"ratingValue": 2}},
    ]
    return extract_markup(f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>').reviews


@pytest.mark.parametrize(
    ("rating_node", "expected"),
    [
        ({"ratingValue": "4 out of 10"}, (4, 10)),
        ({"ratingValue": "4,5 Sterne von 5"}, (4.5, 5)),
        ({"ratingValue": "5 üzerinden 2"}, (2, 5)),
        ({"ratingValue": "7 / 10"}, (7, 10)),
        ({"ratingValue": -2, "worstRating": -2, "bestRating": 2}, (None, None)),
        ({"ratingValue": 0}, (None, None)),
        ({"ratingValue": 0, "bestRating": 1}, (0, 1)),
        ({"ratingValue": 0, "worstRating": 1}, (None, None)),
        ({"ratingValue": 0, "worstRating": 0}, (0, 5)),
        ([{"reviewAspect": "price", "ratingValue": 1}, {"ratingValue": 5}], (5, 5)),
    ],
)
def test_a_rating_is_read_on_its_own_scale(rating_node, expected):
    [review] = extract_product_reviews({"reviewRating": rating_node})
    assert (review.rating, review.rating_max) == expected


@pytest.mark.parametrize(("other_rating", "rating_max"), [(9, 10), (5, 5)])
def test_the_aggregate_scale_applies_if_a_rating_exceeds_the_default(other_rating, rating_max):
    reviews = extract_product_reviews(
        *({"reviewRating": {"ratingValue": n}} for n in (4, other_rating)), aggregateRating={"bestRating": 10}
    )
    assert [(review.rating, review.rating_max) for review in reviews] == [(4, rating_max), (other_rating, rating_max)]


def test_labelled_ids_split_nodes_and_text_that_looks_like_a_tag():
    author = {"identifier": {"@type": "PropertyValue", "name": "userId", "value": "u1"}}
    [review] = extract_product_reviews({"@id": "#split", "author": author, "reviewBody": "if a<b and c>d then"})
    assert (review.author, review.rating, review.text) == ("u1", 2, "if a<b and c>d then")


def test_type_and_id_are_aliases_of_the_keywords():
    product = {"type": "Product", "id": "#p", "name": "Çaydanlık"}
    review = {
        "type": "Review",
        "id": 1,
        "itemReviewed": {"id": "#p"},
        "author": {"type": "Person", "id": 1, "name": "Ece"},
    }
    extraction = extract_markup(wrap_json_ld({"@graph": [product, review | {"reviewBody": "İyi"}]}))
    assert [(review.text, review.author_name, review.title) for review in extraction.reviews] == [("İyi", "Ece", None)]
    assert extraction.items[0].title == "Çaydanlık"


@pytest.mark.parametrize(
    "count_link",
    [
        '<a href="/hotel-g188590#reviews" property="reviewCount" content="72">seventy-two reviews</a>',
        '<a href="/hotel-g188590#reviews" property="reviewCount">72 reviews</a>',
        '<a href="/hotel-g188590#reviews" property="schema:reviewCount">72 reviews</a>',
    ],
)
def test_a_number_is_not_read_from_the_url_of_a_link_or_an_image(count_link):
    extraction = extract_markup(
        f"""<div vocab="https://schema.org/" typeof="Hotel"><h1 property="name">Kule</h1>
        <div property="aggregateRating" typeof="AggregateRating">{count_link}</div>
        <div property="review" typeof="Review"><a property="headline" href="/r/55">Quiet</a>
        <a property="url" href="/r/55">link</a><p property="reviewBody">We slept well.</p>
        <div property="reviewRating" typeof="Rating"><img property="ratingValue" content="4" src="/2.gif">"""
    )
    [review] = extraction.reviews
    assert (extraction.declared_count, review.rating, review.title, review.id) == (72, 4, "Quiet", "shop.example/r/55")
