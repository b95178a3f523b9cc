"""`derlem sites suggest`, and the definitions that it writes."""

import json
import tomllib

import pytest
from typer.testing import CliRunner

from crawler.errors import CrawlerError
from crawler.site_definitions import load_site
from derlem.cli import app
from derlem.practice.site import Response
from derlem_core.errors import DerlemError

URL = "https://shop.example/urun/demlik"
TEXTS = ["Çabuk kaynıyor, sapı ısınmıyor.", 'Kapağı "tık" diye\nkapanıyor.', "Rengi resimdekinden koyu.", "Sağlam."]


def render_page(indexes=range(3), *, total=3, next_href="#", card_class="yorum"):
    cards = "".join(
        f"""<div class="{card_class}" data-user="u{n}"><span class="puan">{'<i class="star"></i>' * (n + 2)}</span>
        <b class="yazar">Alıcı {"ABCD"[n]}.</b><a href="/yorum/{9000 - 17 * n}">{n + 11} Mart 2024</a>
        <p class="metin">{TEXTS[n]}</p>{'<div class="yanit">Teşekkür ederiz.</div>' * (n == 2)}</div>"""
        for n in indexes
    )
    return f"""<html lang="tr-TR"><link rel="canonical" href="{URL}"><h1>Demlik</h1><h2 class="adet">{total} yorum</h2>
    <div>{cards}</div><div class="sayfalar"><a class="ileri" href="{next_href}">Sonraki</a></div></html>"""


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def extract_rows(*arguments):
    rows = map(json.loads, run_command("extract", *arguments).splitlines())
    return [{name: value for name, value in row.items() if name != "extra"} for row in rows]


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "page.html"
    path.write_text(render_page(total=4, next_href="?sayfa=2"))
    return path


@pytest.fixture
def definition(page, tmp_path):
    path = tmp_path / "shop.toml"
    run_command("sites", "suggest", page, "--output", path)
    return path


def test_definition_names_the_site_its_fields_and_its_pagination(page):
    assert tomllib.loads(run_command("sites", "suggest", page)) | {"reviews": None} == {
        "base_url": "https://shop.example",
        "language": "tr",
        "rating_max": 5,
        "lists": {"start": ["/"], "items": 'a[href*="/urun/"]'},
        "reviews": None,
    }
    reviews = tomllib.loads(run_command("sites", "suggest", page))["reviews"]
    assert [reviews[key] for key in ("card", "text", "next", "total")] == ["div.yorum", "p.metin", "a.ileri", "h2.adet"]


def test_definition_reads_what_inference_reads(page, definition):
    rows = extract_rows(page, "--site", definition)
    assert rows == extract_rows(page)
    assert [(row["id"], row["rating"], row.get("reply")) for row in rows] == [
        ("9000", 2, None),
        ("8983", 3, None),
        ("8966", 4, "Teşekkür ederiz."),
    ]


def test_edits_of_the_definition_take_effect(page, definition):
    definition.write_text(definition.read_text().replace("\ndate =", '\nauthor = "@data-user"\n# date ='))
    assert [(row["author"], row["date"]) for row in extract_rows(page, "--site", definition)] == [
        (f"u{n}", None) for n in range(3)
    ]


def test_definition_crawls_the_site_and_fails_on_a_new_layout(crawl, mock_site, definition, read_stored):
    mock_site.rules = {
        "/": '<a href="/urun/demlik">Demlik</a>',
        "/urun/demlik": render_page(total=4, next_href="?sayfa=2"),
        r"/urun/demlik\?sayfa=2": Response(render_page([3], total=4)),
    }
    assert crawl(mock_site, str(definition)).problems == []
    assert read_stored("text") == sorted(TEXTS)
    mock_site.rules["/urun/demlik"] = render_page(card_class="review")
    assert "3 match `div.review`" in crawl(mock_site, str(definition)).problems[0].cause
    assert read_stored("text") == sorted(TEXTS)


def test_url_is_fetched_as_robots_txt_allows(mock_site):
    mock_site.rules = {"/robots.txt": "User-agent: *\nDisallow: /gizli", "/(urun/demlik|gizli)": render_page()}
    definition = tomllib.loads(run_command("sites", "suggest", f"{mock_site.url}/urun/demlik"))
    assert (definition["base_url"], definition["reviews"]["card"]) == (mock_site.url, "div.yorum")
    with pytest.raises(CrawlerError, match=r"robots\.txt"):
        run_command("sites", "suggest", f"{mock_site.url}/gizli")
    assert not mock_site.list_paths("gizli")


def test_url_is_rendered_if_a_script_writes_its_reviews(mock_site, browser):
    mock_site.rules["/urun/demlik"] = f"<body><script>document.body.innerHTML = {json.dumps(render_page())}</script>"
    definition = tomllib.loads(run_command("sites", "suggest", f"{mock_site.url}/urun/demlik", "--lang", "tr"))
    assert definition["reviews"]["card"] == "div.yorum"


def test_existing_file_is_not_overwritten(page, definition):
    definition.write_text("# mine")
    with pytest.raises(DerlemError, match="may hold your edits"):
        run_command("sites", "suggest", page, "--output", definition)
    assert definition.read_text() == "# mine"


@pytest.mark.parametrize(
    ("html", "message"),
    [("<h1>Demlik</h1>", "no reviews were found"), (render_page().replace(' lang="tr-TR"', ""), "give --lang")],
    ids=["no reviews", "no language"],
)
def test_unusable_page_is_an_error(page, html, message):
    page.write_text(html)
    with pytest.raises(CrawlerError, match=message):
        run_command("sites", "suggest", page)


def test_key_of_the_heuristic_reader_is_refused_without_it(definition):
    definition.write_text(definition.read_text().replace("heuristic = true", 'ignore = ".badge"'))
    with pytest.raises(CrawlerError, match="need `heuristic = true`"):
        load_site(str(definition))


def test_reviews_of_a_suggested_definition_record_their_method(page, definition):
    rows = map(json.loads, run_command("extract", page, "--site", definition).splitlines())
    assert [row["extra"] for row in rows] == [{"extraction": "definition"}] * 3
