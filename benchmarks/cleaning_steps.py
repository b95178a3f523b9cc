"""Times the v2.2 text steps against `datasets.map` and datatrove on all cores, and checks that the outputs are equal.

    python -m benchmarks.cleaning_steps [--reviews N]

Texts start in memory, and importing the libraries is not timed. datatrove has to write its result, as plain JSON Lines.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import datasets
import orjson
from datatrove.data import Document
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.writers import JsonlWriter
from loguru import logger

from benchmarks.corpus import THESIS_SIZE, Row, generate_reviews, load_texts
from benchmarks.peers import row_cleaner
from benchmarks.timing import print_table
from cleaning import recipe
from cleaning.text import clean

CORE_COUNT = os.cpu_count() or 1
_forked_texts: list[str] = []  # datatrove's forked workers inherit this list, so it is never serialized


class Candidate(NamedTuple):
    """An implementation whose input is prepared. Only `run` is timed; `read_texts` takes its result."""

    run: Callable[[], Any]
    read_texts: Callable[[Any], list[str]]


def prepare_derlem(raw_texts: list[str], directory: Path) -> Candidate:
    return Candidate(lambda: clean(raw_texts, recipe.load("v2.2").resolve("tr"), "tr"), list)


def prepare_datasets(raw_texts: list[str], directory: Path) -> Candidate:
    datasets.disable_progress_bars()
    datasets.Dataset.from_dict({"text": raw_texts}).save_to_disk(directory / "arrow")
    dataset = datasets.load_from_disk(directory / "arrow")
    return Candidate(
        run=lambda: dataset.map(row_cleaner.clean_batch, batched=True, num_proc=CORE_COUNT),
        read_texts=lambda result: list(result["text"]),
    )


def _iter_cleaned_documents(data: None, rank: int, world_size: int) -> Iterator[Document]:
    for index in range(rank, len(_forked_texts), world_size):
        yield Document(text=row_cleaner.clean_text(_forked_texts[index]), id=str(index))


def prepare_datatrove(raw_texts: list[str], directory: Path) -> Candidate:
    _forked_texts[:] = raw_texts
    logger.disable("datatrove")
    output_directory = directory / "output"
    pipeline = [_iter_cleaned_documents, JsonlWriter(str(output_directory), compression=None)]
    executor = LocalPipelineExecutor(
        pipeline, tasks=CORE_COUNT, logging_dir=str(directory / "logs"), start_method="fork"
    )

    def read_texts(_: Any) -> list[str]:
        rows = [orjson.loads(line) for path in output_directory.iterdir() for line in path.read_bytes().splitlines()]
        rows.sort(key=lambda row: int(row["id"]))
        return [row.get("text", "") for row in rows]

    return Candidate(executor.run, read_texts)


def time_candidate(prepare: Callable[[list[str], Path], Candidate], raw_texts: list[str]) -> tuple[float, list[str]]:
    """Returns the wall-clock seconds and the cleaned texts."""
    with TemporaryDirectory(prefix="derlem-") as directory:
        candidate = prepare(raw_texts, Path(directory))
        start_time = time.perf_counter()
        result = candidate.run()
        seconds = time.perf_counter() - start_time
        return seconds, candidate.read_texts(result)


def run_benchmarks(raw_texts: list[str]) -> Iterator[Row]:
    derlem_seconds, expected_texts = time_candidate(prepare_derlem, raw_texts)
    seconds_by_label = {"derlem": derlem_seconds}
    for label, prepare in {"datasets.map + regex": prepare_datasets, "datatrove": prepare_datatrove}.items():
        seconds_by_label[label], cleaned_texts = time_candidate(prepare, raw_texts)
        for actual, expected in zip(cleaned_texts, expected_texts, strict=True):
            assert actual == expected, (label, actual, expected)
    for label, seconds in seconds_by_label.items():
        rows_per_second = round(len(raw_texts) / seconds)
        yield {"run": label, "seconds": seconds, "rows/s": rows_per_second, "derlem's lead": seconds / derlem_seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reviews", type=int, default=THESIS_SIZE)
    review_count = parser.parse_args().reviews
    raw_texts = [row["text"] for row in generate_reviews(review_count, load_texts())]
    print_table(f"The v2.2 text steps on {review_count:,} reviews", run_benchmarks(raw_texts))


if __name__ == "__main__":
    main()
