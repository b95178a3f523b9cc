"""Reads the masked texts of an export's dropped reviews from the store. The export itself holds none of them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from cleaning import pseudonyms
from cleaning.errors import CleaningError
from cleaning.output.parquet import REJECTS_FILENAME, read_parquet
from cleaning.pipeline import revisions
from cleaning.text.steps import clean_original_texts
from db import snapshot
from db.connection import Connection
from db.errors import StoreError
from db.secrets import get_pseudonym_key
from derlem_core.manifest import Manifest, read_manifest

REJECT_SCHEMA = pl.Schema(
    dict.fromkeys(("review_id", "source", "step", "reason"), pl.String)
    | {"rating": pl.Float64, "date": pl.Date, "title": pl.String, "text": pl.String}
)


def iter_rejects(conn: Connection, export_directory: Path, step_name: str | None = None) -> Iterator[pl.DataFrame]:
    """Yields batches of `REJECT_SCHEMA`, as of the export. `rating` is on the source's scale."""
    manifest = read_manifest(export_directory)
    rejects = _read_rejects(export_directory, manifest, step_name)
    row_index_by_id = {review_id: row_index for row_index, review_id in enumerate(rejects["review_id"].to_list())}
    mask_texts = partial(clean_original_texts, steps=manifest.recipe["steps"], language=manifest.language)
    pseudonym_key = get_pseudonym_key(conn)
    with snapshot.open_snapshot(conn):
        try:
            source_revisions = revisions.resolve_revisions(conn, pseudonym_key, (), export_directory)
        except CleaningError, StoreError:
            raise CleaningError(
                f"this store lacks the sources that {manifest.name} was made from, and only they have its dropped texts"
            ) from None
        for source, revision in source_revisions:
            compute_review_id = partial(pseudonyms.compute_review_id, pseudonym_key, source.name)
            for batch in snapshot.read_reviews(conn, source, revision):
                review_ids = map(compute_review_id, batch["key"].to_list(), batch["twin"].to_list(), strict=True)
                row_indices = pl.Series([row_index_by_id.get(review_id) for review_id in review_ids], dtype=pl.UInt32)
                reviews = batch.filter(row_indices.is_not_null())
                masked = reviews.select(
                    "rating", "date", title=mask_texts(reviews["title"]), text=mask_texts(reviews["text"])
                )
                yield rejects[row_indices.drop_nulls()].hstack(masked)


def _read_rejects(export_directory: Path, manifest: Manifest, step_name: str | None) -> pl.DataFrame:
    if REJECTS_FILENAME not in manifest.files:
        raise CleaningError(f"{export_directory} is a published copy, which has no {REJECTS_FILENAME}")
    step_names = [count.step for count in manifest.counts]
    if step_name and step_name not in step_names:
        raise CleaningError(f"{manifest.name} has no step {step_name!r}; its steps are {', '.join(step_names)}")
    rejects = read_parquet(export_directory / REJECTS_FILENAME)
    return rejects.filter(pl.col("step") == step_name) if step_name else rejects
