import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.settings import Settings

from crawler.middlewares.rate_limit import RateLimitMiddleware, parse_retry_after
from crawler.middlewares.retry import RetryMiddleware
from crawler.spider import Options
from derlem.practice.site import Response


def test_crawls_share_one_rate_limit_which_is_one_second_by_default(crawl, site):
    assert Options().delay == 1
    started_at = time.time()
    with ThreadPoolExecutor() as pool:
        assert all(report.healthy for report in pool.map(lambda name: crawl(site, source=name, delay=0.1), "ab"))
    assert site.list_early_requests(started_at, 0.1) == []


@pytest.mark.parametrize("format_retry_after", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_the_whole_host_waits_on_retry_after(crawl, mock_site, product, monkeypatch, format_retry_after):
    rejection_times = []
    retry_started = threading.Event()

    def reject_once(path, default_reply):
        del mock_site.rules["/busy"]
        rejection_times.append(time.time())
        return Response("", 429, {"retry-after": format_retry_after()})

    async def back_off(self, attempt):
        retry_started.set()

    # Requests in progress may arrive at any time, so /later is discovered only after the 429.
    monkeypatch.setattr(RetryMiddleware, "back_off", back_off)
    mock_site.rules = {
        "/": product("A", ["a"], ["/held", "/busy"]),
        "/busy": reject_once,
        "/held": lambda *_: retry_started.wait(60) and '<a href="/later">link</a>',
    }
    assert crawl(mock_site, "/").healthy
    arrivals = {request.path: request.received_at for request in mock_site.requests}
    assert min(arrivals["/busy"], arrivals["/later"]) >= rejection_times[0] + 1


def test_a_very_long_retry_after_stops_this_crawl_and_the_next(crawl, site):
    site.rules["/filmler-tum/"] = Response("", 503, {"retry-after": "86400"})
    for _ in range(2):
        assert "asked for no requests until" in crawl(site).problems[0].cause
    assert site.list_paths() == ["/robots.txt", "/filmler-tum/"]


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 30),
        ("soon", None),
        ("-1", None),
        (f"Sun, 06 Nov {10**20} 08:49:37 GMT", None),
    ],
)
def test_retry_after_is_read_by_the_servers_clock(value, seconds):
    assert parse_retry_after(value, "Sun, 06 Nov 1994 08:49:07 GMT") == seconds


def test_a_huge_crawl_delay_halts_the_crawl(crawl, site):
    site.rules["/robots.txt"] = "User-agent: *\nCrawl-delay: 1e30"
    assert "asked for no requests until" in crawl(site).problems[0].cause


def test_a_cancelled_request_releases_its_concurrency_slot(database):
    settings = Settings({"DERLEM_DATABASE": database, "DERLEM_DELAY": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 1})
    middleware = RateLimitMiddleware(SimpleNamespace(settings=settings))
    admitted_paths = []

    async def hold_slot(path):
        await middleware.process_request(Request(f"http://127.0.0.1{path}"))
        admitted_paths.append(path)
        await asyncio.Event().wait()

    async def cancel_first_request():
        tasks = [asyncio.create_task(hold_slot(path)) for path in ("/first", "/second")]
        await asyncio.sleep(0.01)
        assert admitted_paths == ["/first"]
        tasks[0].cancel()
        for _ in range(10):
            await asyncio.sleep(0)

    asyncio.run(cancel_first_request())
    middleware.close()
    assert admitted_paths == ["/first", "/second"]


def test_each_redirect_hop_waits_for_the_delay(crawl, mock_site, product):
    mock_site.rules = {f"/{hop}": Response("", 302, {"location": f"/{hop + 1}"}) for hop in range(3)}
    mock_site.rules["/3"] = product("A", ["a"])
    started_at = time.time()
    assert crawl(mock_site, "/0", delay=0.1).healthy
    assert mock_site.list_early_requests(started_at, 0.1) == []
