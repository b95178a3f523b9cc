"""`derlem crawl` with several URLs, and `derlem extract URL`."""

import json

import pytest

from derlem.api.crawls import CrawlRequest

pytestmark = pytest.mark.usefixtures("offline_crawler")


@pytest.fixture
def kettle_urls(start_site, product):
    sites = [start_site() for _ in "ab"]
    for name, site in zip("ab", sites, strict=True):
        site.rules["/kettle"] = product("Kettle", [{"reviewBody": f"{name} iyi", "reviewRating": {"ratingValue": 4}}])
    return [f"{site.url}/kettle" for site in sites]


def test_a_file_of_urls_is_crawled_and_repeated_by_name(derlem, kettle_urls, tmp_path, conn):
    path = tmp_path / "my shops.txt"
    path.write_text(f"# kettles\n{kettle_urls[0]}\n\n{kettle_urls[1]}\n")
    first = derlem("crawl", path, "--lang=tr", "--delay=0", "--no-follow")
    assert first.stdout.startswith("my-shops: 2 reviews of 2 items on 2 pages of 2 hosts: 2 new")
    assert first.stderr.count(": reading reviews from schema.org markup\n  sample: 4/5, no date, Ali: ") == 2
    derlem("crawl", path, "--queue")
    [(request,)] = conn.execute("SELECT request FROM job")
    assert [request["target"], *request["more_targets"]] == kettle_urls
    assert CrawlRequest.format_command(request) == f"derlem crawl {kettle_urls[0]} --source=my-shops {kettle_urls[1]}"
    path.unlink()
    report = json.loads(derlem("crawl", "--source=my-shops", "--delay=0", "--json").stdout)
    assert (report["reviews"], report["new"], report["pages"], len(report["hosts"])) == (2, 0, 2, 2)


def test_a_summary_has_the_singular_for_a_count_of_one(derlem, kettle_urls):
    result = derlem("crawl", kettle_urls[0], "--source=s", "--lang=tr", "--delay=0", "--no-follow")
    assert result.stdout.startswith("s: 1 review of 1 item on 1 page: 1 new")


def test_a_failed_host_is_named_and_fails_the_command(derlem, kettle_urls, mock_site):
    result = derlem("crawl", *kettle_urls, mock_site.url, "--source=s", "--lang=tr", "--delay=0", check=False)
    assert (result.returncode, "2 new" in result.stdout) == (1, True)
    assert "1 of 3 hosts is incomplete" in result.stderr
    assert f"{mock_site.url}/: HTTP 404" in result.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"# none\n", "has no URL"), (b"\nshop.example\n", "urls.txt:2: 'shop.example' is not"), (b"\xff", "UTF-8")],
)
def test_a_bad_file_of_urls_is_refused(derlem, tmp_path, content, message):
    (tmp_path / "urls.txt").write_bytes(content)
    assert message in derlem("crawl", tmp_path / "urls.txt", "--lang=tr", check=False).stderr


def test_extract_previews_a_url_and_stores_nothing(derlem, kettle_urls, conn):
    result = derlem("extract", kettle_urls[0])
    row = json.loads(result.stdout)
    assert (row["text"], row["extra"]) == ("a iyi", {"extraction": "schema.org"})
    assert "read from schema.org markup" in result.stderr
    assert conn.execute("SELECT (SELECT count(*) FROM source), (SELECT count(*) FROM host)").fetchone() == (0, 0)
