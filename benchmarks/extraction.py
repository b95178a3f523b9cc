"""Times review inference on real pages, and on generated pages of growing size.

    DERLEM_DATA=DIRECTORY python -m benchmarks.extraction

The real pages are those of `unmarked.tar.xz` in DERLEM_DATA. Times are CPU time, without parsing the HTML.
"""

import json
import os
import statistics
import tarfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.corpus import Row
from benchmarks.timing import print_table
from crawler.extraction.inference.page_inference import apply_layout, infer_reviews
from crawler.extraction.page import Document

CARD_COUNTS = (100, 400, 1600, 6400)


def iter_real_pages(archive_path: Path) -> Iterator[Document]:
    with tarfile.open(archive_path) as archive:
        bodies = {Path(member.name).name: file.read() for member in archive if (file := archive.extractfile(member))}
    for name, page in json.loads(bodies["expected.json"]).items():
        yield Document(page["url"], bodies[name])


def build_page(card_count: int) -> Document:
    cards = "".join(
        f"""<div class="review"><span class="stars" title="{n % 5 + 1} stars"></span><b class="author">Buyer {n}</b>
        <time>2024-03-{n % 28 + 1:02}</time><p>Kettle number {n} boils quickly, and its handle stays cool.</p></div>"""
        for n in range(card_count)
    )
    return Document("https://shop.example/p/kettle", f"<h1>Kettle</h1><div>{cards}</div>".encode())


def measure_call[T](document: Document, function: Callable[[Document], T]) -> tuple[float, T]:
    """Returns the milliseconds and the result."""
    assert document.tree
    start_time = time.process_time()
    result = function(document)
    return 1000 * (time.process_time() - start_time), result


def summarize_times(label: str, times: list[float]) -> Row:
    return {
        "run": label,
        "pages": len(times),
        "median ms": round(statistics.median(times), 1),
        "90th percentile ms": round(statistics.quantiles(times, n=10)[-1], 1),
        "max ms": round(max(times), 1),
    }


def measure_real_pages(archive_path: Path) -> list[Row]:
    inference_times = []
    layout_times = []
    for document in iter_real_pages(archive_path):
        milliseconds, page = measure_call(document, partial(infer_reviews, locale="en"))
        inference_times.append(milliseconds)
        if page:
            layout_times.append(measure_call(document, partial(apply_layout, layout=page.layout, locale="en"))[0])
    return [summarize_times("inference", inference_times), summarize_times("stored layout", layout_times)]


def measure_growth() -> Iterator[Row]:
    for card_count in CARD_COUNTS:
        milliseconds, page = measure_call(build_page(card_count), partial(infer_reviews, locale="en"))
        assert page
        yield {
            "reviews": len(page.reviews),
            "ms": round(milliseconds),
            "ms per review": round(milliseconds / card_count, 3),
        }


if __name__ == "__main__":
    infer_reviews(build_page(10), "en")  # loads the month names
    if data_directory := os.environ.get("DERLEM_DATA"):
        print_table("Real pages", measure_real_pages(Path(data_directory) / "unmarked.tar.xz"))
    print_table("Generated pages", measure_growth(), ".2f")
