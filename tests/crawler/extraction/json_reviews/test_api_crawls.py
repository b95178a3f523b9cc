"""Crawls of JSON APIs and of widgets. Every widget's endpoint is replaced by a loopback server."""

import datetime as dt
import json
from urllib.parse import parse_qsl, urlsplit

import pytest

from crawler import widget_definitions
from crawler.crawl import crawl as run_crawl
from crawler.errors import CrawlerError
from crawler.plan import Plan
from crawler.preview import preview_url
from crawler.reparse import reparse_source
from crawler.spider import Options
from crawler.state import archive
from db import sources
from derlem.practice.site import Response

YOTPO_KEY = "k" * 40
YOTPO_PAGE = (
    f'<script type="application/json" src="//staticw2.yotpo.com/{YOTPO_KEY}/widget.js"></script>'
    '<div class="yotpo yotpo-main-widget" data-product-id="77"></div>'
)


def reply_json(value, **headers):
    return Response(json.dumps(value), headers={"content-type": "application/json"} | headers)


def parse_query(path):
    return dict(parse_qsl(urlsplit(path).query))


def get_page(rows, path, size=4):
    start = (int(parse_query(path).get("page", 1)) - 1) * size
    return rows[start : start + size]


@pytest.mark.parametrize("has_total", [True, False])
def test_an_api_is_crawled_through_edits_and_deletions(crawl, mock_site, make_rows, read_stored, database, has_total):
    rows = [row | {"product_id": f"p{index % 3}"} for index, row in enumerate(make_rows(9))]
    mock_site.rules["/api/reviews.*"] = lambda path, _: reply_json(
        {"reviews": get_page(rows, path)} | ({"total": len(rows)} if has_total else {})
    )
    report = crawl(mock_site, "/api/reviews?page=1")
    assert (report.problems, report.notes, report.new, report.items) == ([], [], 9, 3)
    rows[0]["body"] = "Bir ay sonra bozuldu."
    del rows[5]  # the last page becomes empty
    report = crawl(mock_site, "/api/reviews?page=1")
    assert (report.problems, report.new, report.edited, report.gone) == ([], 0, 1, 1)
    assert read_stored("text") == sorted(row["body"] for row in rows)
    outcome = reparse_source(database, "s").outcome
    assert (outcome.new, outcome.edited) == (0, 0)


@pytest.mark.parametrize(
    "reply",
    [
        Response("", 500),
        Response("", 404),
        Response("", 403),
        Response("<h1>Oops</h1>"),
        reply_json({"reviews": [], "total": 9}),
        reply_json({"error": "busy"}),
    ],
    ids=["500", "404", "403", "HTML", "empty", "error"],
)
def test_a_bad_page_of_an_api_marks_nothing_gone(crawl, mock_site, make_rows, read_stored, reply):
    rows = make_rows(9)
    mock_site.rules[r"/api\?page=[13]"] = lambda path, _: reply_json({"reviews": get_page(rows, path), "total": 9})
    mock_site.rules[r"/api\?page=2"] = mock_site.rules[r"/api\?page=[13]"]
    crawl(mock_site, "/api?page=1")
    mock_site.rules[r"/api\?page=2"] = reply
    assert not crawl(mock_site, "/api?page=1").healthy
    assert len(read_stored("text")) == 9


def test_new_only_stops_at_the_stored_reviews(crawl, mock_site, make_rows):
    rows = make_rows(12, start=2)
    mock_site.rules["/api.*"] = lambda path, _: reply_json({"reviews": get_page(rows, path), "total": len(rows)})
    crawl(mock_site, "/api")
    rows[:0] = make_rows(1)
    mock_site.requests.clear()
    assert crawl(mock_site, "/api", new_only=True).new == 1
    assert mock_site.list_paths("api") == ["/api"]


def test_a_definition_builds_each_items_api_url(crawl, mock_site, make_rows, read_stored, tmp_path):
    definition = tmp_path / "shop.toml"
    definition.write_text(
        'base_url = "https://shop.example"\nlanguage = "tr"\nrating_max = 10\n'
        "[items]\nid = '/p/(\\d+)'\n"
        '[api]\nurl = "/data/{id}"\npaging = { by = "offset", parameter = "n" }'
    )
    rows = {"/data/1": make_rows(3), "/data/2": make_rows(2, start=5)}
    mock_site.rules = {
        "/": '<a href="/p/1">1</a><a href="/p/2">2</a>',
        "/p/.": lambda path, _: f"<h1>Ürün {path[-1]}</h1>",
        "/data/.*": lambda path, _: reply_json(rows[path[:7]][int(parse_query(path).get("n", 0)) :][:2]),
    }
    assert crawl(mock_site, str(definition)).problems == []
    assert read_stored("item_title", "rating_max") == [("Ürün 1", 10)] * 3 + [("Ürün 2", 10)] * 2


def test_the_responses_that_a_page_fetches_are_read_and_paged(
    crawl, mock_site, make_rows, product, read_stored, database, browser
):
    rows = make_rows(6)
    rows[0]["extra"] = "</script> <!--"
    marked = [{"reviewBody": row["body"], "author": row["author_name"]} for row in rows[:4]]
    mock_site.rules = {
        "/kettle": product("Kettle", marked, extra='<script>fetch("/api?page=1").then(each => each.json())</script>'),
        "/api.*": lambda path, _: reply_json({"reviews": get_page(rows, path), "total": len(rows)}),
    }
    report = crawl(mock_site, "/kettle")
    assert (report.problems, report.rendered) == ([], 1)
    assert read_stored("item_title", "text") == sorted(("Kettle", row["body"]) for row in rows)
    assert reparse_source(database, "s").outcome.unchanged == 6


@pytest.fixture
def widget_server(start_site):
    return start_site()


@pytest.fixture
def sites_directory(tmp_path, widget_server):
    (tmp_path / "widgets").mkdir()
    for method, widget in widget_definitions.load_widgets(None).items():
        if widget.base_url:
            path = tmp_path / "widgets" / f"{method.removeprefix('widget:')}.toml"
            path.write_text(f'base_url = "{widget_server.url}"')
    return tmp_path


@pytest.fixture
def crawl_shop(database, offline_crawler, mock_site, sites_directory):
    def run(**plan):
        crawl_plan = Plan(f"{mock_site.url}/kettle", **plan)
        return run_crawl(database, crawl_plan, Options(delay=0), source="s", language="tr", sites=sites_directory)

    return run


@pytest.fixture
def yotpo_rows(mock_site, widget_server, product, make_rows):
    """The page's markup has the first two of the widget's six reviews."""
    rows = [
        {"id": row["id"], "content": row["body"], "score": row["rating"], "created_at": row["created_at"]}
        | {"user": {"display_name": row["author_name"]}}
        for row in make_rows(6)
    ]
    marked = [
        {
            "reviewBody": row["content"],
            "author": row["user"]["display_name"],
            "reviewRating": {"ratingValue": row["score"]},
        }
        for row in rows[:2]
    ]
    mock_site.rules["/kettle"] = product("Kettle", marked, declared=6, extra=YOTPO_PAGE)
    widget_server.rules[f"/v1/widget/{YOTPO_KEY}/products/77/reviews.json.*"] = lambda path, _: reply_json(
        {"response": {"pagination": {"total": len(rows)}, "reviews": get_page(rows, path)}}
    )
    return rows


def test_a_widget_is_crawled_through_edits_and_deletions(
    crawl_shop, yotpo_rows, widget_server, read_stored, database, conn
):
    report = crawl_shop()
    assert (report.problems, report.notes, report.new) == ([], [], 6)
    assert len(widget_server.list_paths("reviews.json")) == 2
    assert set(read_stored("item", "item_title")) == {("127.0.0.1/kettle", "Kettle")}
    assert all(extra == {"extraction": "widget:yotpo"} for _, extra in read_stored("id", "extra"))
    yotpo_rows[5]["content"] = "Bir ay sonra bozuldu."
    del yotpo_rows[0:4:3]
    report = crawl_shop()
    assert (report.problems, report.new, report.edited, report.gone) == ([], 0, 1, 2)
    assert reparse_source(database, "s").outcome.new == 0
    assert all(
        b"reviewBody" not in entry.build_document().body
        for entry in archive.iter_archived_pages(conn, sources.get_source(conn, "s"))
    )
    yotpo_rows[1:] = []
    assert crawl_shop().gone == 3
    assert read_stored("text") == [yotpo_rows[0]["content"]]


def test_reviews_from_the_markup_keep_their_identity_in_the_widget(crawl_shop, yotpo_rows):
    assert crawl_shop(kind="schema").new == 2
    report = crawl_shop()
    assert (report.problems, report.new, report.edited, report.gone) == ([], 4, 0, 0)


@pytest.mark.parametrize(
    ("rules", "message", "is_healthy"),
    [
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "robots.txt forbids", True),
        ({"/v1/.*": Response("", 401)}, "HTTP 401", True),
        ({"/v1/.*": Response("", 503)}, "HTTP 503", False),
    ],
)
def test_without_its_widget_a_page_is_read_and_nothing_is_gone(
    crawl_shop, yotpo_rows, widget_server, read_stored, rules, message, is_healthy
):
    working_rules = widget_server.rules
    widget_server.rules = rules | working_rules
    report = crawl_shop()
    assert (report.healthy, report.new) == (is_healthy, 2)
    assert any("yotpo" in str(line) and message in str(line) for line in (*report.notes, *report.problems))
    widget_server.rules = working_rules
    assert crawl_shop().new == 4
    widget_server.rules = rules | working_rules
    report = crawl_shop()
    assert (report.reviews, report.new, report.edited, report.gone) == (2, 0, 0, 0)
    assert len(read_stored("text")) == 6


def test_a_leftover_widget_does_not_hide_the_pages_reviews(crawl_shop, yotpo_rows):
    yotpo_rows.clear()
    report = crawl_shop()
    assert (report.problems, report.new) == ([], 2)


TEXT = "Gayet sağlam bir ürün."
DATE = "2024-03-01T10:00:00Z"
JUDGEME_PAGE = '<script>Shopify.shop = "a.myshopify.com";</script><div class="jdgm-review-widget" data-id="77"></div>'
JUDGEME_REQUEST = (
    "/reviews/reviews_for_widget?url=a.myshopify.com&shop_domain=a.myshopify.com&platform=shopify&product_id=77"
)
# The page's markup, the start of the request, and the response.
WIDGETS = {
    "woocommerce": (
        '<body class="single-product postid-77 woocommerce"><link rel="https://api.w.org/" href="/?rest_route=/">',
        "/?rest_route=%2Fwc%2Fstore%2Fv1%2Fproducts%2Freviews&product_id=77",
        [{"id": 5, "review": f"<p>{TEXT}</p>", "rating": 4, "date_created": DATE, "reviewer": "Ece", "verified": True}],
    ),
    "judgeme": (
        JUDGEME_PAGE,
        JUDGEME_REQUEST,
        {
            "number_of_reviews": 1,
            "reviews": [
                {
                    "uuid": "5",
                    "body_html": f"<p>{TEXT}</p>",
                    "rating": 4,
                    "created_at": DATE,
                    "reviewer_name": "Ece",
                    "verified_buyer": True,
                }
            ],
        },
    ),
    "judgeme with HTML": (
        JUDGEME_PAGE,
        JUDGEME_REQUEST,
        {
            "total_count": 1,
            "html": '<div class="jdgm-rev" data-review-id="5"><span class="jdgm-rev__rating" data-score="4"></span>'
            '<span class="jdgm-rev__timestamp" data-content="2024-03-01 10:00:00 UTC"></span>'
            '<span class="jdgm-rev__author">Ece</span><span>Verified Buyer</span>'
            f'<div class="jdgm-rev__body"><p>{TEXT}</p></div></div>',
        },
    ),
    "yotpo": (
        f'<script src="https://cdn-widgetsrepository.yotpo.com/v1/loader/{YOTPO_KEY}"></script>'
        '<div class="yotpo-widget-instance" data-yotpo-product-id="1" data-yotpo-section-id="collection"></div>'
        '<div class="yotpo-widget-instance" data-yotpo-product-id="7/7"></div>',
        f"/v1/widget/{YOTPO_KEY}/products/7%2F7/reviews.json",
        {
            "response": {
                "pagination": {"total": 1},
                "reviews": [
                    {
                        "id": 5,
                        "content": TEXT,
                        "score": 4,
                        "created_at": DATE,
                        "user": {"display_name": "Ece"},
                        "verified_buyer": True,
                    }
                ],
            }
        },
    ),
    "bazaarvoice": (
        '<script src="/bazaarvoice/bvapi.js"></script><div data-bv-show="reviews" data-bv-product-id="77"></div>',
        f"/data/reviews.json?apiversion=5.4&passkey={'p' * 25}&Filter=ProductId%3A77",
        {
            "TotalResults": 1,
            "Results": [
                {
                    "Id": "5",
                    "ReviewText": TEXT,
                    "Rating": 4,
                    "SubmissionTime": DATE,
                    "UserNickname": "Ece",
                    "Badges": {"verifiedPurchaser": {"Id": "verifiedPurchaser"}},
                }
            ],
        },
    ),
    "okendo": (
        '<meta name="oke:subscriber_id" content="s-1">'
        '<div data-oke-widget data-oke-reviews-product-id="shopify-77"></div>',
        "/v1/stores/s-1/products/shopify-77/reviews",
        {
            "reviews": [
                {
                    "reviewId": "5",
                    "body": TEXT,
                    "rating": 4,
                    "dateCreated": DATE,
                    "reviewer": {"displayName": "Ece", "isVerified": True},
                }
            ]
        },
    ),
    "stamped": (
        "<script>StampedFn.init({apiKey: 'pubkey-a1', storeUrl: 'a.myshopify.com'})</script>"
        '<div id="stamped-main-widget" data-product-id="77"></div>',
        "/api/widget/reviews?productId=77&storeUrl=a.myshopify.com&apiKey=pubkey-a1",
        {
            "total": 1,
            "data": [
                {
                    "id": 5,
                    "reviewMessage": TEXT,
                    "reviewRating": 4,
                    "dateCreated": DATE,
                    "author": "Ece",
                    "reviewVerifiedType": 2,
                }
            ],
        },
    ),
    "powerreviews": (
        "<script>powerreviews.render({api_key: 'a-1', locale: 'en_GB', merchant_id: '6', page_id: '77'})</script>",
        "/m/6/l/en_GB/product/77/reviews?apikey=a-1",
        {
            "paging": {"total_results": 1},
            "results": [
                {
                    "reviews": [
                        {
                            "review_id": 5,
                            "details": {"comments": TEXT, "created_date": 1709287200000, "nickname": "Ece"},
                            "metrics": {"rating": 4},
                            "badges": {"is_verified_buyer": True},
                        }
                    ]
                }
            ],
        },
    ),
}


@pytest.mark.parametrize("name", WIDGETS)
def test_a_products_url_is_enough_for_each_widget(offline_crawler, mock_site, widget_server, sites_directory, name):
    markup, request_prefix, response = WIDGETS[name]
    mock_site.rules = {"/kettle": f"{markup}<h1>Kettle</h1>", "/bazaarvoice/.*": f'config({{passkey:"{"p" * 25}"}})'}
    server = mock_site if name == "woocommerce" else widget_server
    server.rules[".*"] = lambda path, default: reply_json(response) if path.startswith(request_prefix) else default
    extraction, notes = preview_url(f"{mock_site.url}/kettle", sites=sites_directory)
    assert notes == []
    [review] = extraction.reviews
    assert (review.id, review.text, review.rating, review.rating_max) == ("5", TEXT, 4, 5)
    assert (review.date, review.author_name, review.verified) == (dt.date(2024, 3, 1), "Ece", True)
    assert review.extra == {"extraction": f"widget:{name.split()[0]}"}


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ('url = "/{x}"', "placeholder {x}"),
        ('url = "/x"', "needs `url`"),
        ('fields = { colour = "c" }', "fields.colour"),
    ],
)
def test_an_invalid_widget_names_its_file_and_key(sites_directory, definition, message):
    (sites_directory / "widgets/own.toml").write_text(definition)
    with pytest.raises(CrawlerError) as error:
        widget_definitions.load_widgets(sites_directory)
    assert "own.toml" in str(error.value)
    assert message in str(error.value)
