"""Decides which stored review each imported row is, where its id and content don't settle that exactly.

An id of the source's own identifies a review even if its author, item or scale has been corrected. A row number
identifies nothing, since every file repeats it, so it needs other evidence. A row without a match is a new review.
"""

import polars as pl

from db.row_matcher import AUTHOR_DIFFERS, HAS_AUTHOR, IS_DISTINCTIVE, RowMatcher, compute_outcomes, differs

_MAX_FIRST_ROW_NUMBER = 2  # a spreadsheet's first row under its header

_CONTENT_COLUMNS = ["item_id", "author_id", "author_name", "digest", "date"]


_IS_ROW_NUMBER = pl.col("is_row_number")
_HAS_NO_CONFLICT = ~(differs("item_id") | AUTHOR_DIFFERS | differs("date"))
_IS_SAME_AUTHOR = (pl.col("author_id") == pl.col("stored_author_id")).fill_null(False)


def match_reviews(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """Gives `n`, `review_id`, `outcome` and the resulting item and author for each undecided row that has a match.

    `rows` is the import in order, with a `review_id` where that is already decided. Both have `key`,
    `rating_max` and the columns in `_CONTENT_COLUMNS`.
    """
    numbers = rows.filter("has_short_number")["key"].cast(pl.Int64)
    smallest_number = numbers.min() if len(numbers) else 0
    assert isinstance(smallest_number, int)
    # A filtered table lacks some of its first numbers.
    are_row_numbers = smallest_number <= max(_MAX_FIRST_ROW_NUMBER, len(numbers))
    rows = rows.with_row_index("position").with_columns(is_row_number=pl.col("has_short_number") & are_row_numbers)
    matcher = RowMatcher(rows.filter("is_undecided"), stored.join(rows, on="review_id", how="anti"))

    matcher.accept_pairs(matcher.find_pairs(["key", *_CONTENT_COLUMNS]))
    if len(numbers) and smallest_number <= _MAX_FIRST_ROW_NUMBER:
        _match_renumbered_rows(matcher, rows, stored)
    aligned = matcher.join_columns(_align_rows(rows.filter(_IS_ROW_NUMBER), stored))
    matcher.accept_pairs(aligned.filter(~differs("digest") | _HAS_NO_CONFLICT))

    is_correction = IS_DISTINCTIVE | pl.when(_IS_ROW_NUMBER).then(_HAS_NO_CONFLICT).otherwise(
        ~(differs("item_id") & AUTHOR_DIFFERS)
    )
    matcher.accept_pairs(matcher.find_pairs(["key", "item_id", "digest"]).filter(is_correction))
    matcher.accept_pairs(matcher.find_pairs(["key", "digest"]).filter(is_correction))

    is_edit = pl.when(_IS_ROW_NUMBER).then(_IS_SAME_AUTHOR & ~differs("date")).otherwise(~AUTHOR_DIFFERS)
    matcher.accept_pairs(matcher.find_pairs(["key", "item_id"], only_unique=True).filter(is_edit))
    return compute_outcomes(pl.concat(matcher.matches))


def _match_renumbered_rows(matcher: RowMatcher, rows: pl.DataFrame, stored: pl.DataFrame) -> None:
    """An inserted or deleted row changes the numbers after it, so equal content matches under any number.

    A short text without author or date matches only if the import and the store share most of their texts.
    """
    digests = rows.filter(_IS_ROW_NUMBER, pl.col("text_length") > 0)["digest"].unique()
    shared_count = digests.is_in(stored["digest"].implode()).sum()
    shares_most_texts = shared_count >= 2 and 2 * shared_count > min(len(digests), stored["digest"].n_unique())
    is_identified = HAS_AUTHOR | IS_DISTINCTIVE | pl.col("date").is_not_null() | shares_most_texts
    matcher.accept_pairs(matcher.find_pairs(_CONTENT_COLUMNS).filter(_IS_ROW_NUMBER, is_identified))


def _align_rows(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """Pairs the rows of a file that was imported before with the reviews that were stored from them.

    Review ids follow file order, so `review_id - position` is constant along such a file. An anchor is a row whose
    unique text is stored under its number. Other rows take the offset of an adjacent anchor, and an offset counts
    if it has more anchors than changed texts.
    """
    anchors = (
        rows.filter(pl.col("digest").is_unique(), pl.col("text_length") > 0)
        .select("n", "position", "key", "digest")
        .join(stored.select("review_id", "key", "digest"), on=["key", "digest"])
        .group_by("n")
        .agg(offset=(pl.col("review_id") - pl.col("position")).max())
    )
    rows = rows.select("n", "position", "key", "digest").join(anchors, on="n", how="left", maintain_order="left")
    candidates = pl.concat(
        rows.with_columns(offset, is_anchor=pl.col("offset").is_not_null())
        for offset in (pl.col("offset").forward_fill(), pl.col("offset").backward_fill())
    )
    anchor_count = pl.col("is_anchor").sum().over("offset")
    return (
        candidates.unique(["n", "offset"])
        .with_columns(review_id=pl.col("position") + pl.col("offset"))
        .join(stored.select("review_id", "key", stored_digest="digest"), on=["review_id", "key"])
        .filter(anchor_count >= min(2, rows.height), anchor_count > differs("digest").sum().over("offset"))
        .filter(pl.col("n").is_unique(), pl.col("review_id").is_unique())
    )
