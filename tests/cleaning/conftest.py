import datetime as dt
import random

import polars as pl
import pytest

from cleaning import recipe
from cleaning.export import export
from cleaning.output.parquet import list_data_files, read_parquet
from db import review_writer, sources
from db.records import Item, Review

WORDS = "film çok güzel ama sonu biraz sıkıcı oyunculuk şahane değildi herkese tavsiye ederim senaryo kurgu müzik"


@pytest.fixture
def make_reviews():
    """Generates distinct twenty-word reviews over ten items. An index always gives the same review."""

    def make_review(index):
        rng = random.Random(index)
        return Review(
            id=f"r{index}",
            item=f"m{index % 10}",
            author=f"a{index % 23}",
            text=f"{' '.join(rng.choices(WORDS.split(), k=20))} {index}",
            rating=rng.randint(1, 10) / 2,
            rating_max=5,
            date=dt.date(2020, 1, 1) + dt.timedelta(index),
        )

    return lambda count, start=0: [make_review(index) for index in range(start, start + count)]


@pytest.fixture
def store_records(conn):
    """Stores reviews and items. A string becomes a review of the item `m0`."""

    def store(values, source_name="s", language="tr", **options):
        records = [value if isinstance(value, Review | Item) else Review(item="m0", text=value) for value in values]
        source = sources.ensure_source(conn, source_name, language=language, **options)
        return review_writer.store_records(conn, source, records)

    return store


@pytest.fixture
def stored_reviews(store_records, make_reviews):
    store_records(make_reviews(100))


@pytest.fixture
def run_export(conn, home):
    def run(version="v2.2", *overrides, sources=(), **options):
        return export(conn, recipe.load(version, overrides), sources, exports_dir=home / "exports", **options)

    return run


@pytest.fixture
def read_rows():
    """Reads an export's data files into one frame, with a `split` column."""

    def read(dataset):
        data_files = list_data_files(dataset.path)
        return pl.concat(read_parquet(path).with_columns(split=pl.lit(split)) for split, path in data_files)

    return read


@pytest.fixture
def read_files():
    """Reads the bytes of every file in a directory, by relative path."""

    def read(directory):
        return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}

    return read
