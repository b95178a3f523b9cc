import pytest

from crawler import site_definitions
from crawler.errors import CrawlerError
from crawler.preview import preview_url
from derlem.practice.site import Response

pytestmark = pytest.mark.usefixtures("offline_crawler")


def test_a_preview_reads_one_page(mock_site, product):
    mock_site.rules["/kettle"] = product("Kettle", ["bir", "iki"], links=["/pan"], declared=9)
    extraction, notes = preview_url(f"{mock_site.url}/kettle")
    assert ([review.text for review in extraction.reviews], extraction.declared_count, notes) == (["bir", "iki"], 9, [])
    assert mock_site.list_paths() == ["/robots.txt", "/kettle"]


def test_a_definition_leads_from_an_item_to_its_reviews(site):
    extraction, _ = preview_url(f"{site.url}/filmler/film-1/", site=site_definitions.load_site("beyazperde"))
    assert extraction.reviews[0].text == "Yorum 1.0"
    assert extraction.reviews[0].extra == {"extraction": "definition"}
    assert extraction.next.url.endswith("?page=2")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({}, "HTTP 404"),
        ({"/kettle": Response("", 403)}, "blocked"),
        ({"/kettle": Response("", 500)}, "HTTP 500"),
        ({"/robots.txt": "User-agent: *\nDisallow: /kettle"}, "robots.txt forbids"),
    ],
)
def test_a_page_that_cannot_be_read_is_an_error(mock_site, rules, message):
    mock_site.rules = rules
    with pytest.raises(CrawlerError, match=message):
        preview_url(f"{mock_site.url}/kettle")


def test_public_only_makes_no_connection_to_a_private_address(mock_site):
    with pytest.raises(CrawlerError, match="private address"):
        preview_url(mock_site.url, public_only=True)
    assert mock_site.requests == []


def test_a_site_name_is_not_a_url():
    with pytest.raises(CrawlerError, match="not an http or https URL"):
        preview_url("missing.toml")
