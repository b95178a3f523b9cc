"""How a crawl finds its pages: sitemaps, revalidated responses and the page limit."""

import gzip
import json

import pytest

from crawler.middlewares import scope
from derlem.practice.site import Response


def render_sitemap(tag, url):
    return f'<?xml version="1.0" encoding="UTF-8"?><set><{tag}><loc>{url}</loc></{tag}></set>'


def test_sitemaps_may_be_on_another_host_but_pages_may_not(crawl, start_site, product, read_stored, monkeypatch):
    monkeypatch.setattr(scope, "is_public", lambda address: address == "127.0.0.1")
    mock_site = start_site()
    cdn = start_site()
    mock_site.rules = {"/robots.txt": f"Sitemap: {cdn.url}/index.xml", "/": "Shop", "/p/1": product("A", ["a"])}
    cdn.rules = {
        "/index.xml": render_sitemap("sitemap", f"{cdn.url}/pages.txt"),
        "/pages.txt": f"{mock_site.url}/p/1\n{cdn.url}/p/2",
    }
    assert (crawl(mock_site, "/").problems, read_stored("text")) == ([], ["a"])
    assert cdn.list_paths() == ["/robots.txt", "/index.xml", "/pages.txt"]
    cdn.rules["/robots.txt"] = Response("", 503)
    assert crawl(mock_site, "/").problems[0].url == f"{cdn.url}/index.xml"


@pytest.mark.parametrize(
    ("status", "is_named", "is_healthy"), [(403, True, False), (404, True, True), (403, False, True)]
)
def test_a_sitemap_that_cannot_be_read_is_reported(crawl, mock_site, product, status, is_named, is_healthy):
    mock_site.rules = {
        "/robots.txt": f"Sitemap: {mock_site.url}/sitemap.xml" * is_named,
        "/sitemap.xml": Response("", status),
        "/": product("A", ["a"]),
    }
    report = crawl(mock_site, "/")
    assert report.healthy == is_healthy
    assert f"/sitemap.xml (HTTP {status})" in report.notes[0]


@pytest.mark.parametrize(
    ("path", "encode"),
    [
        ("/sitemap.txt", str.encode),
        ("/urls.txt.gz", lambda url: gzip.compress(url.encode())),
        ("/sitemap.php", lambda url: render_sitemap("url", url).encode()),
        ("/sitemap.xml", lambda url: b"\0" + render_sitemap("url", url).encode()),
        ("/sitemap.xml", lambda url: render_sitemap("url", url).encode("utf-16")),
    ],
    ids=["text", "gzip", "any name", "leading NUL", "UTF-16"],
)
def test_the_start_url_may_be_a_sitemap(crawl, mock_site, product, read_stored, path, encode):
    mock_site.rules = {path: Response(encode(f"{mock_site.url}/p/1")), "/p/1": product("A", ["a"])}
    assert (crawl(mock_site, path).problems, read_stored("text")) == ([], ["a"])


def test_a_malformed_sitemap_does_not_crash_the_crawl(crawl, mock_site, product):
    bodies = [b"\0", b"\0\1\2junk", b"<", b"<?xml", b"\xff\xfe\0", b'<?xml version="1.0" encoding="x"?><a/>']
    mock_site.rules = {f"/{index}.xml": Response(body) for index, body in enumerate(bodies)}
    mock_site.rules["/robots.txt"] = "\n".join(f"Sitemap: {mock_site.url}{path}" for path in mock_site.rules)
    mock_site.rules["/"] = product("A", ["a"])
    assert crawl(mock_site, "/").reviews == 1


@pytest.mark.parametrize("is_header_repeated", [True, False])
def test_a_304_leaves_no_stale_page_count(crawl, mock_site, read_stored, is_header_repeated):
    slugs = ["a"]

    def list_posts(path, _):
        slug = slugs["&page=2" in path]
        post = {"link": f"/{slug}/", "title": {"rendered": slug}, "content": {"rendered": slug}}
        is_conditional = (
            "if-none-match" in [request for request in mock_site.requests if request.path == path][-1].headers
        )
        headers = {} if is_conditional and not is_header_repeated else {"x-wp-totalpages": str(len(slugs))}
        return Response(json.dumps([post]), headers=headers)

    mock_site.rules = {"/": '<meta name="generator" content="WordPress">', "/wp-json/.*": list_posts}
    crawl(mock_site, "/")
    slugs.append("b")
    assert (crawl(mock_site, "/").problems, read_stored("text")) == ([], ["a", "b"])


def test_a_page_limit_does_not_hide_a_site_with_no_reviews_and_no_links(crawl, mock_site):
    mock_site.rules["/"] = "<h1>Shop</h1>"
    for max_pages in (1, 2):
        assert "no review was found" in crawl(mock_site, "/", max_pages=max_pages).problems[0].cause
    mock_site.rules["/"] = '<a href="/p/1">Kettle</a>'
    assert crawl(mock_site, "/", max_pages=1).healthy
