"""Times the whole `derlem export v2.2` against a `datasets.map` script that only cleans the same texts.

It also times the export's audit.

python -m benchmarks.exporting [--reviews N] [--scale]
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import THESIS_SIZE, Row, generate_reviews, load_texts, write_jsonl
from benchmarks.timing import create_home, measure_command, print_table

PEER_SCRIPT = """
import os, sys, datasets
from benchmarks.peers.row_cleaner import clean_batch
table = datasets.Dataset.from_json(sys.argv[1])
table.map(clean_batch, batched=True, num_proc=os.cpu_count()).to_parquet(sys.argv[2])
"""


def run_benchmarks(directory: Path, review_count: int, scale: bool) -> Iterator[Row]:
    input_path = directory / "reviews.jsonl"
    text_pool = load_texts()
    for size in [review_count, 10 * review_count] if scale else [review_count]:
        home = create_home(directory)
        write_jsonl(input_path, generate_reviews(size, text_pool))
        import_options = ["--source", "films", "--lang", "tr", "--rating-max", 5]
        import_timing = measure_command(home, "-m", "derlem", "import", input_path, *import_options)
        if scale:
            yield import_timing.build_row("derlem import", size, "reviews")
        export_timing = measure_command(home, "-m", "derlem", "export", "v2.2", "--json")
        summary = json.loads(export_timing.output)
        assert summary["reviews"] + sum(summary["dropped"].values()) == size, summary
        yield export_timing.build_row("derlem export v2.2", size, "reviews")
        audit_timing = measure_command(home, "-m", "derlem", "exports", "audit", summary["name"], "--json")
        assert json.loads(audit_timing.output)["near_duplicates"] is not None
        yield audit_timing.build_row("derlem exports audit", size, "reviews")
        if size == review_count:
            peer_timing = measure_command(home, "-c", PEER_SCRIPT, input_path, directory / "peer.parquet")
            yield peer_timing.build_row("datasets.map script", size, "reviews")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reviews", type=int, default=THESIS_SIZE)
    parser.add_argument("--scale", action="store_true", help="also import and export ten times as many (8 GB of disk)")
    options = parser.parse_args()
    with TemporaryDirectory(prefix="derlem-") as directory:
        print_table("Export", run_benchmarks(Path(directory), options.reviews, options.scale))


if __name__ == "__main__":
    main()
