"""Sites with no definition: schema.org reviews, sitemaps, crawler traps and blogs."""

import datetime as dt
import gzip
import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest

from crawler.middlewares import scope
from db import sources
from derlem.practice.site import Response

LONG_TEXT = "Kargo hızlıydı, ürün de anlatıldığı gibi sağlam çıktı ve hâlâ çalışıyor."


def render_links(*paths):
    return "".join(f'<a href="{path}">link</a>' for path in paths)


def render_sitemap(tag, site, *paths):
    entries = "".join(f"<{tag}><loc>{site.url}{path}</loc></{tag}>" for path in paths)
    return f'<?xml version="1.0"?><set xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</set>'


def test_links_and_sitemaps_are_followed_within_the_patterns(crawl, mock_site, product, read_stored):
    mock_site.rules = {
        "/robots.txt": f"Sitemap: {mock_site.url}/index.xml",
        "/index.xml": render_sitemap("sitemap", mock_site, "/pages.xml.gz"),
        "/pages.xml.gz": Response(
            gzip.compress(render_sitemap("url", mock_site, "/p/unlinked", "/p/private").encode())
        ),
        "/": render_links("/p/linked", "/about", "/p/dead", "/p/manual.pdf", "mailto:a@example.com"),
        "/p/(linked|unlinked|private)": lambda path, _: product(path, [f"Review of {path}"]),
    }
    report = crawl(mock_site, "/", plan={"include": ["/p/"], "exclude": ["private"]})
    assert read_stored("text") == ["Review of /p/linked", "Review of /p/unlinked"]
    assert not mock_site.list_paths("about|private|pdf")
    assert report.healthy
    assert "/p/dead (HTTP 404)" in report.notes[0]


def test_calendars_sort_orders_and_pages_past_the_last_terminate(crawl, mock_site, product, read_stored):
    texts = [f"Yorum {n}" for n in range(6)]

    def render_reviews(path, _):
        query = parse_qs(urlsplit(path).query)
        page = int(query.get("page", ["1"])[0])
        mix = int(query.get("mix", ["0"])[0])
        shown = (texts[mix % 6 :] + texts[: mix % 6])[2 * min(page, 3) - 2 :][:2]
        return product("Kettle", shown, [f"?page={page + 1}&mix={mix}", f"?mix={mix + 1}", f"?sort={page}{mix}"])

    def render_month(path, _):
        number = int(re.search(r"-?\d+", path)[0])
        return render_links(f"/calendar/{number + 1}", f"/calendar/{number - 1}", f"/day?m={number}", "/kettle")

    mock_site.rules = {
        "/": render_links("/kettle", "/calendar/0", "/loop/"),
        "/kettle.*": render_reviews,
        r"/calendar/.*|/day.*": render_month,
        "/loop/.*": render_links("deeper/"),
    }
    assert crawl(mock_site, "/").problems == []
    assert read_stored("text", history=True) == texts
    assert len(mock_site.requests) < 250


def test_a_long_list_with_no_reviews_of_its_own_is_read_to_its_end(crawl, mock_site, product, read_stored):
    def render_listing(path, _):
        number = int(path.partition("=")[2] or 1)
        return render_links(f"/p/{number}", *[f"/?page={number + 1}"] * (number < 70))

    mock_site.rules = {r"/(\?.*)?": render_listing, r"/p/\d+": lambda path, _: product(path, [path])}
    crawl(mock_site, "/")
    assert len(read_stored("id")) == 70


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_preview_on_another_page_is_not_a_review(crawl, mock_site, product, read_stored, has_ids):
    def build_review(text):
        return {"reviewBody": text} | ({"@id": "r-1"} if has_ids else {})

    mock_site.rules = {
        "/kettle": product("Kettle", [build_review(LONG_TEXT[:40] + "…"), "Bilemedim..."], ["/kettle/reviews"]),
        "/kettle/reviews": product("Kettle", [build_review(LONG_TEXT)]),
    }
    for _ in range(2):
        assert crawl(mock_site, "/kettle").healthy
        assert read_stored("text", "gone", history=True) == [("Bilemedim...", False), (LONG_TEXT, False)]


def test_windows_1254_declared_only_in_a_meta_tag(crawl, mock_site, read_stored):
    page = '<meta charset="windows-1254"><div itemscope itemtype="https://schema.org/Review"><p itemprop="reviewBody">'
    mock_site.rules["/"] = Response(
        f"{page}Işığı şahane, “değer”".encode("cp1254"), headers={"content-type": "text/html"}
    )
    crawl(mock_site, "/")
    assert read_stored("text") == ["Işığı şahane, “değer”"]


def test_markup_that_holds_only_the_latest_reviews_marks_none_gone(crawl, mock_site, product, read_stored):
    mock_site.rules["/"] = product("Kettle", ["bir", "iki"], declared=9)
    crawl(mock_site, "/")
    mock_site.rules["/"] = product("Kettle", ["iki", "üç"], declared=10)
    assert "declares 8 more reviews" in crawl(mock_site, "/").notes[0]
    assert read_stored("text") == ["bir", "iki", "üç"]


def test_a_deleted_review_is_gone_but_a_mass_loss_is_a_failure(crawl, mock_site, product):
    texts = [f"Yorum {n}" for n in range(9)]
    mock_site.rules["/"] = lambda *_: product("Kettle", texts)
    crawl(mock_site, "/")
    texts.pop()
    assert crawl(mock_site, "/").gone == 1
    del texts[1:]
    assert "7 of its 8 stored reviews were not found" in crawl(mock_site, "/").problems[0].cause
    assert crawl(mock_site, "/", accept_changes=True).gone == 7


POST_BODY = "Yönetmen bu filmde sabırlı bir anlatım kuruyor ve oyuncularına geniş bir alan bırakıyor. " * 4
WORDPRESS = '<meta name="generator" content="WordPress 6.5"><h1>Blog</h1>'


def render_post(path, _):
    return (
        f'<html><head><meta property="article:published_time" content="2020-05-06T10:00:00"></head>'
        "<body><nav>Menü</nav>"
        f'<article><h1 class="entry-title">{path.strip("/")}</h1>'
        f'<div class="yazi"><p>{path} {POST_BODY}</p></div></article>'
        "<footer>Tüm hakları saklıdır</footer></body></html>"
    )


def test_a_wordpress_category_comes_through_the_api(crawl, mock_site, read_stored, conn):
    def list_posts(path, _):
        query = parse_qs(urlsplit(path).query)
        assert (query["categories[terms]"], query["categories[include_children]"]) == (["12"], ["true"])
        page = query.get("page", ["1"])[0]
        post = {
            "link": f"{mock_site.url}/yazi-{page}/",
            "date": "2021-02-03T04:05:06",
            "title": {"rendered": f"Kuyu&#8217;nun {page}. yılı"},
            "content": {"rendered": "<p>Bir.</p>\n<p>İki.</p>"},
            "_embedded": {"author": [{"name": "Editör"}], "wp:term": [[{"taxonomy": "category", "name": "Eleştiri"}]]},
        }
        return Response(json.dumps([post]), headers={"x-wp-totalpages": "2", "content-type": "application/json"})

    mock_site.rules = {
        "/kategori/elestiriler/": WORDPRESS,
        r"/wp-json/wp/v2/categories\?slug=elestiriler": '[{"id": 12}]',
        r"/wp-json/wp/v2/posts\?.*": list_posts,
    }
    assert crawl(mock_site, "filmloverss").healthy
    assert read_stored("item_title", "text", "date", "author_name", "categories") == [
        (f"Kuyu’nun {page}. yılı", "Bir.\nİki.", dt.date(2021, 2, 3), "Editör", ["Eleştiri"]) for page in (1, 2)
    ]
    assert sources.get_source(conn, "s").editorial


def test_a_blogs_api_may_be_on_another_public_host(crawl, mock_site, start_site, read_stored, monkeypatch):
    monkeypatch.setattr(scope, "is_public", lambda address: address == "127.0.0.1")
    api = start_site()
    post = {"link": f"{mock_site.url}/kuyu/", "title": {"rendered": "Kuyu"}, "content": {"rendered": "Bir."}}
    api.rules[r"/wp-json/wp/v2/posts\?.*"] = Response(json.dumps([post]), headers={"x-wp-totalpages": "1"})
    mock_site.rules["/"] = Response(
        "<h1>Blog</h1>", headers={"link": f'<{api.url}/wp-json/>; rel="https://api.w.org/"'}
    )
    assert crawl(mock_site, "/").healthy
    assert read_stored("text") == ["Bir."]
    assert api.list_paths()[0] == "/robots.txt"


def test_a_blogger_feed_is_paged_by_the_returned_entry_count(crawl, mock_site, read_stored):
    def render_feed(path, _):
        n = parse_qs(urlsplit(path).query)["start-index"][0]
        entry = {
            "title": {"$t": f"Yazı {n}"},
            "published": {"$t": "2017-09-09T10:52:00+02:00"},
            "link": [{"rel": "alternate", "href": f"{mock_site.url}/2017/09/{n}.html"}],
        } | ({"content": {"$t": f"Metin<br>{n}"}} if n != "3" else {})
        return json.dumps({"feed": {"openSearch$totalResults": {"$t": "3"}, "entry": [entry]}})

    mock_site.rules = {
        "/": '<meta content="blogger" name="generator">',
        "/feeds/posts/default.*": render_feed,
        "/2017/.*": render_post,
    }
    assert crawl(mock_site, "/").healthy
    assert read_stored("text") == [f"/2017/09/3.html {POST_BODY}".strip(), "Metin\n1", "Metin\n2"]


@pytest.mark.parametrize("discovery_method", ["sitemap", "feed"])
def test_a_blog_with_its_api_closed_is_read_from_its_pages(crawl, mock_site, read_stored, conn, discovery_method):
    items = "".join(f"<item><link>{mock_site.url}/{name}/</link></item>" for name in ("ada", "kuyu"))
    mock_site.rules = {"/": WORDPRESS, "/wp-json/.*": Response("{}", 401), "/(ada|kuyu|iletisim)/": render_post}
    if discovery_method == "feed":
        mock_site.rules["/feed/.*"] = f"<rss><channel>{items}</channel></rss>"
    else:
        mock_site.rules["/wp-sitemap.xml"] = render_sitemap(
            "sitemap", mock_site, "/wp-sitemap-posts-post-1.xml", "/wp-sitemap-posts-page-1.xml"
        )
        mock_site.rules["/wp-sitemap-posts-post-1.xml"] = render_sitemap("url", mock_site, "/ada/", "/kuyu/")
        mock_site.rules["/wp-sitemap-posts-page-1.xml"] = render_sitemap("url", mock_site, "/iletisim/")
    assert crawl(mock_site, "/").healthy
    expected = [(name, dt.date(2020, 5, 6), f"/{name}/ {POST_BODY}".strip()) for name in ("ada", "kuyu")]
    assert read_stored("item_title", "date", "text") == expected
    assert sources.get_source(conn, "s").editorial


def test_not_modified_is_trusted_only_for_the_page_that_was_archived(crawl, mock_site, product, read_stored):
    dated = {"last-modified": "Sun, 06 Nov 1994 08:49:37 GMT"}

    def reply_not_modified(path, _):
        request = [recorded for recorded in mock_site.requests if recorded.path == path][-1]
        return Response("", 304) if "if-modified-since" in request.headers else product("Lamp", ["iki"])

    mock_site.rules = {"/deal": Response(product("Kettle", ["bir"]), headers=dated), "/lamp": reply_not_modified}
    crawl(mock_site, "/deal")
    mock_site.rules["/deal"] = Response("", 302, {"location": "/lamp"})
    crawl(mock_site, "/deal")
    assert "iki" in read_stored("text")


@pytest.mark.parametrize(
    ("invalid_character", "replacement"), [("\0", ""), ("\ud83d", "\ufffd")], ids=["NUL", "half an emoji"]
)
def test_a_character_that_postgres_rejects_stops_no_crawl(
    crawl, mock_site, product, read_stored, invalid_character, replacement
):
    reviews = [
        f"Kesik{invalid_character}...",
        {"identifier": f"r{invalid_character}1", "reviewBody": "Kimlikli"},
        f"Son{invalid_character}",
    ]
    mock_site.rules = {
        "/": render_links("/p%00", "/?a%00=1"),
        "/p%00.*": product(f"Kettle{invalid_character}", reviews, ["?page=2"]),
    }
    for new_only in (False, True):
        assert crawl(mock_site, "/", new_only=new_only).healthy
        assert read_stored("text", history=True) == [f"Kesik{replacement}...", "Kimlikli", f"Son{replacement}"]


def test_a_sitemap_may_be_plain_text(crawl, mock_site, product, read_stored):
    mock_site.rules = {
        "/robots.txt": f"Sitemap: {mock_site.url}/all.txt\nSitemap: {mock_site.url}/broken.xml",
        "/all.txt": f"\ufeff{mock_site.url}/p/1\r\n\r\n{mock_site.url}/p/2\n",
        "/broken.xml": "Fatal error in /sitemap.php",
        "/": "<h1>Shop</h1>",
        "/p/.": lambda path, _: product(path, [path]),
    }
    assert crawl(mock_site, "/").notes == []
    assert read_stored("text") == ["/p/1", "/p/2"]


def test_failures_between_pages_that_were_not_rendered_are_not_in_a_row(crawl, mock_site, product, tmp_path):
    mock_site.rules = {
        "/": render_links(*(f"/{kind}/{n}" for n in range(60) for kind in ("fine", "broken"))),
        "/fine/.*": lambda path, _: product(path, [path], extra="<script></script>"),
        "/broken/.*": Response("", 500),
    }
    report = crawl(mock_site, "/", browser=tmp_path / "none")
    assert (report.complete, report.reviews, len(report.problems)) == (True, 60, 60)
