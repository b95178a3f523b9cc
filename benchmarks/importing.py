"""Times the whole `derlem import` command, for each format, beside scripts that only load a table.

    python -m benchmarks.importing [--reviews N] [--formats jsonl csv ...]

Each run gets a new, empty store.
"""

import argparse
import csv
import datetime as dt
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from benchmarks.corpus import COLUMNS, THESIS_SIZE, Row, generate_reviews, load_texts, write_jsonl
from benchmarks.timing import create_home, measure_command, print_table

APPENDED_COUNT = 100

# Neither peer validates rows, keeps versions, detects duplicates or builds an index.
PEERS = {
    "pandas to_sql (plain table)": """
import pandas, sqlalchemy
engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=database.connect, poolclass=sqlalchemy.NullPool)
with engine.begin() as conn:
    for chunk in pandas.read_json(sys.argv[2], lines=True, dtype=False, chunksize=20_000):
        chunk.to_sql("plain", conn, if_exists="append", index=False)
""",
    "psycopg COPY (plain table)": """
import orjson
with database.connect() as conn:
    conn.execute("CREATE TABLE plain (author text, item text, title text, rating float8, date date, text text)")
    with conn.cursor().copy("COPY plain FROM STDIN") as copy:
        for line in open(sys.argv[2], "rb"):
            copy.write_row(list(orjson.loads(line).values()))
""",
}
PEER_LAUNCHER = """
import pathlib, sys
from db.connection import open_database
with open_database(pathlib.Path(sys.argv[1])) as database:
    exec(sys.argv[3])
"""


def write_json(path: Path, rows: Iterator[Row]) -> None:
    path.write_bytes(orjson.dumps(list(rows), option=orjson.OPT_INDENT_2))


def write_csv(path: Path, rows: Iterator[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        writer.writerows(rows)


def write_parquet(path: Path, rows: Iterator[Row]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.Table.from_pylist(list(rows)), path)


def write_xlsx(path: Path, rows: Iterator[Row]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, "strings_to_urls": False}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, COLUMNS)
        for row_index, row in enumerate(rows, 1):
            sheet.write_row(row_index, 0, row.values())


WRITERS: dict[str, Callable[[Path, Iterator[Row]], None]] = {
    "jsonl": write_jsonl,
    "jsonl.gz": write_jsonl,
    "json": write_json,
    "csv": write_csv,
    "parquet": write_parquet,
    "xlsx": write_xlsx,
}


def run_import(label: str, review_count: int, home: Path, path: Path, bad_row_count: int = 0) -> Row:
    options = ["--source", "films", "--lang", "tr", "--rating-max", 5, "--json"]
    timing = measure_command(home, "-m", "derlem", "import", path, *options)
    result = json.loads(timing.output)
    assert (result["new"] + result["unchanged"], result["bad"]) == (review_count, bad_row_count), result
    return timing.build_row(label, review_count, "reviews")


def run_update(review_count: int, home: Path, path: Path) -> Iterator[Row]:
    """Imports `path` with more reviews appended, lists those as changes, and then restores the file."""
    start_time = dt.datetime.now(dt.UTC)
    original_size = path.stat().st_size
    with path.open("ab") as file:
        for row in generate_reviews(APPENDED_COUNT, ["appended"]):
            file.write(orjson.dumps(row | {"item": "appended"}, option=orjson.OPT_APPEND_NEWLINE))
    yield run_import(f"jsonl, with {APPENDED_COUNT} more reviews", review_count + APPENDED_COUNT, home, path)
    os.truncate(path, original_size)
    timing = measure_command(
        home, "-m", "derlem", "changes", "--source", "films", "--since", start_time.isoformat(), "--json"
    )
    assert len(timing.output.splitlines()) == APPENDED_COUNT, timing.output
    yield timing.build_row("derlem changes, after that", APPENDED_COUNT, "reviews")


def run_benchmarks(directory: Path, review_count: int, formats: list[str]) -> Iterator[Row]:
    text_pool = load_texts()
    for suffix in formats:
        path = directory / f"reviews.{suffix}"
        WRITERS[suffix](path, generate_reviews(review_count, text_pool))
        yield run_import(suffix, review_count, create_home(directory), path)
        if suffix == "jsonl":
            yield run_import("jsonl, a second time", review_count, directory / "home", path)
            yield from run_update(review_count, directory / "home", path)
            for label, script in PEERS.items():
                home = create_home(directory)
                yield measure_command(home, "-c", PEER_LAUNCHER, home, path, script).build_row(
                    label, review_count, "reviews"
                )
        path.unlink()
    path = directory / "reviews.jsonl"
    rows = list(generate_reviews(1000, text_pool))
    write_jsonl(path, iter([*rows[:500], rows[0] | {"text": "uzun " * 10_000_000}, *rows[500:]]))
    yield run_import("jsonl, with a 50 MB review", 1000, create_home(directory), path, bad_row_count=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--reviews", type=int, default=THESIS_SIZE)
    parser.add_argument("--formats", nargs="+", choices=list(WRITERS), default=list(WRITERS))
    options = parser.parse_args()
    with TemporaryDirectory(prefix="derlem-") as directory:
        print_table("Import", run_benchmarks(Path(directory), options.reviews, options.formats))


if __name__ == "__main__":
    main()
