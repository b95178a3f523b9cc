import json

import pytest

from crawler.extraction import blog_posts, blogs
from crawler.extraction.page import Document, Link

POST_URL = "https://blog.example/2017/09/kuyu.html"


@pytest.mark.parametrize(
    ("content", "is_whole"),
    [
        ("Giriş<a name='more'></a><p>Devamı</p>", True),
        ('Bkz. <a href="https://blog.example/2016/01/ada.html#more">Ada</a>', True),
        (f'Giriş<a href="{POST_URL}#more">Devamını oku »</a>', False),
        ("Giriş<a name='more'></a>", False),
    ],
)
def test_a_blogger_teaser_is_read_from_its_page(content, is_whole):
    entry = {
        "title": {"$t": "Kuyu"},
        "published": {"$t": "2017-09-09T10:52:00+02:00"},
        "link": [{"rel": "alternate", "href": POST_URL}],
        "content": {"$t": content},
    }
    feed = Document("https://blog.example/feeds/posts/default", json.dumps({"feed": {"entry": [entry]}}).encode())
    extraction = blogs.extract_page(Link(feed.url, "blogger"), feed)
    assert (len(extraction.reviews), extraction.links) == ((1, []) if is_whole else (0, [Link(POST_URL, "post")]))


@pytest.mark.parametrize(("category_path", "review_count"), [("elestiri/yerli", 1), ("haber/yerli", 0)])
def test_a_subcategorys_post_belongs_to_its_parent(category_path, review_count):
    markup = (
        f'<article class="hentry category-yerli"><a rel="category tag" href="/category/{category_path}/">Yerli</a>'
        f'<div class="entry-content"><p>{"Uzun bir yazi. " * 30}</p></div></article>'
    )
    assert len(blog_posts.extract_post(Document(POST_URL, markup.encode()), "elestiri").reviews) == review_count
