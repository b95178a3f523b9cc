"""A review is marked gone only on evidence, on sites that declare no totals."""

import json
import random
import re
from collections import Counter

import pytest

from derlem.practice.site import Response

PAGE_SIZE = 3
DEFINITION = """base_url = "https://shop.example"\nlanguage = "tr"
[lists]\nstart = ["/"]\nitems = "a.item"\nnext = "[rel=next]"
[reviews]\ncard = "article"\nid = "@itemid"\ntext = "p"\nnext = "[rel=next]"
"""
FAULTS = {
    "empty": Response(""),
    "soft 404": Response('<html><h1>Sayfa bulunamadı</h1><a href="/">Ana sayfa</a></html>'),
    "maintenance": Response('<html><h1>Birazdan döneceğiz</h1><a href="/">Ana sayfa</a></html>'),
    "redirect to home": Response("", 302, {"location": "/"}),
    "redirect to page 1": lambda path, _: Response("", 302, {"location": re.sub(r"\W+(page|p)\W\d+", "", path)}),
    "no reviews": lambda _, default_reply: Response(
        re.sub("<article.*</article>", "", default_reply.body), default_reply.status
    ),
    "truncated": lambda _, default_reply: Response(default_reply.body.partition("</article>")[0], default_reply.status),
} | {str(status): Response("", status) for status in (400, 401, 403, 404, 410, 500)}


class Shop:
    """Lists two items a page, and has `PAGE_SIZE` reviews a page, in microdata that `DEFINITION` also reads."""

    def __init__(self, *review_counts):
        self.reviews = {
            item: [f"r{item}-{index}" for index in range(count)] for item, count in enumerate(review_counts, 1)
        }
        self.unlisted = set()
        self.next_link = '<a rel="next" href="{path}?page={number}">›</a>'
        self.past_end_reply = None  # if set, every page of reviews links to a next one

    def get_texts(self):
        return sorted(text for texts in self.reviews.values() for text in texts)

    def __call__(self, target):
        match = re.fullmatch(r"(/|/item/(\d+))(?:\W+(?:page|p)\W(\d+))?", target)
        if not match or (match[2] and int(match[2]) not in self.reviews):
            return Response("", 404)
        path = match[1]
        item = int(match[2] or 0)
        number = int(match[3] or 1)
        entries = self.reviews[item] if item else sorted(self.reviews.keys() - self.unlisted)
        size = PAGE_SIZE if item else 2
        page_entries = entries[(number - 1) * size :][:size]
        if number > 1 and not page_entries:
            return self.past_end_reply(item) if self.past_end_reply else Response("", 404)
        has_next = number * size < len(entries) or (item and self.past_end_reply)
        link = self.next_link.format(path=path, number=number + 1) if has_next else ""
        if not item:
            return Response(
                "<html>" + "".join(f'<a class="item" href="/item/{n}">Ürün</a>' for n in page_entries) + link
            )
        return render_item(item, page_entries, link)


def render_item(item, texts=(), link=""):
    cards = "".join(
        f'<article itemprop="review" itemscope itemtype="https://schema.org/Review" itemid="{text}">'
        f'<p itemprop="reviewBody">{text}</p></article>'
        for text in texts
    )
    heading = f'<h1 itemprop="name">Ürün {item}</h1>'
    return Response(f'<html><div itemscope itemtype="https://schema.org/Product">{heading}{cards}</div>{link}</html>')


def inject_fault(site, path, name, request_count=1000):
    """Makes the next `request_count` requests for `path` fail."""
    counts = Counter()

    def reply(target, default_reply):
        counts[target] += 1
        if counts[target] > request_count:
            return default_reply
        return FAULTS[name](target, default_reply) if callable(FAULTS[name]) else FAULTS[name]

    site.rules[re.escape(path)] = reply


def get_problem_paths(report, site):
    return {problem.url.removeprefix(site.url) for problem in report.problems}


@pytest.fixture
def shop():
    return Shop(9, 9, 9)


@pytest.fixture
def site(start_site, shop):
    return start_site(shop)


@pytest.fixture(params=["schema.org", "definition"])
def target(request, tmp_path):
    if request.param == "schema.org":
        return "/"
    (tmp_path / "shop.toml").write_text(DEFINITION)
    return str(tmp_path / "shop.toml")


def test_a_page_that_is_empty_once_is_retried_on_every_crawl(crawl, site, shop, read_stored, target):
    for _ in range(2):
        for path in ("/", "/item/1", "/item/2?page=2", "/item/3?page=3", "/?page=2"):
            inject_fault(site, path, "empty", request_count=1)
        report = crawl(site, target)
        assert (report.problems, report.reviews, read_stored("text")) == ([], 27, shop.get_texts())


def test_a_persistent_fault_of_every_last_page_fails_and_marks_nothing_gone(crawl, start_site, read_stored, target):
    # A 403 halts the crawl of a defined site, and `--accept-changes` does not cover a 500.
    names = sorted(FAULTS.keys() - {"truncated", "500"} - ({"403"} if target != "/" else set()))
    shop = Shop(*[2 * PAGE_SIZE] * len(names))
    site = start_site(shop)
    crawl(site, target)
    paths = [f"/item/{item}?page=2" for item in shop.reviews]
    for path, name in zip(paths, names, strict=True):
        inject_fault(site, path, name)
    assert get_problem_paths(crawl(site, target), site) == set(paths)
    assert read_stored("text") == shop.get_texts()
    assert crawl(site, target, accept_changes=True).gone == PAGE_SIZE * len(names)
    assert crawl(site, target).problems == []


def test_a_persistent_fault_fails_the_first_crawl(crawl, start_site, target):
    site = start_site(Shop(9, 9, 9, 9, 9))
    faults = {"/item/1?page=2": "empty", "/item/2?page=3": "no reviews", "/item/3": "401", "/?page=3": "404"}
    for path, name in faults.items():
        inject_fault(site, path, name)
    assert get_problem_paths(crawl(site, target), site) == set(faults)


@pytest.mark.parametrize(
    ("link", "path"),
    [
        ('<a href="{path}/page/{number}">Devam</a>', "/item/1/page/3"),
        ('<a href="{path}?p={number}">{number}</a>', "/item/1?p=3"),
        ('<a href="{path}?p={number}">Sonraki sayfa</a>', "/item/1?p=3"),
    ],
)
def test_pagination_is_recognised_without_rel_next(crawl, site, shop, link, path):
    shop.next_link = link
    shop.unlisted = {3}
    inject_fault(site, path, "maintenance")
    assert [problem.url for problem in crawl(site, "/").problems] == [site.url + path]


def test_an_unlisted_item_is_gone_only_if_it_answers_404(crawl, site, shop, read_stored, target):
    crawl(site, target)
    shop.unlisted = {1}
    del shop.reviews[2]
    inject_fault(site, "/item/2", "401" if target == "/" else "500")
    report = crawl(site, target)
    assert (report.problems, report.gone) == ([], 0)
    assert "9 reviews were not found, but stay current" in report.notes[-1]
    site.rules.clear()
    report = crawl(site, target)
    assert (report.problems, report.gone, read_stored("text")) == ([], 9, shop.get_texts())
    site.requests.clear()
    assert crawl(site, target).healthy
    assert not site.list_paths("item/2")


def test_an_item_that_answers_404_is_not_gone_while_it_may_be_listed(crawl, site, shop, read_stored, target):
    crawl(site, target)
    inject_fault(site, "/item/3", "404")
    assert not crawl(site, target).healthy
    inject_fault(site, "/?page=2", "maintenance")
    assert not crawl(site, target).healthy
    assert read_stored("text") == shop.get_texts()


def test_a_lost_link_hides_no_page_and_deleted_reviews_are_gone(crawl, site, shop, read_stored, target):
    crawl(site, target)
    site.rules[r"/item/1\?page=2"] = lambda _, default_reply: re.sub("<a .*</a>", "", default_reply.body)
    del shop.reviews[2][2:6]
    report = crawl(site, target)
    assert (report.problems, report.gone, read_stored("text")) == ([], 4, shop.get_texts())


@pytest.mark.parametrize("past_end_reply", [lambda item: Response("", 404), render_item], ids=["404", "no reviews"])
def test_a_site_may_link_past_its_last_pages(crawl, start_site, read_stored, target, past_end_reply):
    shop = Shop(6, 7)
    shop.past_end_reply = past_end_reply
    site = start_site(shop)
    assert crawl(site, target).problems == []
    del shop.reviews[2][:2]
    report = crawl(site, target)
    assert (report.problems, report.gone, read_stored("text")) == ([], 2, shop.get_texts())


def test_a_crawl_of_another_target_does_not_probe_the_sources_other_items(crawl, site, shop):
    crawl(site, "/item/1")
    site.requests.clear()
    assert crawl(site, "/item/2").healthy
    assert not site.list_paths("item/1")


def test_a_deleted_blog_post_is_gone_and_a_declared_page_must_have_posts(crawl, mock_site, read_stored):
    slugs = ["a", "b", "c"]

    def list_posts(path, _):
        page_entries = slugs[1:] if "&page=2" in path else slugs[:1]
        posts = [{"link": f"/{s}/", "title": {"rendered": s}, "content": {"rendered": s}} for s in page_entries]
        return Response(json.dumps(posts), headers={"x-wp-totalpages": "2"})

    mock_site.rules = {"/": '<meta name="generator" content="WordPress">', "/wp-json/.*": list_posts}
    crawl(mock_site, "/")
    slugs.pop()
    assert (crawl(mock_site, "/").gone, read_stored("text")) == (1, ["a", "b"])
    slugs.pop()
    assert "page 2 has none" in crawl(mock_site, "/").problems[0].cause


@pytest.mark.parametrize("seed", [1])
def test_no_sequence_of_transient_faults_marks_a_live_review_gone(crawl, site, shop, read_stored, target, seed):
    rng = random.Random(seed)
    crawl(site, target)
    paths = ["/", "/?page=2", *(f"/item/{n}{query}" for n in shop.reviews for query in ("", "?page=2", "?page=3"))]
    gone_count = 0
    for round_number in range(8):
        texts = rng.choice(list(shop.reviews.values()))
        texts.pop(rng.randrange(len(texts)))
        texts.insert(rng.randrange(len(texts)), f"new-{round_number}")
        faults = [
            (path, rng.choice(list(FAULTS)), rng.choice([1, 2, 3, 4, 1000]))
            for path in rng.sample(paths, rng.randint(1, 3))
        ]
        for fault in faults:
            inject_fault(site, *fault)
        report = crawl(site, target, restart=True)
        site.rules.clear()
        gone_count += report.gone
        gone_texts = {text for text, gone in read_stored("text", "gone", history=True) if gone}
        assert not gone_texts & set(shop.get_texts()), faults
    assert gone_count > 0
    assert (crawl(site, target, restart=True).problems, read_stored("text")) == ([], shop.get_texts())
