"""Each template renders the same reviews in the style of one kind of site. All of them are invented."""

import datetime as dt
import random
import re
from html import escape
from typing import NamedTuple

import pytest

from crawler.extraction.inference.page_inference import apply_layout, infer_reviews
from crawler.extraction.inference.reader import is_preview
from crawler.extraction.page import Document

TODAY = dt.datetime(2025, 6, 15, tzinfo=dt.UTC)
TURKISH_MONTHS = {1: "Ocak", 2: "Şubat", 3: "Mart", 8: "Ağustos", 11: "Kasım"}


class Sample(NamedTuple):
    id: int
    author: str
    rating: int
    date: dt.date
    title: str
    text: str


SAMPLES = [
    Sample(80412, "Ayşe K.", 4, dt.date(2025, 3, 14), "Sessiz çalışıyor", "Su çabuk kaynıyor ve sapı hiç ısınmıyor."),
    Sample(80377, "Tom Berg", 2, dt.date(2025, 1, 27), "The lid broke", "After a month the hinge of the lid snapped."),
    Sample(79950, "Mina", 5, dt.date(2024, 11, 19), "A very long title for such a short review", "Love it"),
    Sample(
        79012,
        "J. Okafor",
        3,
        dt.date(2024, 8, 23),
        "Fine for the price",
        "I bought this two weeks ago for $30 and would give it 4/5 if the cord were longer. It pours cleanly, "
        "the filter comes out for rinsing, and the switch feels solid.",
    ),
    Sample(78004, "Deniz Ö.", 1, dt.date(2024, 2, 18), "İade ettim", "Kutusu ezik geldi, tabanı da su sızdırıyor."),
]


def render_stars(rating, full, empty=""):
    return full * rating + empty * (5 - rating)


def format_turkish_date(date):
    return f"{date.day} {TURKISH_MONTHS[date.month]} {date.year}"


TEMPLATES = {
    "label": lambda r: (
        f"""<div class="review" id="review-{r.id}"><span role="img" aria-label="Rated {r.rating} out of 5"></span>
        <h3>{r.title}</h3><span class="author">{r.author}</span><time datetime="{r.date}">earlier</time>
        <div class="review-body"><p>{r.text}</p></div><button>Helpful</button></div>"""
    ),
    "bar-width": lambda r: (
        f"""<li class="item review-item"><div class="review-title">{r.title}</div>
        <div class="rating-summary"><span class="label">Quality</span><div class="rating-result">
        <span style="width:{r.rating * 20}%"></span></div></div><div class="review-content">{r.text}</div>
        <p class="review-author"><span>Review by</span> <strong>{r.author}</strong></p>
        <p class="review-date"><span>Posted on</span> <time>{r.date:%m/%d/%y}</time></p></li>"""
    ),
    "table": lambda r: (
        f"""<table class="table table-striped"><tr><td style="width: 50%"><strong>{r.author}</strong></td>
        <td class="text-right">{r.date:%d/%m/%Y}</td></tr><tr><td colspan="2"><p>{r.text}</p>"""
        + render_stars(
            r.rating,
            '<span class="fa fa-stack"><i class="fa fa-star"></i><i class="fa fa-star-o"></i></span>',
            '<span class="fa fa-stack"><i class="fa fa-star-o"></i></span>',
        )
        + "</td></tr></table>"
    ),
    "utility-classes": lambda r: (
        '<div class="border-b py-6"><div class="flex items-center">'
        + render_stars(
            r.rating,
            '<svg class="h-5 w-5 text-amber-400"><path d="M1 1"/></svg>',
            '<svg class="h-5 w-5 text-gray-200"><path d="M1 1"/></svg>',
        )
        + f"""</div><h4 class="font-semibold">{r.title}</h4><p class="mt-2 text-sm">{r.text}</p>
        <div class="mt-1 flex"><span class="font-medium">{r.author}</span>
        <span class="text-sm">{r.date:%B %d, %Y}</span></div></div>"""
    ),
    "hashed-classes": lambda r: (
        f"""<div class="css-1x9k2"><div class="css-a81"><a href="/user/u{r.id}">{r.author}</a></div>
        <div class="css-q77"><div role="img" aria-label="{r.rating} star rating"></div>
        <span class="css-z3">{r.date:%b %d, %Y}</span></div><p class="css-k5"><span lang="en">{r.text}</span></p>
        <div class="css-m2"><span>Useful</span><span>Funny</span><span>Cool</span></div></div>"""
    ),
    "turkish-class-number": lambda r: (
        f"""<div class="yorumKutu" data-id="{r.id}"><div class="yorumUye">{r.author}</div>
        <div class="puanYildiz puan{r.rating}"></div><div class="yorumBaslik">{r.title}</div>
        <div class="yorumMetin">{r.text}</div><div class="yorumTarih">{format_turkish_date(r.date)}</div>
        <div class="alt">Bu yorumu faydalı buldunuz mu? <a href="#">Evet</a> <a href="#">Hayır</a></div></div>"""
    ),
    "turkish-star-bars": lambda r: (
        '<div class="comment"><div class="ratings readonly">'
        + "".join(
            f"""<div class="star-w"><div class="empty"><div class="star"></div></div><div class="full"
            style="width: {100 * (n < r.rating)}%; max-width: 100%"><div class="star"></div></div></div>"""
            for n in range(5)
        )
        + f"""</div><div class="comment-info"><div class="comment-info-item">{r.author}</div>
        <div class="comment-info-item">{format_turkish_date(r.date)}</div><div class="comment-info-item">Beden: M</div>
        </div><div class="comment-text"><p>{r.text}</p></div><div class="seller-name-info">Mutfak Evi</div></div>"""
    ),
    "bare-text": lambda r: (
        f"""<div class="entry"><img src="/img/{r.rating}stars.gif"> <b>{r.title}</b><br>
        <small>By {r.author} on {r.date:%B %d, %Y}</small><br>{r.text}</div>"""
    ),
    "glyphs": lambda r: (
        f"""<blockquote><span>{render_stars(r.rating, "★", "☆")}</span><p>{r.text}</p>
        <footer><cite>{r.author}</cite>, <span>{r.date:%d.%m.%Y}</span></footer></blockquote>"""
    ),
    "split-number": lambda r: (
        f"""<article class="user-review-item"><span class="star-box"><svg></svg><span>{r.rating}</span><span>/5</span>
        </span><div data-testid="review-summary"><a href="/review/{r.id}/"><h3>{r.title}</h3></a></div>
        <div class="html-content"><div role="presentation">{r.text}</div></div><ul><li>
        <a data-testid="author-link" href="/u/{r.id}">{r.author}</a></li><li class="review-date">{r.date:%b %d, %Y}</li>
        <li><a href="/review/{r.id}/">Permalink</a></li></ul></article>"""
    ),
    "widget": lambda r: (
        f"""<div class="wg-review" data-review-id="{r.id}"><span class="wg-user-name">{r.author}</span>
        <span class="wg-user-title">Verified Buyer</span><div class="wg-stars">"""
        + render_stars(r.rating, '<span class="wg-icon-star"></span>', '<span class="wg-icon-empty-star"></span>')
        + f"""</div><span class="wg-date">{r.date:%m/%d/%y}</span><div class="content-title">{r.title}</div>
        <div class="wg-wrapper"><div class="content-review">{r.text}</div></div><div class="wg-footer">
        <span class="sr-only">Share Review by {r.author} on {r.date:%d %b %Y}</span>
        <span>Was This Review Helpful?</span><span class="vote-sum">{r.id % 7}</span></div></div>"""
    ),
    "russian": lambda r: (
        f"""<div class="otzyv"><div class="name">{r.author}</div><div class="d">{r.date:%d.%m.%Y}</div>
        <div class="ocenka" title="Оценка {r.rating} из 5"></div><div class="t">{r.text}</div></div>"""
    ),
    "no-wrapper": lambda r: (
        f"""<h4>{r.title}</h4><div class="meta"><span class="stars" title="{r.rating} stars"></span>
        <b class="author">{r.author}</b> <time>{r.date}</time></div><p class="review-text">{r.text}</p><hr>"""
    ),
    "css-variable": lambda r: (
        f"""<product-review><div class="stars" style="--rating: {r.rating};">★★★★★</div>
        <div class="who">{r.author}</div><div class="when">{r.date}</div><div class="what">{r.text}</div>
        </product-review>"""
    ),
}
TEMPLATES_WITH_ID = {"label", "turkish-class-number", "split-number", "widget"}
TEMPLATES_WITH_TITLE = TEMPLATES_WITH_ID | {"bar-width", "utility-classes", "bare-text", "no-wrapper"}

PRODUCTS = "".join(
    f"""<div class="tile"><a href="/p/{n}"><img src="{n}.jpg"></a><h3><a href="/p/{n}">Teapot number {n}</a></h3>
    <div class="stars" aria-label="4.{n} out of 5 stars"></div><span class="review-count">{n}1 reviews</span>
    <p>A teapot of {n} litres that keeps its heat for an hour or more.</p><span class="price">${n}9.00</span></div>"""
    for n in range(1, 9)
)
QUESTIONS = "".join(
    f"""<div class="question"><p class="text">Does it hold {n} cups of water when it is filled to the line?</p>
    <span class="author">Asker {"ABCDEFGH"[n]}</span><time>May {n + 1}, 2024</time></div>"""
    for n in range(8)
)
TEASERS = "".join(
    f"""<article class="post"><h2><a href="/blog/{n}">How to descale, part {n}</a></h2><span class="author">Ed</span>
    <time>May {n + 1}, 2024</time><p>Vinegar and water, left for {n} hours, remove most deposits.</p></article>"""
    for n in range(8)
)
TESTIMONIALS = "".join(
    f"""<div class="testimonial"><div class="stars">★★★★★</div><p>It has made our team {n} times as productive.</p>
    <span class="author">Manager {"ABCD"[n]}</span></div>"""
    for n in range(4)
)


def build_page(body, *, url="https://shop.example/p/kettle", heading="Steel kettle"):
    html = f"""<!doctype html><html lang="en"><title>{heading}</title><body><nav><a href="/">Home</a></nav>
    <main><h1>{heading}</h1>{body}</main><footer><p>© 2025 Example</p></footer></body></html>"""
    return Document(url, html.encode(), fetched_at=TODAY)


def build_shop_page(cards):
    return build_page(
        f"""<div class="summary"><span class="stars" title="3.0 out of 5"></span><p>Holds 1.7 litres.</p></div>
        <div class="grid">{PRODUCTS}</div><section><h2>Customer reviews</h2><div>{cards}</div></section>
        <section><h2>Questions</h2>{QUESTIONS}</section><aside>{TEASERS}</aside>"""
    )


def infer(document):
    result = infer_reviews(document, "en")
    return result.reviews if result else []


def get_fields(review):
    return review.author_name, review.rating, review.date, review.text


def render_card(sample, text, extra=""):
    return f"""<div class="review"><span class="stars" title="{sample.rating} stars"></span>
    <span class="author">{sample.author}</span><time>{sample.date}</time><div class="text">{text}</div>{extra}</div>"""


def infer_with_first_card(text, extra=""):
    others = "".join(render_card(sample, sample.text) for sample in SAMPLES[1:])
    reviews = infer(build_shop_page(render_card(SAMPLES[0], text, extra) + others))
    assert [review.text for review in reviews[1:]] == [sample.text for sample in SAMPLES[1:]]
    return reviews[0]


@pytest.mark.parametrize("name", TEMPLATES)
def test_every_field_is_read_among_products_questions_and_teasers(name):
    reviews = infer(build_shop_page("".join(map(TEMPLATES[name], SAMPLES))))
    assert list(map(get_fields, reviews)) == [
        (sample.author, sample.rating, sample.date, sample.text) for sample in SAMPLES
    ]
    assert {review.rating_max for review in reviews} == {5}
    for review, sample in zip(reviews, SAMPLES, strict=True):
        assert review.title == (sample.title if name in TEMPLATES_WITH_TITLE else None)
        assert review.id == (str(sample.id) if name in TEMPLATES_WITH_ID else None)


@pytest.mark.parametrize("name", TEMPLATES)
def test_layout_reads_a_page_with_one_review(name):
    layout = infer_reviews(build_shop_page("".join(map(TEMPLATES[name], SAMPLES[:4]))), "en").layout
    sample = SAMPLES[4]
    result = apply_layout(build_shop_page(TEMPLATES[name](sample)), layout, "en")
    assert list(map(get_fields, result.reviews)) == [(sample.author, sample.rating, sample.date, sample.text)]
    assert apply_layout(build_shop_page("<p>No reviews yet.</p>"), layout, "en").reviews == []


@pytest.mark.parametrize("name", TEMPLATES)
@pytest.mark.parametrize("seed", range(3))
def test_random_reviews_are_read_exactly(name, seed):
    generator = random.Random(seed)
    words = re.findall(r"\S+", " ".join(sample.text for sample in SAMPLES) + " <b> & 5 stars reply more")
    samples = [
        generator.choice(SAMPLES)._replace(
            id=generator.randrange(10**4, 10**6),
            author=f"{generator.choice(['Ali', 'Eva', 'Can'])} {'ABCDEFGHIJKL'[index]}.",
            rating=generator.randint(1, 5),
            title=" ".join(generator.choices(["Good", "kettle", "Güzel", "ürün", "loud", "cheap"], k=3)),
            text=" ".join(generator.choices(words, k=generator.choice([4, 12, 40, 150]))),
        )
        for index in range(generator.randint(3, 12))
    ]
    cards = "".join(TEMPLATES[name](sample._replace(text=escape(sample.text))) for sample in samples)
    actual = [(review.text, review.rating) for review in infer(build_shop_page(cards))]
    assert actual == [(sample.text, sample.rating) for sample in samples]


@pytest.mark.parametrize("body", [PRODUCTS, QUESTIONS, TEASERS, TESTIMONIALS, "", PRODUCTS + TEASERS], ids=len)
def test_other_repeated_blocks_are_not_reviews(body):
    assert infer(build_page(body)) == []


def test_review_may_span_table_rows():
    rows = "".join(
        f"""<tr class="head"><td class="author">{r.author}</td><td title="{r.rating} stars"></td><td>{r.date}</td></tr>
        <tr><td colspan="3">{r.text}</td></tr>"""
        for r in SAMPLES
    )
    reviews = infer(build_shop_page(f"<table>{rows}</table>"))
    assert list(map(get_fields, reviews)) == [
        (sample.author, sample.rating, sample.date, sample.text) for sample in SAMPLES
    ]


def test_single_named_review_is_found_without_a_layout():
    assert [review.text for review in infer(build_shop_page(TEMPLATES["label"](SAMPLES[0])))] == [SAMPLES[0].text]


def test_unrated_comments_are_reviews_of_a_recipe_but_not_of_a_news_story():
    comments = "".join(
        f'<li class="comment"><b class="fn">{sample.author}</b><time>{sample.date}</time><p>{sample.text}</p></li>'
        for sample in SAMPLES
    )
    assert len(infer(build_page(comments, url="https://food.example/tarif/mercimek", heading="Mercimek"))) == 5
    assert infer(build_page(comments, url="https://paper.example/haber/secim", heading="Seçim sonuçları")) == []


@pytest.mark.parametrize(
    "reply",
    [
        '<div class="review-reply"><b class="author">Shop</b><time>2025-03-15</time><p>{}</p></div>',
        "<div><div><b>Satıcı yanıtı</b> <span>15 Mart 2025</span></div><div>{}</div></div>",
        '<div class="box"><strong>Response from the owner</strong> {}</div>',
    ],
)
def test_owner_reply_is_no_part_of_the_text(reply):
    message = "Thank you for writing. We have passed this on to the workshop, and a new lid is on its way to you."
    review = infer_with_first_card(SAMPLES[0].text, reply.format(message))
    assert (review.text, review.reply, review.date) == (SAMPLES[0].text, message, SAMPLES[0].date)


def test_thread_gives_rated_comments_and_the_owners_replies():
    def render_comment(sample, classes="", children="", is_rated=True):
        stars = f'<img class="comment-rating" alt="{sample.rating} stars">' if is_rated else ""
        return f"""<li class="comment {classes}"><article><b class="fn">{sample.author}</b><time>{sample.date}</time>
        <div class="comment-content"><p>{stars}{sample.text}</p></div><a class="reply" href="#">Reply</a></article>
        <ol class="children">{children}</ol></li>"""

    replies = render_comment(SAMPLES[1], "bypostauthor", is_rated=False) + render_comment(SAMPLES[2], is_rated=False)
    body = render_comment(SAMPLES[0], children=replies + render_comment(SAMPLES[3])) + render_comment(SAMPLES[4])
    assert [(review.text, review.reply) for review in infer(build_page(f"<ol>{body}</ol>"))] == [
        (SAMPLES[0].text, SAMPLES[1].text),
        (SAMPLES[3].text, None),
        (SAMPLES[4].text, None),
    ]


START = "The kettle arrived on time and looked exactly like the pictures, but after the first week it"
WHOLE = f"{START} began to whistle."


@pytest.mark.parametrize(
    ("markup", "expected_text", "is_truncated"),
    [
        (f'{START}… <a href="/r/1">Read more</a>', f"{START}…", True),
        (f"{START}... Devamını oku", f"{START}...", True),
        (f'{START} <a href="/r/1">devamı</a>', START, True),
        (f"{START} […]", f"{START} […]", True),
        (f"{START}...", f"{START}...", False),
        (f'{WHOLE} <a href="#">Read more</a>', WHOLE, False),
        (f'{START}<span>...</span><span hidden> began to whistle.</span><a href="#">More</a>', WHOLE, False),
        (f'<div class="short">{START}… <a href="#">more</a></div><div class="full" hidden>{WHOLE}</div>', WHOLE, False),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_preview_is_flagged_and_its_caption_removed(markup, expected_text, is_truncated):
    review = infer_with_first_card(markup)
    assert (review.text, is_preview(review)) == (expected_text, is_truncated)


def test_paragraphs_lists_and_links_stay_in_the_text():
    markup = '<p>I like <em>more</em> of <a href="/x">this</a>:</p><ul><li>the lid</li></ul><p>Yes!</p>'
    assert infer_with_first_card(markup).text == "I like more of this:\nthe lid\nYes!"


def test_pros_and_cons_are_both_read():
    cards = "".join(
        render_card(sample, f'<p class="pros">{sample.title}</p><p class="cons">{sample.text}</p>')
        for sample in SAMPLES
    )
    assert [review.text for review in infer(build_shop_page(cards))] == [f"{r.title}\n{r.text}" for r in SAMPLES]


def test_carousel_copies_count_once():
    cards = "".join(render_card(review, review.text) for review in SAMPLES * 3)
    assert [review.text for review in infer(build_shop_page(cards))] == [sample.text for sample in SAMPLES]


def test_positions_are_not_ids():
    cards = "".join(TEMPLATES["label"](sample._replace(id=index + 10)) for index, sample in enumerate(SAMPLES))
    assert {review.id for review in infer(build_shop_page(cards))} == {None}


def test_unrated_question_among_rated_reviews_is_left_out():
    cards = [render_card(sample, "Does it whistle?") for sample in SAMPLES[:2]]
    cards[0] = cards[0].replace(' title="4 stars"', "")
    reviews = infer(build_shop_page("".join(cards + [render_card(sample, sample.text) for sample in SAMPLES[2:]])))
    assert [review.author_name for review in reviews] == [sample.author for sample in SAMPLES[1:]]


def test_rating_without_text_is_kept():
    review = infer_with_first_card("")
    assert (review.text, review.rating) == ("", 4)


def test_relative_date_is_approximate():
    cards = "".join(render_card(sample._replace(date=f"{sample.rating} gün önce"), sample.text) for sample in SAMPLES)
    review = infer(build_shop_page(cards))[0]
    assert (review.date, review.date_is_rough) == (dt.date(2025, 6, 11), True)


@pytest.mark.parametrize(
    ("widget", "expected"),
    [
        ('<span class="score">8,4</span>', (8.4, 10)),
        ("<span>10 üzerinden 7</span>", (7, 10)),
        ('<span class="ui_bubble_rating bubble_45"></span>', (4.5, 5)),
        ('<span class="stars stars-3-5"></span>', (3.5, 5)),
        ('<span class="rating four-stars"></span>', (4, 5)),
        ('<span class="rating rated-7">★★★½</span>', (3.5, 5)),
        ('<span data-score="2"></span>', (2, 5)),
        ('<span class="stars"><i class="fas fa-star"></i><i class="fas fa-star"></i></span>', (2, 5)),
        (
            '<span class="stars">'
            + '<i class="fas fa-star"></i>' * 3
            + '<i class="fas fa-star-half-alt"></i><i class="far fa-star"></i></span>',
            (3.5, 5),
        ),
        ("<span>" + render_stars(2, '<img src="/star-on.png">', '<img src="/star-off.png">') + "</span>", (2, 5)),
        (
            '<span class="stars">'
            + "".join(f'<i title="{n} stars" class="star {"on" * (n <= 3)}"></i>' for n in range(1, 6))
            + "</span>",
            (3, 5),
        ),
        ('<span class="stars">' + '<i class="star-empty"></i>' * 5 + "</span>", (None, None)),
        ('<span class="rating" data-rating="0"></span>', (None, None)),
    ],
    ids=lambda value: str(value)[:50],
)
def test_rating_widgets(widget, expected):
    cards = "".join(
        f'<div class="review">{widget}<b class="author">{r.author}</b><time>{r.date}</time><p>{r.text}</p></div>'
        for r in SAMPLES
    )
    assert [(review.rating, review.rating_max) for review in infer(build_shop_page(cards))] == [expected] * 5


ODD_FRAGMENTS = [
    *("<p>", "</div>", "<table>", "<tr>", "<form>", "<a href='#'>", "<svg>", "<o:p>", "<x.y class='a:b 1a -'>", "<h3>"),
    *("9" * 5000, "²", "٣ stars", "★" * 70, "…", "Read more", "99/99/99", "0 out of 0", "11 out of 5", "1999999999"),
    '<i class="star-999" style="width:1e9%" data-rating="900" max="0">',
    '<b data-review-ü="" id="review-99999999999999999999999" data-hook=\'"]\'>',
    '<div class="reply">',
    '<time datetime="0000-00-00">',
]


@pytest.mark.parametrize("seed", range(8))
def test_damaged_markup_yields_storable_reviews_that_its_layout_reproduces(seed):
    generator = random.Random(seed)
    for template in TEMPLATES.values():
        pieces = re.split("(?=<)", "".join(map(template, SAMPLES)))
        for _ in range(generator.randint(1, 12)):
            index = generator.randrange(len(pieces))
            pieces[index] = generator.choice(ODD_FRAGMENTS) + generator.choice(["", pieces[index]])
        document = build_page("".join(pieces))
        if result := infer_reviews(document, "en"):
            assert [review.get_validation_error() for review in result.reviews] == [None] * len(result.reviews)
            assert apply_layout(document, result.layout, "en").reviews == result.reviews
