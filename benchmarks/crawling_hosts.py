"""Times a crawl of one host beside a crawl of fifty, at the default delay. It needs Linux, for 127.0.0.x.

    python -m benchmarks.crawling_hosts [--hosts N]

Each host is a shop with no definition and no markup: a home page, and products with ten reviews each.
"""

import argparse
import html
import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import Row, load_texts
from benchmarks.timing import create_home, measure_command, print_table
from derlem.practice.server import serve_site
from derlem.practice.site import Response

_PRODUCT_COUNT = 20
_REVIEWS_PER_PRODUCT = 10


def build_pages(text_pool: list[str]) -> dict[str, str]:
    pages = {}
    for product in range(_PRODUCT_COUNT):
        indexes = range(product * _REVIEWS_PER_PRODUCT, (product + 1) * _REVIEWS_PER_PRODUCT)
        cards = "".join(
            f'<div class="review" id="review-{90_000 + 7 * index}"><b class="author">Müşteri {index}</b>'
            f'<span class="rating">{index % 5 + 1}/5</span><time>2024-03-{index % 28 + 1:02}</time>'
            f'<p class="text">{html.escape(text_pool[index].rstrip(".… "))}.</p></div>'
            for index in indexes
        )
        pages[f"/p/{product}"] = f"<h1>Ürün {product}</h1><h2>Yorumlar</h2><section>{cards}</section>"
    return pages | {"/": "".join(f'<a href="{path}">Ürün</a>' for path in pages)}


def measure_hosts(directory: Path, host_count: int) -> Iterator[Row]:
    pages = build_pages(load_texts())

    def build_reply(path: str) -> Response:
        return Response(pages[path]) if path in pages else Response("", 404)

    with ExitStack() as servers:
        addresses = [f"127.0.0.{index + 2}" for index in range(host_count)]
        urls = [servers.enter_context(serve_site(build_reply, address=address)) for address in addresses]
        for count in (1, host_count):
            timing = measure_command(
                create_home(directory), "-m", "derlem", "crawl", *urls[:count], "--lang", "tr", "--json"
            )
            report = json.loads(timing.output)
            assert report["new"] == count * _PRODUCT_COUNT * _REVIEWS_PER_PRODUCT, report["new"]
            yield timing.build_row(f"{count} host(s)", report["pages"], "pages")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hosts", type=int, default=50)
    with TemporaryDirectory(prefix="derlem-") as directory:
        print_table("Crawl at the default delay", measure_hosts(Path(directory), parser.parse_args().hosts))


if __name__ == "__main__":
    main()
