"""A source with URLs on several hosts. Loopback ports are distinct hosts, as 127.0.0.x addresses are on Linux."""

import sys
import threading
from dataclasses import replace

import pytest

from crawler import hosts
from crawler.crawl import crawl as run_crawl
from crawler.errors import CrawlerError
from crawler.plan import Plan
from crawler.reparse import reparse_source
from crawler.spider import Options
from derlem.practice.site import PracticeSite, Response


@pytest.fixture
def crawl_urls(crawl, database):
    def run(urls, follow=True, **options):
        plan = Plan(urls[0], more_targets=urls[1:], follow=follow)
        return run_crawl(database, plan, Options(**{"delay": 0} | options), source="s", language="tr")

    return run


@pytest.fixture
def shops(start_site, product):
    """Three shops with the same paths, whose reviews are `a1`, `a2`, `b1` and so on."""
    sites = [start_site() for _ in "abc"]
    for name, site in zip("abc", sites, strict=True):
        site.rules["/kettle"] = product("Kettle", [f"{name}1", f"{name}2"])
    return sites


def list_kettle_urls(shops):
    return [f"{shop.url}/kettle" for shop in shops]


def test_each_host_has_its_own_items_and_report(crawl_urls, shops, read_stored, database):
    samples = []
    report = crawl_urls(list_kettle_urls(shops), on_method=samples.append)
    assert (report.healthy, report.items, report.reviews, report.new) == (True, 3, 6, 6)
    host_names = [shop.url.removeprefix("http://") for shop in shops]
    assert {name: entry.new for name, entry in report.hosts.items()} == dict.fromkeys(host_names, 2)
    assert set(read_stored("item")) == {f"{name}/kettle" for name in host_names}
    assert sorted((sample.host, sample.method) for sample in samples) == sorted(
        (name, "schema.org") for name in host_names
    )
    outcome = reparse_source(database, "s").outcome
    assert (outcome.new, outcome.edited, outcome.unchanged) == (0, 0, 6)


@pytest.mark.parametrize(
    ("pattern", "reply", "cause"),
    [
        (".*", Response("down", 503), "robots.txt can't be read"),
        ("/kettle", Response("", 403), "blocked"),
        ("/kettle", Response("", 500), "HTTP 500"),
        ("/kettle", Response("", 404), "HTTP 404"),
        ("/kettle", Response("", 429, {"retry-after": "86400"}), "asked for no requests"),
        ("/robots.txt", Response("User-agent: *\nDisallow: /"), "robots.txt forbids"),
        ("/kettle", Response("<h1>Maintenance</h1>"), "had reviews in the last crawl"),
    ],
)
def test_a_failing_host_loses_nothing_and_stops_no_other(
    crawl_urls, shops, product, read_stored, pattern, reply, cause
):
    crawl_urls(list_kettle_urls(shops))
    shops[0].rules = {pattern: reply} | {key: rule for key, rule in shops[0].rules.items() if key != pattern}
    shops[1].rules["/kettle"] = product("Kettle", ["b1", "b3"])
    report = crawl_urls(list_kettle_urls(shops))
    assert [entry.healthy for entry in report.hosts.values()] == [False, True, True]
    assert cause in report.problems[0].cause
    assert (report.new, report.gone) == (1, 1)
    assert read_stored("text") == ["a1", "a2", "b1", "b3", "c1", "c2"]


def test_hosts_are_fetched_at_once_and_each_at_its_own_rate(crawl_urls, start_site, product):
    barrier = threading.Barrier(20, timeout=30)
    sites = [start_site() for _ in range(barrier.parties)]
    for site in sites:
        site.rules["/kettle"] = lambda path, reply: (barrier.wait(), product("Kettle", ["iyi"]))[1]
    assert crawl_urls(list_kettle_urls(sites), follow=False, delay=0.2).new == len(sites)
    for site in sites:
        assert site.list_paths() == ["/robots.txt", "/kettle"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux routes all of 127.0.0.0/8")
def test_adding_a_host_keeps_the_items_and_their_history(crawl_urls, start_site, product, read_stored):
    first, second = start_site(address="127.0.0.2"), start_site(address="127.0.0.3")
    first.rules = {"/": '<a href="/kettle">k</a><a href="/pan">p</a>', "/kettle": product("Kettle", ["a1"])}
    first.rules["/pan"] = product("Pan", ["a2"])
    second.rules["/"] = product("Kettle", ["b1"], extra='<link rel="canonical" href="http://127.0.0.2/kettle">')
    crawl_urls([first.url])
    first.rules = {"/": '<a href="/kettle">k</a>', "/kettle": first.rules["/kettle"]}
    report = crawl_urls([second.url, first.url])
    assert (report.problems, report.new, report.gone) == ([], 1, 1)
    assert read_stored("item", "text") == [("127.0.0.2/kettle", "a1"), ("127.0.0.3/127.0.0.2/kettle", "b1")]


def test_a_host_does_not_follow_links_or_redirects_to_another(crawl_urls, shops, product):
    shops[0].rules["/kettle"] = product("Kettle", ["a1"], links=[f"{shops[1].url}/linked", "/moved"])
    shops[0].rules["/moved"] = Response("", 302, {"location": f"{shops[1].url}/redirected"})
    assert crawl_urls(list_kettle_urls(shops)).healthy
    assert shops[1].list_paths("linked|redirected") == []


def test_definitions_with_the_same_item_ids_stay_apart(crawl_urls, start_site, films, read_stored, tmp_path):
    targets = []
    for name in "ab":
        site = start_site(PracticeSite(films[1:2], scripted_every=0))
        targets.append(tmp_path / f"{name}.toml")
        targets[-1].write_text(f'extends = "beyazperde"\nbase_url = "{site.url}"')
    report = crawl_urls(list(map(str, targets)))
    assert (report.problems, report.items, report.new) == ([], 2, 6)
    assert set(read_stored("item", "item_title")) == {(f"{host}/2", "Film 2") for host in report.hosts}


def test_no_follow_reads_only_the_given_pages_and_their_reviews(crawl_urls, mock_site, product, read_stored):
    mock_site.rules = {
        "/kettle": product("Kettle", ["k1"], links=["/other", "/kettle?page=2"]),
        r"/kettle\?page=2": product("Kettle", ["k2"], extra='<a rel="next" href="/other">next</a>'),
        "/pan": product("Pan", ["p1"]),
        "/other": product("Other", ["o1"]),
    }
    report = crawl_urls([f"{mock_site.url}/kettle", f"{mock_site.url}/pan"], follow=False)
    assert (report.problems, report.hosts) == ([], {})
    assert read_stored("text") == ["k1", "k2", "p1"]
    assert mock_site.list_paths("other|sitemap") == []


def test_max_pages_counts_all_hosts(crawl_urls, shops):
    report = crawl_urls(list_kettle_urls(shops), max_pages=2)
    assert (report.complete, report.pages, report.new) == (False, 2, 4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"more_targets": ["ftp://b.example/"]}, "not an http or https URL"),
        ({"more_targets": ["https://b.example/"], "base_url": "http://127.0.0.1:1"}, "several hosts"),
        ({"target": "beyazperde", "more_targets": ["beyazperde-editors"]}, "different definitions"),
        ({"more_targets": [f"https://a.example/{n}" for n in range(hosts.MAX_TARGETS)]}, "10,000 URLs"),
    ],
)
def test_an_invalid_plan_is_refused(changes, message):
    with pytest.raises(CrawlerError, match=message):
        hosts.split_plan(replace(Plan("https://a.example/"), **changes))
