import json

import pytest

from crawler.extraction import saved_pages

FILM_URL = "https://www.beyazperde.com/filmler/film-1/kullanici-elestirileri/"


@pytest.fixture
def extract_card(tmp_path):
    def extract(rating="4", total="1 kullanıcı eleştirisi", votes="0"):
        statistics = json.dumps({"helpfulCount": votes})
        (tmp_path / "page.html").write_text(
            f"""<meta charset="utf-8"><h2 class="titlebar-title-md">{total}</h2><div class="review-card" id="r">
            <span class="stareval-note">{rating}</span><p class="review-card-content">İyi</p>
            <div class="reviews-users-comment-useful" data-statistics='{statistics}'></div></div>"""
        )
        return saved_pages.extract_saved_page(tmp_path / "page.html", FILM_URL)

    return extract


@pytest.mark.parametrize(
    ("text", "rating", "scale"),
    [
        ("5 üzerinden 2", 2, 5),
        ("5 yıldız üzerinden 1,0", 1, 5),
        ("Puan: 5 ÜZERİNDEN 3.5 yıldız", 3.5, 5),
        ("10 puan uzerinden verilen not: 8", 8, 10),
        ("5\xa0üzerinden\n 4 (120 oy)", 4, 5),
        ("Beş üzerinden 3 buçuk", 3.5, 5),
        ("4,5 (5 üzerinden)", 4.5, 5),
        ("4,5 (120 oy üzerinden)", 4.5, 5),
        ("2 puan, 5 üzerinden", 2, 5),
        ("10'da 7", 7, 10),
        ("5 yıldızdan 2", 2, 5),
        ("Out of 5 stars: 2", 2, 5),
        ("Rated 4.0 out of 10 stars", 4, 10),
        ("4 (out of 10)", 4, 10),
        ("3,0 de 5 estrellas", 3, 5),
        ("4½", 4.5, 5),
        ("%80", 80, 100),
        ("4,5", 4.5, 5),
    ],
)
def test_both_extractors_read_a_rating_on_its_stated_scale(extract_card, product, tmp_path, text, rating, scale):
    (tmp_path / "shop.html").write_text(product("A", [{"reviewBody": "a", "reviewRating": {"ratingValue": text}}]))
    for extraction in (extract_card(rating=text), saved_pages.extract_saved_page(tmp_path / "shop.html")):
        assert (extraction.reviews[0].rating, extraction.reviews[0].rating_max) == (rating, scale)


@pytest.mark.parametrize("text", ["5 üzerinden", "10 üzerinden -"])
def test_a_scale_alone_is_not_a_rating(extract_card, text):
    assert extract_card(rating=text).reviews[0].rating is None


@pytest.mark.parametrize(
    ("text", "count", "minimum"),
    [
        ("1,2 B", 1200, 1150),
        ("2,3 bin yorum", 2300, 2250),
        ("3.4K reviews", 3400, 3350),
        ("1K+", 1000, 950),
        ("12\xa0B yorum", 12_000, 11_500),
        ("1,25 Mn", 1_250_000, 1_245_000),
        ("1,5 mil avaliações", 1500, 1450),
        ("500+ yorum", 500, 499),
        ("2 bin 340 yorum", 2340, 2340),
        ("12 Bewertungen", 12, 12),
        ("1.837 kullanıcı eleştirisi", 1837, 1837),
    ],
)
def test_an_abbreviated_count_is_a_range(extract_card, text, count, minimum):
    extraction = extract_card(total=text, votes=text)
    assert (extraction.declared_count, extraction.reviews[0].helpful_yes) == (count, count)
    assert extraction.declared_count - extraction.declared_margin == minimum


@pytest.mark.parametrize(("review_count", "is_complete"), [(2, False), (955, True)])
def test_a_crawl_is_complete_only_within_an_abbreviated_total(crawl, site, review_count, is_complete):
    card = (
        '<div class="review-card" id="r{0}"><b class="stareval-note">4</b><p class="review-card-content">{0}</p></div>'
    )
    cards = "".join(map(card.format, range(review_count)))
    site.rules["/filmler/film-2/kullanici-elestirileri/"] = f'<h2 class="titlebar-title-md">1 bin yorum</h2>{cards}'
    assert crawl(site).healthy == is_complete
