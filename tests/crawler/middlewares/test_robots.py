import time

import pytest

from crawler.middlewares import robots
from derlem.practice.site import Response


def test_the_crawler_sends_its_user_agent_and_obeys_robots_txt(crawl, mock_site, product, read_stored):
    mock_site.rules = {
        "/robots.txt": "\ufeffUser-agent: derlem\nDisallow: /secret\nCrawl-delay: 0.2\n",
        "/": product("A", ["a"], ["/secret", "/moved"]),
        "/moved": Response("", 302, {"location": "/secret?again"}),
    }
    started_at = time.time()
    report = crawl(mock_site, "/")
    assert not mock_site.list_paths("secret")
    assert "robots.txt forbids" in report.notes[0]
    assert all(request.headers["user-agent"].startswith("derlem/") for request in mock_site.requests)
    assert mock_site.list_early_requests(started_at, 0.2) == []


@pytest.mark.parametrize("reply", [Response("", 503), Response("User-agent: *\nDisallow: /")])
def test_nothing_is_fetched_if_robots_txt_is_unreachable_or_forbids_it(crawl, site, reply):
    site.rules["/robots.txt"] = reply
    assert "robots.txt" in crawl(site).problems[0].cause
    assert set(site.list_paths()) == {"/robots.txt"}


@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        ("User-agent: *\nDisallow: /\nAllow: /index.html", ["/index.html"]),
        ("User-agent: der\nAllow: /\n\nUser-agent: *\nDisallow: /", []),
        ("User-agent: Derlem/1.0\rDisallow: /", []),
        ("User-agent: derlembot\nDisallow: /", ["/", "/index.html"]),
    ],
)
def test_robots_txt_is_matched_as_rfc_9309_says(rules, allowed):
    parsed = robots.parse_robots_txt(rules.encode())
    assert [path for path in ("/", "/index.html") if parsed.can_fetch(f"http://a.example{path}", "derlem")] == allowed


def test_a_rule_that_the_size_limit_truncates_is_ignored(crawl, mock_site, product):
    rules = "User-agent: *\nDisallow: /\n#"
    mock_site.rules = {
        "/robots.txt": rules.ljust(512 * 1024 - len("\nAllow: /")) + "\nAllow: /open",
        "/": product("A", ["a"]),
    }
    crawl(mock_site, "/")
    assert mock_site.list_paths() == ["/robots.txt"]
