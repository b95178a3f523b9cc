"""The reviews that the benchmarks run on: real texts where DERLEM_DATA is set, and otherwise generated ones."""

import datetime as dt
import os
import random
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import orjson
from xopen import xopen

from db.records import Review
from derlem.practice import synthetic

Row = dict[str, Any]
COLUMNS = ["user", "item", "item_title", "rating", "date", "text"]
THESIS_SIZE = 232_000
TEXT_ORIGIN = "real" if os.environ.get("DERLEM_DATA") else "generated"


def load_texts() -> list[str]:
    if TEXT_ORIGIN == "real":
        with xopen(Path(os.environ["DERLEM_DATA"], "reviews", "beyazperde-members.jsonl.xz"), "rb") as file:
            return [text for line in file if (text := orjson.loads(line)["text"])]
    short_texts = [record.text for record in synthetic.generate_records() if isinstance(record, Review)]
    rng = random.Random(0)
    return [" ".join(rng.choices(short_texts, k=1 + int(rng.expovariate(1 / 3)))) for _ in range(25_000)]


def generate_reviews(count: int, text_pool: list[str]) -> Iterator[Row]:
    """Yields rows with random users and items: on average 5 per user and 33 per item. All texts are distinct."""
    rng = random.Random(0)
    for index, text in enumerate(islice(cycle(text_pool), count)):
        item_id = rng.randrange(count * 7 // 232 or 1)
        user_id = rng.randrange(count // 5 + 1)
        date = dt.date(2005, 1, 1) + dt.timedelta(rng.randrange(6000))
        rating = rng.randint(1, 10) / 2
        values = f"u{user_id}", f"m{item_id}", f"Film {item_id}", rating, str(date), f"{text} {index}"
        yield dict(zip(COLUMNS, values, strict=True))


def write_jsonl(path: Path, rows: Iterable[Row]) -> None:
    with xopen(path, "wb", compresslevel=1) as file:
        file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
