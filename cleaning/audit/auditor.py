"""Audits an existing export: its stored audit, with the leakage counted again from its data files."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from cleaning.audit.leakage import audit_leakage
from cleaning.audit.results import Audit, LeakageAudit, SelectionAudit, read_audit
from cleaning.audit.selection import audit_selection
from cleaning.errors import CleaningError
from cleaning.output.parquet import REJECTS_FILENAME, list_data_files, read_parquet
from cleaning.pipeline import executors, revisions
from cleaning.pipeline.reader import CorpusReader
from cleaning.pipeline.shard import count_tokens
from cleaning.pipeline.spill import SpillFile
from cleaning.pipeline.splits import SPLIT_DTYPE
from cleaning.steps import minhash
from cleaning.steps.corpus_filters import DEFAULT_SIMILARITY, MIN_DISTINCTIVE_TOKENS
from cleaning.text import stated_ratings
from db import snapshot
from db.connection import Connection
from db.errors import StoreError
from db.secrets import get_pseudonym_key
from derlem_core.manifest import Manifest, read_manifest

_BATCH_ROWS = 1024  # hashing takes about 30 bytes of memory for each byte of text


def audit_export(export_directory: Path) -> Audit:
    """Needs no store. A links-only export has no texts to count again, so its stored audit is returned."""
    manifest = read_manifest(export_directory)
    stored_audit = read_audit(export_directory)
    if manifest.links_only:
        return stored_audit
    return Audit(stored_audit.selection, audit_data_files(export_directory, manifest))


def audit_selection_in_store(conn: Connection, export_directory: Path) -> SelectionAudit | None:
    """For an export without audit.json: cleans its reviews again, as of its revisions.

    Returns None if this store doesn't have them.
    """
    manifest = read_manifest(export_directory)
    if REJECTS_FILENAME not in manifest.files:
        return None
    recipe = manifest.recipe | {"steps": [step for step in manifest.recipe["steps"] if step["kind"] == "text"]}
    pseudonym_key = get_pseudonym_key(conn)
    with tempfile.TemporaryFile() as spill_file, executors.open_thread_pool() as pool, snapshot.open_snapshot(conn):
        try:
            source_revisions = revisions.resolve_revisions(conn, pseudonym_key, (), export_directory)
        except CleaningError, StoreError:
            return None
        reader = CorpusReader(conn, pseudonym_key, source_revisions, recipe, manifest.language)
        corpus = reader.read_corpus(pool, SpillFile(spill_file), progress=None)
    if corpus is None:
        return None
    step_dtype = pl.Enum([step["name"] for step in manifest.recipe["steps"]])
    rejects = read_parquet(export_directory / REJECTS_FILENAME, "review_id", "step").cast({"step": step_dtype})
    index = corpus.index.drop("step").join(rejects, on="review_id", how="left")
    return audit_selection(index, manifest.rating_max)


def audit_data_files(export_directory: Path, manifest: Manifest) -> LeakageAudit | None:
    def summarize_file(data_file: tuple[str, Path]) -> list[pl.DataFrame]:
        split, path = data_file
        reviews = read_parquet(path, "text", "original_text", "title", "user", "item")
        return [_summarize_reviews(batch, split, manifest.is_tokenized) for batch in reviews.iter_slices(_BATCH_ROWS)]

    with executors.open_thread_pool() as pool:
        batches = [
            batch for summary in pool.map(summarize_file, list_data_files(export_directory)) for batch in summary
        ]
    if not batches:
        return None
    signatures = np.concatenate([batch.drop_in_place("signature").to_numpy() for batch in batches])
    rows = pl.concat(batches, rechunk=True)
    is_similar, is_similar_across_splits = minhash.find_similar_across_splits(
        signatures,
        split_numbers=rows["split"].to_physical().to_numpy(),
        is_ignored=(rows["token_count"] < MIN_DISTINCTIVE_TOKENS).to_numpy(),
        threshold=DEFAULT_SIMILARITY,
    )
    return audit_leakage(rows.with_columns(is_similar=is_similar, is_similar_across_splits=is_similar_across_splits))


def _summarize_reviews(reviews: pl.DataFrame, split: str, is_tokenized: bool) -> pl.DataFrame:
    return reviews.select(
        split=pl.lit(split, SPLIT_DTYPE),
        text_digest=pl.col("text").hash(),
        token_count=count_tokens(reviews["text"], is_tokenized=is_tokenized),
        author_id=pl.when(pl.col("user").is_not_null()).then(pl.col("user").hash()),
        item_id=pl.col("item").hash(),
        states_rating=stated_ratings.find_stated_ratings(reviews["original_text"], reviews["title"]),
        signature=minhash.compute_signatures(reviews["text"]),
    )
