"""Finds the reviews that derlem 0.1 stored from the same rows under another identity.

It chose columns by their names alone, so it could take a row number for an id, a headline for the item or a display
name for an author id, and it ignored columns that are now read. The text is the same under both mappings, or
has gained lines: pros and cons, or the rest of a row with an unquoted line break.
"""

import polars as pl

from db.row_matcher import AUTHOR_DIFFERS, IS_DISTINCTIVE, RowMatcher, compute_outcomes, differs

_IDENTITY_COLUMNS = ["item_id", "author_id", "author_name", "digest", "date"]
_DERIVED_KEY_PATTERN = "^[0-9a-f]{24}$"
# Two different ids are two reviews.
_ID_DIFFERS = differs("key") & pl.col("has_id") & ~pl.col("stored_key").str.contains(_DERIVED_KEY_PATTERN)
_HAS_NO_CONFLICT = ~(_ID_DIFFERS | differs("rating") | differs("date") | differs("time"))


def match_remapped_reviews(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """Gives `n`, `review_id`, `outcome` and the resulting item and author for each of `rows` that has a match.

    `rows` are the import's new rows, and `stored` the reviews of 0.1 that no row matched. `text` and
    `first_line` are hashes.
    """
    matcher = RowMatcher(rows, stored.with_columns(is_undone=False))
    for columns in ([*_IDENTITY_COLUMNS, "time"], _IDENTITY_COLUMNS):
        matcher.accept_pairs(matcher.find_pairs(columns).filter(_HAS_NO_CONFLICT))

    known_files, distinctive_files = _find_known_files(rows, stored)
    is_same_subject = ~(differs("item_id") | AUTHOR_DIFFERS)
    has_evidence = pl.col("file").is_in(distinctive_files) | (pl.col("file").is_in(known_files) & is_same_subject)
    for columns in (["item_id", "rating", "date"], ["item_id"], ["rating", "date"], ["rating"], []):
        matcher.accept_pairs(matcher.find_pairs(["text", *columns]).filter(_HAS_NO_CONFLICT, has_evidence))

    # Different reviews may share a first line, so it counts only if the import accounts for the rest of its item.
    extended = matcher.find_pairs(["first_line", "item_id"]).filter(
        _HAS_NO_CONFLICT, is_same_subject, pl.col("text_length") > pl.col("stored_text_length")
    )
    matcher.accept_pairs(extended.filter(~pl.col("item_id").is_in(matcher.list_unmatched_items(extended))))
    return compute_outcomes(pl.concat(matcher.matches))


def _find_known_files(rows: pl.DataFrame, stored: pl.DataFrame) -> tuple[list[int], list[int]]:
    """The files that share most of their texts with `stored`, and those of them that share a distinctive text."""
    texts = rows.filter(pl.col("text_length") > 0).unique(["file", "text"])
    is_shared = pl.col("text").is_in(stored["text"].implode())
    files = (
        texts.with_columns(is_shared=is_shared)
        .group_by("file")
        .agg(
            is_known=2 * pl.col("is_shared").sum() > pl.min_horizontal(pl.len(), stored["text"].n_unique()),
            is_distinctive=(pl.col("is_shared") & IS_DISTINCTIVE).any(),
        )
        .filter("is_known")
    )
    return files["file"].to_list(), files.filter("is_distinctive")["file"].to_list()
