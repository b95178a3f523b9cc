"""Sites with a definition: what a crawl stores, and what it reports as missing."""

import datetime as dt
import re

import pytest

from db import sources
from db.errors import StoreError
from derlem.practice.films import Card, Film
from derlem.practice.site import Response

FILM_1 = "/filmler/film-1/kullanici-elestirileri/"
PAGE_2 = re.escape(FILM_1 + "?page=2")
OLD_LAYOUT = '<div class="titlebar-title">Film</div><div class="reviews-posneg"><span data-ac="x">İyi</span></div>'


def remove_markup(pattern):
    return lambda path, reply: re.sub(pattern, "", reply.body, flags=re.DOTALL)


def format_problems(report):
    return " | ".join(f"{problem.url} {problem.cause}" for problem in report.problems)


def test_every_field_of_a_card_is_stored(crawl, site, films, read_stored):
    text = "İlk satır <b>& 'ikinci'\n\n  değil"
    films[1].cards = [Card(7, text, 0.5, "Z9", dt.date(2023, 6, 27), (3, 1)), Card(8, "Misafir", 5)]
    report = crawl(site)
    assert (report.healthy, report.new, report.items) == (True, 42, 2)
    rows = read_stored(
        "id", "item", "item_title", "categories", "author", "rating", "date", "helpful", "author_extra", "text"
    )
    assert rows[-2:] == [
        (
            "review_7",
            "2",
            "Film 2",
            ["Dram"],
            "Z9",
            0.5,
            dt.date(2023, 6, 27),
            [3, 4],
            {"reviews": 1},
            text.replace("  ", ""),
        ),
        ("review_8", "2", "Film 2", ["Dram"], None, 5, None, None, None, "Misafir"),
    ]


def test_a_second_crawl_sends_conditional_requests_and_changes_nothing(crawl, site, conn, films):
    films[1].cards[0].text = "Uzun bir yorum. " * 40  # cut off on the film's own page
    crawl(site)
    revision = sources.get_source(conn, "s").revision
    site.requests.clear()
    report = crawl(site)
    assert (report.reviews, report.new, report.edited, report.gone) == (43, 0, 0, 0)
    assert sources.get_source(conn, "s").revision == revision
    assert all("if-none-match" in request.headers for request in site.requests[1:])


def test_an_edit_is_one_version_and_a_review_that_returns_keeps_its_history(crawl, site, films, read_stored):
    crawl(site)
    films[0].cards[20].text = "Fikrim değişti"
    assert crawl(site).edited == 1
    removed = films[0].cards.pop(20)
    assert crawl(site).gone == 1
    assert "review_1020" not in read_stored("id")
    films[0].cards.append(removed)
    assert crawl(site).new == 0
    history = [row[1:] for row in read_stored("id", "version", "text", "gone", history=True) if row[0] == "review_1020"]
    assert history == [(1, "Yorum 1.20", False), (2, "Fikrim değişti", False)]


def test_a_preview_among_the_cards_never_becomes_a_version(crawl, site, read_stored):
    crawl(site)
    site.rules[FILM_1] = lambda path, reply: reply.body.replace(
        "Yorum 1.3\n", 'Yor ... <span class="link-more">Oku</span>'
    )
    assert "1 cut-off preview was left out" in crawl(site).notes[0]
    assert max(read_stored("version", history=True)) == 1
    assert len(read_stored("id")) == 43


@pytest.mark.parametrize(
    ("pattern", "rule", "cause"),
    [
        (FILM_1, remove_markup(r"<nav.*</nav>"), "declares 40 reviews, but only 15"),
        (FILM_1, remove_markup(r"<nav.*</nav>|<h2.*?</h2>"), "declares 40 reviews, but only 15"),
        (FILM_1 + ".*", lambda path, reply: reply.body.replace("review-card cf", "critique"), "unrecognised layout"),
        (FILM_1, OLD_LAYOUT, "old layout"),
        (PAGE_2, OLD_LAYOUT, "old layout"),
        (FILM_1, "<h1>Sayfa bulunamadı</h1>", "unrecognised layout"),
        (FILM_1, Response("", 404), "declares 40 reviews, but only 0"),
        (PAGE_2, Response("", 404), "declares 40 reviews, but only 15"),
        (PAGE_2, Response("", 500), "HTTP 500"),
        (FILM_1 + ".*", remove_markup("review-card-content"), "no review's text"),
    ],
)
def test_a_loss_is_named_with_its_url_and_marks_nothing_gone(crawl, site, films, read_stored, pattern, rule, cause):
    crawl(site)
    films[1].cards.pop()
    site.rules[pattern] = rule
    report = crawl(site)
    assert site.url + FILM_1 in format_problems(report)
    assert cause in format_problems(report)
    assert (len(read_stored("id")), len(read_stored("id", history=True))) == (43, 43)


@pytest.mark.parametrize("reply", [OLD_LAYOUT, Response("", 502), Response("", 404), ""])
def test_a_transient_fault_is_retried(crawl, site, read_stored, reply):
    site.rules[PAGE_2] = lambda path, default_reply: reply if site.list_paths().count(path) == 1 else default_reply
    assert crawl(site).healthy
    assert len(read_stored("id")) == 43


def test_a_field_that_the_layout_lost_fails_the_crawl_and_fakes_no_edit(crawl, site, read_stored):
    crawl(site)
    site.rules[".*elestirileri.*"] = remove_markup("stareval-note")
    assert "0% of the reviews have their rating, against 100%" in format_problems(crawl(site))
    assert set(read_stored("version", "rating", history=True)) == {(1, 4.5)}
    assert crawl(site, accept_changes=True).healthy
    assert crawl(site).healthy


@pytest.mark.parametrize(
    "past_end_behaviour", ["redirect", "repeat last", "repeat first", "empty", "404", "not found as 200"]
)
def test_the_crawl_ends_whatever_lies_past_the_last_page(crawl, site, read_stored, past_end_behaviour):
    def render_page(path, default_reply):
        number = int(path.partition("=")[2] or 1)
        if number > 3:
            default_reply = {
                "redirect": Response("", 302, {"location": FILM_1}),
                "repeat last": site.get_default_reply(FILM_1 + "?page=3"),
                "repeat first": site.get_default_reply(FILM_1),
                "empty": Response('<div class="titlebar-title">Film 1</div>'),
                "404": Response("", 404),
                "not found as 200": Response("<h1>Sayfa bulunamadı</h1>"),
            }[past_end_behaviour]
        always_next = f'<nav class="pagination"><a class="button-right" href="?page={number + 1}">Sonraki</a></nav>'
        return Response(
            re.sub(r"<nav.*</nav>", always_next, default_reply.body, flags=re.DOTALL),
            default_reply.status,
            default_reply.headers,
        )

    site.rules[FILM_1 + ".*"] = render_page
    assert format_problems(crawl(site)) == ""
    assert len(read_stored("id", history=True)) == 43
    assert not site.list_paths("page=5")


@pytest.mark.parametrize("change", [lambda cards: cards.pop(0), lambda cards: cards.insert(0, Card(99, "Yeni", 3))])
def test_reviews_that_shift_between_pages_are_each_stored_once(crawl, site, films, read_stored, change):
    def shift_once(path, default_reply):
        del site.rules[FILM_1]
        change(films[0].cards)
        return default_reply

    site.rules[FILM_1] = shift_once
    assert crawl(site).healthy
    ids = read_stored("id", history=True)
    assert len(ids) == len(set(ids))
    assert {f"review_{card.id}" for card in films[0].cards} <= set(ids)


@pytest.mark.parametrize(
    ("pattern", "rule"),
    [
        (r"/filmler-tum/\?page=2", OLD_LAYOUT),
        (r"/filmler-tum/\?page=2", Response("", 404)),
        ("/filmler-tum/", remove_markup("button-right")),
    ],
)
def test_an_incomplete_list_fails_the_crawl(crawl, site, films, pattern, rule):
    films += [Film(n, "Film") for n in range(4, 40)]
    site.rules[pattern] = rule
    assert "/filmler-tum/" in format_problems(crawl(site))


def test_a_site_with_no_reviews_is_a_failure(crawl, site, films):
    del films[:2]
    assert "no review was found" in format_problems(crawl(site))


def set_descending_dates(cards):
    for index, card in enumerate(cards):
        card.date = dt.date(2024, 1, 1) - dt.timedelta(index)


@pytest.mark.parametrize("evidence", ["dates", "definition"])
def test_new_only_stops_at_known_reviews_that_are_newest_first(crawl, site, films, tmp_path, evidence):
    new_cards = [Card(n, "Yeni", 3, f"new{n}") for n in range(20)]
    target = tmp_path / "films.toml"
    target.write_text('extends = "beyazperde"\n[reviews]\n' + "newest_first = true" * (evidence == "definition"))
    if evidence == "dates":
        set_descending_dates(new_cards + films[0].cards)
    crawl(site, str(target))
    films[0].cards[:0] = new_cards
    site.requests.clear()
    report = crawl(site, str(target), new_only=True)
    assert (report.healthy, report.new, report.gone) == (True, 20, 0)
    assert site.list_paths("film-1/kullanici") == [FILM_1, FILM_1 + "?page=2"]


@pytest.mark.parametrize("order", ["undated", "oldest first", "by rating, then newest first"])
def test_new_only_finds_reviews_on_last_pages_when_deletions_hide_them_from_the_total(crawl, site, films, order):
    cards = films[0].cards
    if order == "oldest first":
        set_descending_dates(cards[::-1])
    elif order != "undated":
        set_descending_dates(cards[:20])
        set_descending_dates(cards[20:])
    crawl(site)
    del cards[16:19]
    cards += [Card(n, "Yeni", 3, f"new{n}", cards[-1].date) for n in range(3)]
    report = crawl(site, new_only=True)
    assert (report.healthy, report.new, report.gone) == (True, 3, 0)


def test_new_only_continues_where_the_total_shows_more(crawl, site, films):
    set_descending_dates(films[0].cards)
    crawl(site)
    films[0].cards.append(Card(5, "Yeni, ama sonda", 3))
    assert crawl(site, new_only=True).new == 1


def test_max_pages_stops_early_and_marks_nothing_gone(crawl, site, read_stored):
    crawl(site)
    site.requests.clear()
    report = crawl(site, max_pages=2)
    assert (report.healthy, report.complete, report.pages, report.gone) == (True, False, 2, 0)
    assert len(site.list_paths("filmler")) == 2
    assert crawl(site).reviews == 43


def test_a_site_that_goes_down_halts_the_crawl_which_then_resumes(crawl, site, films, read_stored):
    films += [Film(n, "Film", cards=[Card(n, "Yorum", 3)]) for n in range(4, 60)]
    site.rules[".*elestirileri.*"] = Response("", 500)
    assert "in a row failed" in format_problems(crawl(site))
    site.rules.clear()
    assert crawl(site).healthy
    assert len(read_stored("id")) == 99


def test_a_users_definition_needs_no_python(crawl, mock_site, read_stored, conn, tmp_path):
    (tmp_path / "shop.toml").write_text(
        """base_url = "https://shop.example"\nlanguage = "de"\nrating_max = 10
        [lists]\nstart = ["/all"]\nitems = "a.product"
        [reviews]\ncard = "article"\ntext = "p"\nrating = "@data-score"\ndate = "time"\nnext = "a.on"\n"""
    )
    mock_site.rules = {
        "/all": '<a class="product" href="/kettle">Kettle</a>',
        "/kettle": '<h1>Kessel</h1><article data-score="8"><time>3. März 2021</time><p>Gut.</p><p>Laut.</p></article>'
        '<a class="on" href="?page=2">2</a>',
        r"/kettle\?page=2": '<article data-score="2"><time>vor 3 Tagen</time><p>Undicht.</p></article>',
    }
    assert crawl(mock_site, str(tmp_path / "shop.toml")).healthy
    [(fetched,)] = conn.execute("SELECT fetched_at::date FROM archive WHERE url LIKE '%page=2'")
    assert read_stored("rating", "rating_max", "item_title", "date", "text") == [
        (2, 10, "Kessel", fetched - dt.timedelta(3), "Undicht."),
        (8, 10, "Kessel", dt.date(2021, 3, 3), "Gut.\nLaut."),
    ]


def test_editors_reviews_are_one_to_a_film(crawl, mock_site, read_stored, conn):
    mock_site.rules = {
        "/filmler/elestiriler-beyazperde/": '<a href="/filmler/film-5/elestiriler-beyazperde/">Oku</a>',
        "/filmler/film-5/elestiriler-beyazperde/": '<div class="titlebar-title">Kuyu</div><span class="note">3,5</span>'
        '<div class="editorial-content"><p>Bir.</p><p>İki.</p></div>',
    }
    assert crawl(mock_site, "beyazperde-editors").healthy
    assert read_stored("id", "item_title", "rating", "text") == [("5", "Kuyu", 3.5, "Bir.\nİki.")]
    assert sources.get_source(conn, "s").editorial


def test_turkcealtyazi_pairs_each_comment_with_its_user(crawl, mock_site, read_stored):
    comment = '<div><div class="ny3">{}</div><div><div class="ny8">{}</div></div></div>'.format
    mock_site.rules = {
        "/": '<a href="/mov/0109830/film.html">Film</a>',
        "/mov/.*": '<h1>Film</h1><a href="/yorumlar/7/x.html">x</a><a href="/yorumlar/0109830/film.html">Yorumlar</a>',
        "/yorumlar/0109830/.*": comment("ayşe", "Güzel") + comment("can", "Uzun"),
    }
    assert crawl(mock_site, "turkcealtyazi").healthy
    assert read_stored("item", "author_name", "text") == [("0109830", "ayşe", "Güzel"), ("0109830", "can", "Uzun")]


def test_a_crawl_in_another_language_is_refused(crawl, site):
    crawl(site)
    with pytest.raises(StoreError, match="is tr, not fr"):
        crawl(site, "allocine")
