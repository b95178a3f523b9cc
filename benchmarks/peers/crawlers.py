"""The beyazperde crawl as one would write it with other tools. Each reads the same fields, and stores nothing."""

import asyncio
import base64
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urljoin

NEXT_SELECTOR = "nav.pagination .button-right:not(.button-disabled)"
FILM_SELECTOR = "li.mdl a.meta-title-link"
counts: Counter[str] = Counter()


def decode_hidden_link(classes: str) -> str:
    return base64.b64decode(classes.split()[0].replace("ACr", "")).decode()


def extract_with_parsel(url: str, page: Any) -> Iterator[str]:
    """Extracts and counts the page's reviews, and yields the links to follow."""
    counts["pages"] += 1
    if "/filmler-tum/" in url:
        for href in page.css(f"{FILM_SELECTOR}::attr(href)").getall():
            yield href
            yield f"{href}kullanici-elestirileri/"
    elif "elestirileri" in url:
        for card in page.css("div.review-card"):
            review = {
                "id": card.attrib["id"],
                "author": card.css("[data-targetuserid]::attr(data-targetuserid)").get(),
                "name": card.css(".meta-title ::text").get(),
                "rating": card.css(".stareval-note::text").get(),
                "date": card.css(".review-card-meta-date::text").get(),
                "votes": card.css(".reviews-users-comment-useful::attr(data-statistics)").get(),
                "text": "".join(card.css(".review-card-content ::text").getall()),
            }
            counts["reviews"] += all(review.values())
    else:
        assert json.loads(page.css('script[type="application/ld+json"]::text').get())["name"]
        return
    if next_button := page.css(f"{NEXT_SELECTOR}::attr(class)").get():
        yield decode_hidden_link(next_button)


def extract_with_selectolax(url: str, response: Any) -> Iterator[str]:
    """The same as `extract_with_parsel`. It parses the body as UTF-8 without decoding it, which is the fastest way."""
    from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

    counts["pages"] += 1
    page = LexborHTMLParser(response.body, options=LexborDocumentOptions.WO_EVENTS)
    if "/filmler-tum/" in url:
        for link in page.css(FILM_SELECTOR):
            yield link.attributes["href"]
            yield f"{link.attributes['href']}kullanici-elestirileri/"
    elif "elestirileri" in url:
        for card in page.css("div.review-card"):
            review = {
                "id": card.id,
                "author": card.css_first("[data-targetuserid]").attributes["data-targetuserid"],
                "name": card.css_first(".meta-title").text(),
                "rating": card.css_first(".stareval-note").text(),
                "date": card.css_first(".review-card-meta-date").text(),
                "votes": card.css_first(".reviews-users-comment-useful").attributes["data-statistics"],
                "text": card.css_first(".review-card-content").text(),
            }
            counts["reviews"] += all(review.values())
    else:
        assert json.loads(page.css_first('script[type="application/ld+json"]').text())["name"]
        return
    if next_button := page.css_first(NEXT_SELECTOR):
        yield decode_hidden_link(next_button.attributes["class"])


def crawl_with_scrapy(start_url: str, extract_page: Callable[[str, Any], Iterator[str]] = extract_with_parsel) -> None:
    import scrapy
    from scrapy.crawler import AsyncCrawlerProcess

    class Spider(scrapy.Spider):
        name = "peer"
        start_urls = (start_url,)

        def parse(self, response: Any) -> Any:
            links = extract_page(response.url, response)
            if extract_page is extract_with_parsel:
                return response.follow_all(links)
            # `follow_all` decodes the body, to look for a `<base>` element.
            return [scrapy.Request(urljoin(response.url, link)) for link in links]

    process = AsyncCrawlerProcess(
        {"LOG_LEVEL": "WARNING", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
    )
    process.crawl(Spider)
    process.start()


def crawl_with_crawlee(start_url: str) -> None:
    from crawlee import ConcurrencySettings
    from crawlee.crawlers import ParselCrawler
    from crawlee.storage_clients import MemoryStorageClient

    async def handle_request(context: Any) -> None:
        url = context.request.url
        await context.add_requests([urljoin(url, link) for link in extract_with_parsel(url, context.selector)])

    async def run_crawler() -> None:
        crawler = ParselCrawler(
            request_handler=handle_request,
            storage_client=MemoryStorageClient(),
            concurrency_settings=ConcurrencySettings(min_concurrency=8, desired_concurrency=16),
            configure_logging=False,
        )
        await crawler.run([start_url])

    asyncio.run(run_crawler())


def crawl_with_requests(start_url: str) -> None:
    import requests
    from bs4 import BeautifulSoup

    pending_urls = [start_url]
    session = requests.Session()
    while pending_urls:
        url = pending_urls.pop()
        page = BeautifulSoup(session.get(url).text, "lxml")
        counts["pages"] += 1
        if "/filmler-tum/" in url:
            films = [urljoin(url, link["href"]) for link in page.select(FILM_SELECTOR)]
            pending_urls += [*films, *(f"{film}kullanici-elestirileri/" for film in films)]
        elif "elestirileri" in url:
            for card in page.find_all("div", class_="review-card"):
                names = ("meta-title", "stareval-note", "review-card-meta-date", "review-card-content")
                fields = [card["id"], *(card.find(class_=name).get_text() for name in names)]
                fields += [card.find(attrs={name: True})[name] for name in ("data-targetuserid", "data-statistics")]
                counts["reviews"] += all(fields)
        else:
            assert json.loads(page.find("script", type="application/ld+json").string)["name"]
            continue
        if (next_button := page.find(class_="button-right")) and "button-disabled" not in next_button["class"]:
            pending_urls.append(urljoin(url, decode_hidden_link(next_button["class"][0])))


if __name__ == "__main__":
    peer_name, base_url = sys.argv[1:]
    crawlers = {
        "scrapy": crawl_with_scrapy,
        "scrapy-selectolax": lambda url: crawl_with_scrapy(url, extract_with_selectolax),
        "crawlee": crawl_with_crawlee,
        "requests": crawl_with_requests,
    }
    crawlers[peer_name](f"{base_url}/filmler-tum/")
    print(json.dumps(counts))
