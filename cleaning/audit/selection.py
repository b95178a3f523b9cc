"""Compares the reviews that an export kept with those that each step dropped."""

from typing import Any

import polars as pl

from cleaning.audit.results import ReviewGroup, SelectionAudit

_LOW_RATING_FRACTION = 0.2
_HIGH_RATING_FRACTION = 0.9
# Ratings are summed as integers, since a sum of floats depends on how threads partition the rows.
_RATING_UNITS = 10**6


def audit_selection(index: pl.DataFrame, rating_max: float | None) -> SelectionAudit:
    """`index` is a corpus's, with `step` set for the dropped reviews."""
    rating_units = (pl.col("rating") / pl.col("rating_max") * _RATING_UNITS).round().cast(pl.Int32, strict=False)
    rows = index.select("token_count", "date", user="author_id", item="item_id", rating=rating_units)
    steps = index["step"]
    kept_ids = {column: rows[column].filter(steps.is_null()).unique() for column in ("user", "item")}

    def summarize(name: str, is_member: pl.Series) -> ReviewGroup:
        return _summarize_group(name, rows, is_member, kept_ids, rating_max)

    step_names = steps.drop_nulls().unique().sort()  # an Enum sorts in the recipe's order
    return SelectionAudit(
        read=summarize("read", pl.repeat(True, index.height, eager=True)),
        kept=summarize("kept", steps.is_null()),
        dropped=[summarize(name, steps.eq_missing(name)) for name in step_names],
        rating_max=rating_max,
    )


def _summarize_group(
    name: str, rows: pl.DataFrame, is_member: pl.Series, kept_ids: dict[str, pl.Series], rating_max: float | None
) -> ReviewGroup:
    """Filters one column at a time, since a copy of `rows` would add to the export's peak memory."""
    ratings = rows["rating"].filter(is_member).drop_nulls()
    is_extreme = (ratings <= _LOW_RATING_FRACTION * _RATING_UNITS) | (ratings >= _HIGH_RATING_FRACTION * _RATING_UNITS)
    mean_rating = None
    extreme_rating_share = None
    if len(ratings) and rating_max:
        mean_rating = round(int(ratings.cast(pl.Int64).sum()) / _RATING_UNITS / len(ratings) * rating_max, 3)
        extreme_rating_share = round(int(is_extreme.sum()) / len(ratings), 4)
    token_counts = rows["token_count"].filter(is_member)
    users = rows["user"].filter(is_member).unique().drop_nulls()
    items = rows["item"].filter(is_member).unique()
    return ReviewGroup(
        name=name,
        reviews=len(token_counts),
        tokens=int(token_counts.cast(pl.Int64).sum()),
        median_tokens=_compute_median(token_counts),
        mean_rating=mean_rating,
        extreme_rating_share=extreme_rating_share,
        median_date=_compute_median(rows["date"].filter(is_member)),
        users=len(users),
        lost_users=_count_missing(users, kept_ids["user"]),
        items=len(items),
        lost_items=_count_missing(items, kept_ids["item"]),
    )


def _compute_median(values: pl.Series) -> Any:
    """The lower median, which is one of the values, or None if all are null."""
    known_values = values.drop_nulls()
    return known_values.sort()[(len(known_values) - 1) // 2] if len(known_values) else None


def _count_missing(ids: pl.Series, kept_ids: pl.Series) -> int:
    return len(ids) - int(ids.is_in(kept_ids.implode()).sum())
