import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler import site_definitions, urls
from crawler.errors import CrawlerError
from crawler.extraction import site_extractor
from crawler.extraction.page import Document, Link
from derlem.practice.films import Card, Film
from derlem.practice.site import PracticeSite

BEYAZPERDE = site_definitions.load_site("beyazperde")
FILM_URL = "https://www.beyazperde.com/filmler/film-1/kullanici-elestirileri/"


def extract_cards(html):
    return site_extractor.extract_page(
        BEYAZPERDE,
        Link(FILM_URL, "reviews", "1"),
        Document(FILM_URL, html.encode(), {"content-type": "text/html; charset=utf-8"}),
    )


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from("<>&\n")))
def test_card_text_round_trips_through_html(text):
    page = PracticeSite([Film(1, "F", cards=[Card(1, text, 3)])], scripted_every=0)(FILM_URL).body
    assert extract_cards(page).reviews[0].text == "\n".join(line.strip() for line in text.split("\n")).strip()


def test_the_sites_spoiler_label_is_dropped_and_the_authors_kept():
    extraction = extract_cards(
        '<div class="review-card" id="r"><div class="review-card-content">Küçük bir spoiler: yok.'
        '<span><span>spoiler: </span><span class="spoiler-content">Kaptan döner.</span></span>Son.</div></div>'
    )
    assert extraction.reviews[0].text == "Küçük bir spoiler: yok.\nKaptan döner.\nSon."


@given(st.text())
def test_a_link_resolves_to_an_http_url_or_none(link):
    url = urls.resolve_url(link, "https://shop.example/p/")
    assert url is None or (
        url.startswith(("http://", "https://")) and url.isascii() and urls.build_item_key(url) is not None
    )


@pytest.mark.parametrize(
    ("url", "name"),
    [
        (FILM_URL, "beyazperde"),
        ("https://beyazperde.com/filmler/film-1/", "beyazperde"),
        ("https://www.beyazperde.com/filmler/film-1/elestiriler-beyazperde/", "beyazperde-editors"),
        ("https://www.beyazperde.com/filmler/en-iyi-filmler/", "beyazperde-best"),
        ("https://www.filmstarts.de/kritiken/7/userkritiken/", "filmstarts"),
    ],
)
def test_a_url_selects_its_exact_definition(url, name):
    assert site_definitions.find_site_for_url(url).name == name


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('extends = "beyazperde"\n[reviews]\ncrad = "div"', "reviews.crad"),
        ('extends = "beyazperde"\n[reviews]\ncard = "div >> ["', "not a CSS selector"),
        ('extends = "mine.toml"', "extends itself"),
        ("base_url = ", "not valid TOML"),
    ],
)
def test_an_invalid_definition_is_reported_with_the_cause(tmp_path, toml, message):
    (tmp_path / "mine.toml").write_text(toml)
    with pytest.raises(CrawlerError, match=message):
        site_definitions.load_site(str(tmp_path / "mine.toml"))
