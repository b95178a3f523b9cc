import pytest

from crawler.middlewares.scope import Scope, is_public, parse_literal_address
from derlem.practice.site import Response


def test_links_and_redirects_stay_on_the_sources_host_and_port(crawl, start_site, product, tmp_path, read_stored):
    mock_site = start_site()
    other_site = start_site(lambda path: Response(product("Other", ["leaked"])))
    (tmp_path / "page.html").write_text(product("File", ["leaked"]))
    targets = [other_site.url, other_site.url.replace("127.0.0.1", "localhost"), (tmp_path / "page.html").as_uri()]
    mock_site.rules = {f"/go/{n}": Response("", 302, {"location": target}) for n, target in enumerate(targets)}
    mock_site.rules["/"] = product("A", ["ours"], [*targets, *mock_site.rules])
    mock_site.rules["/robots.txt"] = f"Sitemap: {other_site.url}/sitemap.xml"
    crawl(mock_site, "/")
    assert (other_site.requests, read_stored("text")) == ([], ["ours"])


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "10.1.2.3",
        "169.254.0.9",
        "100.64.0.1",
        "0.0.0.0",
        "224.0.0.1",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ],
)
def test_private_addresses_are_not_public(address):
    assert not is_public(address)


def test_the_scope_allows_www_and_https_but_no_other_port_or_host():
    scope = Scope("http://example.com/films")
    urls = [
        "https://www.example.com/a",
        "http://example.com:81/",
        "http://api.example.com/",
        "http://example.com.evil.example/",
    ]
    assert [scope.contains(url) for url in urls] == [True, False, False, False]
    assert scope.allows_connection("cdn.example", 443, "93.184.216.34")
    assert {parse_literal_address(host) for host in ("2130706433", "0x7f.1", "127.0.0.1")} == {"127.0.0.1"}
