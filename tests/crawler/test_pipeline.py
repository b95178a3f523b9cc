"""Users' own spiders, which store through StorePipeline and download through derlem's middlewares."""

import asyncio
import datetime as dt
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest
import scrapy
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import AsyncCrawlerRunner

from crawler import pipeline
from crawler.errors import CrawlerError
from crawler.files.storing import import_files
from db import review_writer, sources
from derlem.practice.site import Response

ADDON = {"ADDONS": {"crawler.addon.DerlemAddon": 0}}
SEPARATE_MIDDLEWARES = {
    "DOWNLOADER_MIDDLEWARES": {
        "scrapy.downloadermiddlewares.retry.RetryMiddleware": None,
        "crawler.middlewares.scope.ScopeMiddleware": 50,
        "crawler.middlewares.robots.RobotsTxtMiddleware": 100,
        "crawler.middlewares.retry.RetryMiddleware": 550,
        "crawler.middlewares.rate_limit.RateLimitMiddleware": 650,
    },
    "COOKIES_ENABLED": False,
    "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS": True,
}


class ItemSpider(scrapy.Spider):
    name = "items"

    async def start(self):
        for item in self.items:
            yield item


class LinkSpider(scrapy.Spider):
    name = "links"

    def parse(self, response):
        yield {"item": "kettle", "text": response.css("p::text").get()}
        yield from response.follow_all(css="a")


@pytest.fixture
def run_spider(database, monkeypatch):
    """Runs a spider in this process, and returns its stats."""
    # Scrapy notices that a spider without requests is idle only at a heartbeat, by default after five seconds.
    monkeypatch.setattr(ExecutionEngine, "_SLOT_HEARTBEAT_INTERVAL", 0.1)

    def run(spider_class=ItemSpider, settings=None, **arguments):
        defaults = {
            "TWISTED_REACTOR_ENABLED": False,
            "EXTENSIONS_BASE": {"scrapy.extensions.corestats.CoreStats": 0},
            "ITEM_PIPELINES": {"crawler.pipeline.StorePipeline": 300},
            "DERLEM_DATABASE": database,
            "DERLEM_SOURCE": "s",
            "DERLEM_LANG": "tr",
            "DERLEM_DELAY": 0,
        }

        async def run_crawler():
            runner = AsyncCrawlerRunner(defaults | (settings or {}))
            crawler = runner.create_crawler(spider_class)
            await runner.crawl(crawler, **arguments)
            return crawler.stats.get_stats()

        return asyncio.run(run_crawler())

    return run


def test_the_documented_spider_stores_a_site(mock_site, database, read_stored, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/crawling.md").read_text()
    [code] = [block for block in re.findall(r"```python\n(.*?)```", manual, re.S) if "scrapy.Spider" in block]
    assert len(code.splitlines()) <= 20
    (tmp_path / "shop.py").write_text(code.replace("https://shop.example", mock_site.url))
    card = '<h1>Kettle</h1><article id="{}" data-rating="{}/5"><b>ayşe</b><p>{}</p></article>'.format
    mock_site.rules = {
        "/reviews": card("r1", 4, "Güzel") + '<a rel="next" href="?page=2">2</a>',
        r"/reviews\?page=2": card("r2", 1, "Gürültülü"),
    }
    monkeypatch.setenv("DERLEM_DATABASE_URL", database.conninfo)
    options = ["-sDERLEM_SOURCE=s", "-sDERLEM_DELAY=0", "-sTELNETCONSOLE_ENABLED=0", "-sREMOTE_CONTROL_ENABLED=0"]
    command = [sys.executable, "-m", "scrapy", "runspider", "shop.py", *options]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (process.returncode, "ERROR" in process.stderr) == (0, False), process.stderr
    assert read_stored("id", "item_title", "author", "rating", "rating_max", "text") == [
        ("r1", "Kettle", "ayşe", 4, 5, "Güzel"),
        ("r2", "Kettle", "ayşe", 1, 5, "Gürültülü"),
    ]
    assert mock_site.list_paths() == ["/robots.txt", "/reviews", "/reviews?page=2"]
    assert all(request.headers["user-agent"].startswith("derlem/") for request in mock_site.requests)


@pytest.mark.parametrize("settings", [ADDON, SEPARATE_MIDDLEWARES], ids=["add-on", "separate middlewares"])
def test_settings_alone_enable_the_middlewares(run_spider, start_site, read_stored, settings):
    site = start_site()
    other_site = start_site()
    links = "".join(f'<a href="{url}">link</a>' for url in ("/secret", "/hop", "/flaky", other_site.url))
    site.rules = {
        "/robots.txt": "User-agent: *\nDisallow: /secret",
        "/": f"<p>bir</p>{links}",
        "/hop": Response("", 302, {"location": "/secret?again"}),
        "/flaky": lambda path, _: Response("<p>iki</p>", 503 if len(site.list_paths(path)) == 1 else 200),
    }
    started_at = time.time()
    stats = run_spider(LinkSpider, settings | {"DERLEM_DELAY": 0.1}, start_urls=[site.url])
    assert (stats["finish_reason"], read_stored("text")) == ("finished", ["bir", "iki"])
    assert sorted(site.list_paths()) == ["/", "/flaky", "/flaky", "/hop", "/robots.txt"]
    assert (other_site.requests, site.list_early_requests(started_at, 0.1)) == ([], [])


def test_a_halt_closes_the_spider_and_keeps_its_items(run_spider, mock_site, read_stored):
    mock_site.rules = {"/": '<p>bir</p><a href="/busy">link</a>', "/busy": Response("", 503, {"retry-after": "86400"})}
    stats = run_spider(LinkSpider, ADDON, start_urls=[mock_site.url])
    assert "asked for no requests until" in stats["finish_reason"]
    assert read_stored("text") == ["bir"]


def test_dicts_items_and_dataclasses_are_parsed_as_an_import_would(run_spider, read_stored):
    class ReviewItem(scrapy.Item):
        item = scrapy.Field()
        text = scrapy.Field()
        rating = scrapy.Field()

    @dataclass
    class ReviewRecord:
        item: str
        text: str
        date: dt.date
        rating: float | None = None

    items = [
        {"item": "k1", "item_title": "Kettle", "text": "a\0", "rating": "4,5", "date": "3 Mart 2021"},
        ReviewItem(item="Lamp", text="b"),
        ReviewRecord("Lamp", "c", dt.date(2020, 1, 2)),
    ]
    run_spider(settings={"DERLEM_RATING_MAX": "5"}, items=items)
    assert read_stored("text", "item_title", "rating", "date") == [
        ("a", "Kettle", 4.5, dt.date(2021, 3, 3)),
        ("b", "Lamp", None, None),
        ("c", "Lamp", None, dt.date(2020, 1, 2)),
    ]


def test_a_second_run_stores_only_edits(run_spider, read_stored):
    items = [{"item": "k1", "item_title": "Kettle", "id": index, "text": f"Yorum {index}"} for index in (1, 2)]
    run_spider(items=items)
    stats = run_spider(items=[{"item": "k1", "id": 1, "text": "Yorum 1"}, {"item": "k1", "id": 2, "text": "Değişti"}])
    assert [stats[f"derlem/reviews_{name}"] for name in ("new", "edited", "unchanged")] == [0, 1, 1]
    assert read_stored("id", "version", history=True) == [("1", 1), ("2", 1), ("2", 2)]
    assert set(read_stored("item_title")) == {"Kettle"}


def test_batches_are_written_off_the_event_loop_and_lose_no_review(run_spider, read_stored, conn, monkeypatch):
    writer_threads = []
    store_records = review_writer.store_records

    def record_thread(*arguments, **options):
        writer_threads.append(threading.current_thread())
        return store_records(*arguments, **options)

    monkeypatch.setattr(review_writer, "store_records", record_thread)
    monkeypatch.setattr(pipeline, "BATCH_SIZE", 1)
    # With no id, one author's second review of an item must not become an edit of the first.
    run_spider(items=[{"item": "k1", "author": "ali", "text": text} for text in "abc"])
    assert read_stored("text", "version") == [("a", 1), ("b", 1), ("c", 1)]
    assert len(writer_threads) == 3
    assert threading.current_thread() not in writer_threads
    assert conn.execute("SELECT count(*) FROM sighting").fetchone() == (0,)


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        ({"item": "k1", "text": "b", "rating": 4}, "DERLEM_RATING_MAX"),
        ({"item": "k1", "text": "", "rating": "7/5"}, "outside the scale"),
        ({"text": "b"}, "has no item"),
        ({}, "neither a text nor a rating"),
    ],
)
def test_an_invalid_item_is_dropped_with_its_reason(run_spider, read_stored, caplog, item, reason):
    stats = run_spider(items=[item, {"item": "k1", "text": "a"}])
    assert (stats["item_dropped_count"], read_stored("text")) == (1, ["a"])
    assert re.search(f"Dropped: .*{reason}", caplog.text)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"DERLEM_SOURCE": None}, "DERLEM_SOURCE must name"),
        ({"DERLEM_SOURCE": "a b"}, "'a b'"),
        ({"DERLEM_LANG": None}, "DERLEM_LANG"),
        ({"DERLEM_LANG": "Turkish"}, "'Turkish'"),
        ({"DERLEM_RATING_MAX": "five"}, "DERLEM_RATING_MAX must be a number"),
        ({"DERLEM_DATE_ORDER": "ymd"}, "DERLEM_DATE_ORDER must be"),
        ({"DERLEM_DATABASE": "postgresql://"}, "set DERLEM_DATABASE_URL"),
        (ADDON, "DERLEM_BASE_URL"),
        (ADDON | {"DERLEM_BASE_URL": "http://127.0.0.1", "DERLEM_DELAY": -1}, "DERLEM_DELAY must be a number"),
    ],
)
def test_a_bad_setting_stops_the_spider_before_it_starts(run_spider, settings, message):
    with pytest.raises(CrawlerError, match=message):
        run_spider(settings=settings, items=[])


def test_items_that_cannot_be_stored_are_saved_for_import(run_spider, conn, read_stored, tmp_path, monkeypatch, caplog):
    def fail_to_store(*arguments, **options):
        raise psycopg.OperationalError("the server closed the connection")

    def generate_items():
        while True:
            texts.append(f"Yorum {len(texts)}")
            yield {"item": "k1", "text": texts[-1]}

    texts = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pipeline, "BATCH_SIZE", 2)
    with monkeypatch.context() as patch:
        patch.setattr(review_writer, "store_records", fail_to_store)
        stats = run_spider(items=generate_items())
    assert (stats["finish_reason"], sources.get_source(conn, "s").revision) == ("derlem_store_failed", 0)
    [path] = tmp_path.glob("derlem-s-*.jsonl")
    assert f"derlem import {path} --source s" in caplog.text
    import_files(conn, [path], "s")
    assert read_stored("text") == sorted(texts)
