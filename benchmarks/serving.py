"""Times the dashboard's pages and searches over HTTP.

python -m benchmarks.serving [--scale]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import httpx

from benchmarks import corpus
from benchmarks.timing import create_home, measure_command, print_table

CONCURRENT_REQUESTS = 300
SAMPLE_SIZE = 2000
CHANGED_REVIEW_COUNT = 400
PATHS = {
    "sources": "/",
    "a source, with its charts and recent changes": "/sources/bench",
    "a source's topics, before a report": "/sources/bench/topics",
    "add a site": "/sites",
    "import a file": "/imports",
    "an upload's column mapping": "/imports/{upload}?source=bench",
    "jobs": "/jobs",
    "a job": "/jobs/1",
    "schedules": "/schedules",
    "datasets": "/datasets",
    "a dataset, with its audit": "/datasets/{dataset}",
    "runs": "/runs",
    "a run": "/runs/first",
    "two runs side by side": "/comparison?run=first&run=second",
    "recommendations, before a query": "/recommendations",
    "the Turkish tools, before a text": "/turkish",
    "the item picker": "/api/suggestions/items?q=film+69",
    "the author picker, with no match": "/api/suggestions/authors?q=qqqq",
    "a run's user picker": "/api/runs/first/suggestions/users?q=u1",
    "newest reviews": "/reviews",
    "a review's history": "/reviews/1000",
    "a common word": "/reviews?q=film",
    "a rare word": "/reviews?q=TARKOVSKİ",
    "no such word": "/reviews?q=qqqq",
    "a common and a rare word": "/reviews?q=film+tarkovski",
    "common words that seldom meet": "/reviews?q=harika+berbat+güzel+sıkıcı+müzik",
    "a word and a rating": "/reviews?q=berbat&rating=5&source=bench",
    "an item and a word": "/reviews?item=m7&q=film",
    "a part of a title": "/reviews?item=FİLM+69",
    "an author": "/reviews?author=u7",
    "edited reviews": "/reviews?edited=true",
    "a late page": "/reviews?q=film&after=5000",
}


def time_concurrent_searches(client: httpx.Client) -> str:
    start = time.perf_counter()
    with ThreadPoolExecutor(CONCURRENT_REQUESTS) as threads:
        responses = list(threads.map(client.get, ["/api/reviews?q=film"] * CONCURRENT_REQUESTS))
    failure_count = sum(response.is_error for response in responses)
    return f"{time.perf_counter() - start:.1f} s, {failure_count} failed"


def fill_home(home: Path, directory: Path, review_count: int) -> str:
    """Returns the dataset's name. Its pages and those of its runs read no reviews, so it is of a small source."""
    texts = corpus.load_texts()
    file = directory / "reviews.jsonl"
    for source, rows in (
        ("bench", corpus.generate_reviews(review_count, texts)),
        (
            "bench",
            (row | {"rating": 1} for row in islice(corpus.generate_reviews(review_count, texts), CHANGED_REVIEW_COUNT)),
        ),
        ("sample", corpus.generate_reviews(SAMPLE_SIZE, texts)),
    ):
        corpus.write_jsonl(file, rows)
        measure_command(home, "-m", "derlem", "import", file, "--source", source, "--lang", "tr", "--rating-max", 5)
    measure_command(home, "-m", "derlem", "export", "v2.2", "--source", "sample")
    settings = ["--set=epochs=1", "--set=candidates=1", "--set=max_tokens=20"]
    measure_command(home, "-m", "derlem", "train", "v2.2", "--config=demo", "--out", home / "runs/first", *settings)
    shutil.copytree(home / "runs/first", home / "runs/second")
    return next((home / "exports").glob("[!.]*")).name


def wait_for_background_work(client: httpx.Client) -> Iterator[tuple[str, str]]:
    start = time.perf_counter()
    while not client.get("/api/sources/bench").json()["statistics"]:
        time.sleep(1)
    yield "computing the statistics, at each start", f"{time.perf_counter() - start:.0f} s"
    while not client.get("/api/reviews?rating=5&limit=1").json()["indexed"]:
        time.sleep(2)
    yield "building the search index, once", f"{time.perf_counter() - start:.0f} s"


def time_pages(directory: Path, review_count: int) -> Iterator[tuple[str, str]]:
    home = create_home(directory)
    dataset_name = fill_home(home, directory, review_count)
    environment = os.environ | {"DERLEM_HOME": str(home), "DERLEM_DATABASE_URL": "", "DERLEM_TOKEN": ""}
    command = [sys.executable, "-m", "derlem", "serve", "--port=0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            limits = httpx.Limits(max_connections=CONCURRENT_REQUESTS)
            with httpx.Client(base_url=url, limits=limits, trust_env=False, timeout=60) as client:
                client.post("/login", data={"token": (home / "token").read_text()})  # a session, as a browser has
                client.post("/api/jobs/audit", json={"export": dataset_name}).raise_for_status()
                upload = client.post(
                    "/api/uploads", files={"files": ("a.jsonl", (directory / "reviews.jsonl").read_bytes())}
                )
                yield from wait_for_background_work(client)
                for name, path_template in PATHS.items():
                    path = path_template.format(dataset=dataset_name, upload=upload.json()["id"])
                    times = [client.get(path).raise_for_status().elapsed.total_seconds() * 1000 for _ in range(4)]
                    yield name, f"{times[0]:.0f} / {min(times):.0f}"
                yield f"{CONCURRENT_REQUESTS} searches at once, in all", time_concurrent_searches(client)
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", action="store_true", help="also with ten times as many reviews")
    sizes = [corpus.THESIS_SIZE, *[10 * corpus.THESIS_SIZE] * parser.parse_known_args()[0].scale]
    rows: dict[str, corpus.Row] = {}
    for review_count in sizes:
        with tempfile.TemporaryDirectory() as directory:
            for name, timing in time_pages(Path(directory), review_count):
                rows.setdefault(name, {"page": name})[f"{review_count:,} reviews"] = timing
    print_table("Milliseconds for the first and the quickest of four requests", rows.values())


if __name__ == "__main__":
    main()
