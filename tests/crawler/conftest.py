import json
import re
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from crawler.browser import installation
from crawler.crawl import crawl as run_crawl
from crawler.middlewares.retry import RetryMiddleware
from crawler.plan import Plan
from crawler.spider import Options
from db import review_queries, sources
from derlem.practice.films import Card, Film
from derlem.practice.server import serve_site
from derlem.practice.site import PracticeSite, Response


@dataclass
class RecordedRequest:
    path: str
    headers: dict
    received_at: float  # wall-clock time, which the rate limit in Postgres also uses


class Site:
    """A loopback site. `rules` map regular expressions to replies, or to functions of (path, default_reply)."""

    def __init__(self, stack, get_default_reply, address):
        self.get_default_reply = get_default_reply
        self.rules = {}
        self.requests = []
        self.url = stack.enter_context(serve_site(self._build_reply, on_request=self._record_request, address=address))

    def _record_request(self, handler):
        headers = {name.lower(): value for name, value in handler.headers.items()}
        self.requests.append(RecordedRequest(handler.path, headers, time.time()))

    def _build_reply(self, path):
        reply = self.get_default_reply(path)
        for pattern, rule in list(self.rules.items()):
            if re.fullmatch(pattern, path):
                reply = rule(path, reply) if callable(rule) else rule
                return reply if isinstance(reply, Response) else Response(reply)
        return reply

    def list_paths(self, pattern=""):
        return [request.path for request in self.requests if re.search(pattern, request.path)]

    def list_early_requests(self, started_at, delay):
        """Measures from `started_at`, since a stall can bring two requests together but can't make one earlier."""
        offsets = sorted(request.received_at - started_at for request in self.requests)
        return [offset for index, offset in enumerate(offsets) if offset < index * delay]


@pytest.fixture
def start_site():
    with ExitStack() as stack:

        def start(get_default_reply=lambda path: Response("not here", 404), address="127.0.0.1"):
            return Site(stack, get_default_reply, address)

        yield start


@pytest.fixture
def mock_site(start_site):
    return start_site()


@pytest.fixture
def films():
    """Films 1, 2 and 3 have 40, 3 and no reviews. Review 1005 is the sixth of film 1."""
    return [
        Film(
            n, f"Film {n}", ["Dram"], "Özet", [Card(n * 1000 + k, f"Yorum {n}.{k}", 4.5, f"u{k}") for k in range(size)]
        )
        for n, size in ((1, 40), (2, 3), (3, 0))
    ]


@pytest.fixture
def site(start_site, films):
    return start_site(lambda path: PracticeSite(films, scripted_every=0)(path))


@pytest.fixture
def offline_crawler(monkeypatch):
    """Fails any lookup of a host other than loopback, and skips the waits between retries."""

    async def skip_back_off(self, attempt):
        pass

    def resolve_loopback_only(host, *arguments, resolve=socket.getaddrinfo, **options):
        if host != "localhost" and not host.startswith("127.0.0."):
            unexpected_hosts.append(host)
            raise socket.gaierror
        return resolve(host, *arguments, **options)

    unexpected_hosts = []
    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback_only)
    monkeypatch.setattr(RetryMiddleware, "back_off", skip_back_off)
    yield
    assert unexpected_hosts == [], "the crawl resolved a host that no page named"


@pytest.fixture
def crawl(database, offline_crawler):
    """Crawls a site into the source `s`. `target` is a definition, or a path on the site."""

    def run(site, target="beyazperde", plan=None, source="s", **options):
        is_path = target.startswith("/") and not target.endswith(".toml")
        crawl_plan = Plan(site.url + target, **plan or {}) if is_path else Plan(target, site.url, **plan or {})
        language = "tr" if is_path else None
        return run_crawl(database, crawl_plan, Options(**{"delay": 0} | options), source=source, language=language)

    return run


@pytest.fixture
def read_stored(conn):
    def read(*names, history=False):
        rows = list(review_queries.iter_reviews(conn, sources.get_source(conn, "s"), history=history))
        return sorted(row.get(names[0]) if len(names) == 1 else tuple(row.get(name) for name in names) for row in rows)

    return read


@pytest.fixture
def product():
    """A page with a JSON-LD product. Reviews are texts, or dictionaries of properties."""

    def page(name, reviews, links=(), declared=None, extra=""):
        nodes = [{"reviewBody": review} if isinstance(review, str) else review for review in reviews]
        node = {"@type": "Product", "name": name, "review": [{"@type": "Review", "author": "Ali"} | n for n in nodes]}
        if declared is not None:
            node["aggregateRating"] = {"reviewCount": declared}
        anchors = "".join(f'<a href="{link}">link</a>' for link in links)
        return f'<script type="application/ld+json">{json.dumps(node)}</script><h1>{name}</h1>{anchors}{extra}'

    return page


@pytest.fixture(scope="session")
def browser():
    if not (path := installation.find_chromium()):
        pytest.skip("there is no browser: run `derlem browser`")
    return path
