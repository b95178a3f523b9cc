"""Times `derlem crawl`, with its store and archive, beside four crawlers that store nothing.

    python -m benchmarks.crawling [--reviews N] [--scale]

All read the same pages of the practice site, padded to a real site's size and compressed in advance.
"""

import argparse
import asyncio
import datetime as dt
import json
import math
import multiprocessing
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import web

from benchmarks.corpus import THESIS_SIZE, Row, generate_reviews, load_texts
from benchmarks.timing import create_home, measure_command, print_table
from crawler.middlewares.compression import compress_body
from db.records import Review
from derlem.practice.films import build_films
from derlem.practice.site import PAGE_SIZE, PracticeSite

PEERS = {
    "Scrapy + parsel": "scrapy",
    "Scrapy + selectolax": "scrapy-selectolax",
    "Crawlee ParselCrawler": "crawlee",
    "requests + BeautifulSoup": "requests",
}


def build_padding(text_pool: list[str]) -> str:
    """Saved pages of this platform have about 1,400 elements in 125 KB. Scripts and styles make up the rest."""
    rng = random.Random(0)
    words = sorted({word for text in text_pool[:200] for word in text.split() if word.isalpha()})

    def build_phrase(word_count: int, separator: str = " ") -> str:
        return separator.join(rng.choices(words, k=word_count))

    links = "".join(
        f'<li class="roller-item mdl-fixed"><div class="card entity-card cf"><figure class="thumbnail">'
        f'<img class="thumbnail-img" data-src="/c_310_420/pictures/{rng.getrandbits(48):x}.jpg" '
        f'alt="{build_phrase(3)}" width="310" height="420"></figure>'
        f'<a class="item-link" href="/haberler/{rng.getrandbits(24)}/">{build_phrase(4)}'
        f'</a><span class="light">{build_phrase(8)}</span></div></li>\n'
        for _ in range(230)
    )
    scripts = "".join(
        f'window.entities.push({{id:{rng.getrandbits(24)},slot:"{build_phrase(2, "_")}",lazy:true,onLoad:function(e){{'
        f'return e&&e.target.classList.add("is-loaded")}}}});'
        for _ in range(2100)
    )
    return f"<aside><ul>{links}</ul></aside><script>{scripts}</script>"


def build_pages(review_count: int, text_pool: list[str]) -> tuple[dict[str, bytes], int]:
    """Returns each page's gzip body by path, and the mean size of a page before compression."""
    records = (
        Review(
            item=row["item"],
            author=row["user"],
            text=row["text"],
            rating=row["rating"],
            rating_max=5,
            date=date,
            helpful_yes=1,
        )
        for row in generate_reviews(review_count, text_pool)
        if (date := dt.date.fromisoformat(row["date"]))
    )
    site = PracticeSite(build_films(records), scripted_every=0, filler=build_padding(text_pool))

    def list_page_paths(path: str, entry_count: int) -> list[str]:
        return [path, *(f"{path}?page={number}" for number in range(2, math.ceil(entry_count / PAGE_SIZE) + 1))]

    paths = list_page_paths("/filmler-tum/", len(site.films))
    for film in site.films:
        paths += [
            f"/filmler/film-{film.id}/",
            *list_page_paths(f"/filmler/film-{film.id}/kullanici-elestirileri/", len(film.cards)),
        ]
    gzip_bodies = {}
    total_bytes = 0
    for path in paths:
        body = str(site(path).body).encode()
        gzip_bodies[path] = compress_body(body)
        total_bytes += len(body)
    return gzip_bodies, total_bytes // len(paths)


@contextmanager
def serve_pages(gzip_bodies: dict[str, bytes]) -> Iterator[str]:
    async def handle_request(request: web.BaseRequest) -> web.Response:
        if request.path_qs not in gzip_bodies:
            return web.Response(status=404)
        headers = {"content-type": "text/html; charset=utf-8", "content-encoding": "gzip"}
        return web.Response(body=gzip_bodies[request.path_qs], headers=headers)

    async def run_server() -> None:
        server = await asyncio.get_running_loop().create_server(web.Server(handle_request), sock=listener)
        await server.serve_forever()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(run_server()), daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()


def run_derlem(directory: Path, url: str, review_count: int, page_count: int) -> Row:
    timing = measure_command(
        create_home(directory), "-m", "derlem", "crawl", "beyazperde", "--base-url", url, "--delay", 0, "--json"
    )
    report = json.loads(timing.output)
    assert report["coverage"]["rating"] == 1, report  # or else every page is fetched again
    assert (report["new"], report["pages"]) == (review_count, page_count), report
    samples = timing.memory_samples
    quarters = [samples[len(samples) * quarter // 4] for quarter in (1, 2, 3)]
    return timing.build_row("derlem crawl", page_count, "pages") | {"MB at each quarter": ", ".join(map(str, quarters))}


def measure_crawlers(
    directory: Path, gzip_bodies: dict[str, bytes], review_count: int, peers: dict[str, str]
) -> Iterator[Row]:
    with serve_pages(gzip_bodies) as url:
        yield run_derlem(directory, url, review_count, len(gzip_bodies))
        for label, name in peers.items():
            timing = measure_command(directory / "home", "-m", "benchmarks.peers.crawlers", name, url)
            assert json.loads(timing.output) == {"pages": len(gzip_bodies), "reviews": review_count}, timing.output
            yield timing.build_row(label, len(gzip_bodies), "pages")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reviews", type=int, default=40_000)
    parser.add_argument("--scale", action="store_true", help="also crawl 7,000 films with derlem alone")
    options = parser.parse_args()
    text_pool = load_texts()
    cases = [(options.reviews, PEERS)]
    if options.scale:
        cases.append((THESIS_SIZE, {}))
    for review_count, peers in cases:
        gzip_bodies, page_bytes = build_pages(review_count, text_pool)
        with TemporaryDirectory(prefix="derlem-") as directory:
            print_table(
                f"Crawl of {review_count:,} reviews, {page_bytes // 1000} KB a page",
                measure_crawlers(Path(directory), gzip_bodies, review_count, peers),
            )


if __name__ == "__main__":
    main()
