"""Counts the texts, users and items that an export's splits share, and the texts that state their rating."""

import polars as pl

from cleaning.audit.results import LeakageAudit, SplitOverlap
from cleaning.pipeline.splits import SPLIT_NAMES
from cleaning.steps.corpus_filters import MIN_DISTINCTIVE_TOKENS

LEAKAGE_COLUMNS = ("split", "text_digest", "token_count", "author_id", "item_id", "states_rating")


def audit_leakage(rows: pl.DataFrame) -> LeakageAudit:
    """`rows` has the `LEAKAGE_COLUMNS` of the kept reviews.

    To count near-duplicates, it must be sorted by split, and also have `is_similar` (to an earlier row) and
    `is_similar_across_splits`.
    """
    is_first_text = pl.col("text_digest").is_first_distinct()
    near_duplicates = None
    if "is_similar" in rows.columns:
        near_duplicates = rows.select((pl.col("is_similar") & is_first_text).sum()).item()
    overlaps = [_measure_overlap(rows, split) for split in SPLIT_NAMES[1:]]
    return LeakageAudit(
        reviews=rows.height,
        duplicates=rows.height - rows["text_digest"].n_unique(),
        near_duplicates=near_duplicates,
        stated_ratings=int(rows["states_rating"].sum()),
        overlaps=[overlap for overlap in overlaps if overlap.reviews],
    )


def _measure_overlap(rows: pl.DataFrame, split: str) -> SplitOverlap:
    split_rows = rows.filter(pl.col("split") == split)
    is_earlier = rows["split"] < split

    def find_shared(column: str) -> pl.Series:
        """Hashes the split's values, which are fewer than the earlier splits'."""
        values = split_rows[column]
        shared_values = rows[column].filter(is_earlier & rows[column].is_in(values.implode()))
        return values.is_in(shared_values.implode()).fill_null(False)

    is_duplicate = find_shared("text_digest")
    users = split_rows["author_id"].filter(find_shared("author_id"))
    items = split_rows["item_id"].filter(find_shared("item_id"))
    near_duplicates = None
    if "is_similar_across_splits" in rows.columns:
        near_duplicates = int((split_rows["is_similar_across_splits"] & ~is_duplicate).sum())
    return SplitOverlap(
        split=split,
        reviews=split_rows.height,
        duplicates=int(is_duplicate.sum()),
        short_duplicates=int((is_duplicate & (split_rows["token_count"] < MIN_DISTINCTIVE_TOKENS)).sum()),
        near_duplicates=near_duplicates,
        shared_users=users.n_unique(),
        reviews_of_shared_users=len(users),
        shared_items=items.n_unique(),
        reviews_of_shared_items=len(items),
    )
