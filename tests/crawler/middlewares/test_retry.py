import gzip

import pytest

from derlem.practice.site import Response

CHALLENGE = "<title>Just a moment...</title><script src='/cdn-cgi/challenge-platform/h/b/orchestrate/v1'></script>"


@pytest.mark.parametrize(
    "reply", [Response(CHALLENGE, 503), Response(CHALLENGE), Response("<p>yoncukoruma"), Response("", 403)]
)
def test_a_challenge_is_reported_as_blocked_and_not_tried_again(crawl, site, reply):
    site.rules["/filmler-tum/"] = reply
    assert crawl(site).problems[0].cause.startswith("blocked")
    assert site.list_paths() == ["/robots.txt", "/filmler-tum/"]


def test_a_review_may_use_a_challenges_words(crawl, mock_site, product, read_stored):
    mock_site.rules["/"] = product("A", ["Just a moment of joy"])
    assert crawl(mock_site, "/").healthy


def test_a_retry_starts_from_the_original_url(crawl, mock_site, product):
    redirect = Response("", 302, {"location": "/maintenance"})
    mock_site.rules = {
        "/": lambda *_: redirect if len(mock_site.list_paths("^/$")) < 3 else product("A", ["a"]),
        "/maintenance": Response("", 503),
    }
    assert crawl(mock_site, "/", max_pages=1).reviews == 1
    assert mock_site.list_paths()[1:] == ["/", "/maintenance", "/", "/maintenance", "/"]


@pytest.mark.parametrize(
    ("reply", "attempt_count", "cause"),
    [
        (Response("", 500), 3, "HTTP 500"),
        (Response("", 503, {"retry-after": "0"}), 6, "HTTP 503"),
        (Response("", 429, {"retry-after": "0"}), 6, "HTTP 429, 6 times"),
        (Response(gzip.compress(b"text")[:-9], headers={"content-encoding": "gzip"}), 3, "gzip is truncated"),
        (Response(b"text", headers={"content-encoding": "br"}), 1, "only gzip was requested"),
    ],
)
def test_each_kind_of_failure_has_its_attempt_limit(crawl, mock_site, reply, attempt_count, cause):
    mock_site.rules = {"/": '<a href="/next">link</a>', "/robots.txt": reply}
    assert cause in crawl(mock_site, "/").problems[0].cause
    assert mock_site.list_paths() == ["/robots.txt"] * attempt_count


def test_a_redirect_loop_fails_its_page(crawl, mock_site):
    mock_site.rules["/"] = Response("", 302, {"location": "/"})
    assert crawl(mock_site, "/").problems[0].cause == "max redirections reached"
