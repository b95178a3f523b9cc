"""The recommender's time and memory on a large catalogue. Users and items are random, so its scores are meaningless.

python -m benchmarks.recommending [--scale | --reviews N]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import corpus
from benchmarks.timing import create_home, measure_command, print_table
from training.recommendation.recommender import Recommender
from training.runs import open_run

_FULL_REVIEW_COUNT = 937_000
_QUERY_COUNT = 50


def generate_rows(review_count: int, item_count: int, user_count: int) -> Iterator[corpus.Row]:
    """Every item has a review, and a few items have most of the reviews."""
    rng = np.random.default_rng(0)
    item_ids = (item_count * rng.random(review_count) ** 3).astype(int)
    item_ids[:item_count] = np.arange(item_count)
    user_ids = rng.integers(user_count, size=review_count)
    rows = corpus.generate_reviews(review_count, corpus.load_texts())
    for row, item_id, user_id in zip(rows, item_ids.tolist(), user_ids.tolist(), strict=True):
        yield row | {"item": f"m{item_id}", "item_title": f"Film {item_id}", "user": f"u{user_id}"}


def measure_median_latency(recommender: Recommender) -> float:
    """In milliseconds."""
    latencies = []
    for user in list(recommender.users)[:_QUERY_COUNT]:
        start_time = time.perf_counter()
        recommender.recommend(user)
        latencies.append(1000 * (time.perf_counter() - start_time))
    return statistics.median(latencies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", action="store_true", help="937,000 reviews of 80,000 items by 20,000 users")
    parser.add_argument("--reviews", type=int, default=_FULL_REVIEW_COUNT // 10, help="items and users scale with it")
    arguments = parser.parse_known_args()[0]
    review_count = _FULL_REVIEW_COUNT if arguments.scale else arguments.reviews
    item_count = 80_000 * review_count // _FULL_REVIEW_COUNT
    user_count = 20_000 * review_count // _FULL_REVIEW_COUNT
    with tempfile.TemporaryDirectory() as directory:
        home = create_home(Path(directory))
        reviews_path = Path(directory, "reviews.jsonl")
        run_directory = Path(directory, "run")
        corpus.write_jsonl(reviews_path, generate_rows(review_count, item_count, user_count))
        measure_command(
            home, "-m", "derlem", "import", reviews_path, "--source", "bench", "--lang", "tr", "--rating-max", 5
        )
        measure_command(home, "-m", "derlem", "export", "v2.2", "--set", "min_item_reviews=1")
        timing = measure_command(home, "-m", "derlem", "recommend", "train", "v2.2", "--out", run_directory)
        recommender = Recommender(open_run(run_directory))
        latency = measure_median_latency(recommender)
    row = timing.build_row(f"{len(recommender.items):,} items, {user_count:,} users", review_count, "reviews")
    print_table("derlem recommend train", [row | {"ms per query": latency}])


if __name__ == "__main__":
    main()
