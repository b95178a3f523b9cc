"""Steps that evaluate each review independently, after the text steps. Each gives its reason for dropping one."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from cleaning.steps import language_detection, spam
from db.snapshot import MAX_TEXT_BYTES


@dataclass(frozen=True)
class Filter:
    """`get_drop_reason` builds an expression that is null for a review to keep.

    Increment `version` with any change to what it drops. Reasons are stored in rejects.parquet, so rewording one
    changes the names of exports.
    """

    version: int
    description: str
    get_drop_reason: Callable[..., pl.Expr]
    takes_language: bool = False
    settings: tuple[str, ...] = ()
    required_steps: tuple[str, ...] = ()


def _drop_when(condition: pl.Expr, reason: str) -> pl.Expr:
    return pl.when(condition).then(pl.lit(reason))


def _drop_oversized() -> pl.Expr:
    return _drop_when(pl.col("is_oversized"), f"larger than {MAX_TEXT_BYTES:,} bytes")


def _drop_excluded(exclude: list[str]) -> pl.Expr:
    return _drop_when(pl.col("review_id").is_in(exclude), "on the recipe's list")


def _drop_outside_dates(since: str | None, until: str | None) -> pl.Expr:
    date = pl.col("date")
    reasons = [_drop_when(date.is_null(), "no date")]
    if since:
        reasons.append(_drop_when(date < dt.date.fromisoformat(since), f"before {since}"))
    if until:
        reasons.append(_drop_when(date > dt.date.fromisoformat(until), f"after {until}"))
    return pl.coalesce(reasons)


def _drop_empty() -> pl.Expr:
    return _drop_when(pl.col("token_count") == 0, "no text left")


def _drop_short(min_tokens: int) -> pl.Expr:
    return _drop_when(pl.col("token_count") < min_tokens, f"fewer than {min_tokens} tokens")


def _drop_long(max_tokens: int) -> pl.Expr:
    return _drop_when(pl.col("token_count") > max_tokens, f"more than {max_tokens} tokens")


FILTERS = {
    "size": Filter(1, "drops reviews over the size limit", _drop_oversized),
    "exclude": Filter(1, "drops the listed reviews", _drop_excluded, settings=("exclude",)),
    "dates": Filter(
        1, "drops reviews outside the dates, or with none", _drop_outside_dates, settings=("since", "until")
    ),
    "empty": Filter(1, "drops reviews left empty", _drop_empty),
    "min_tokens": Filter(1, "drops short reviews", _drop_short, settings=("min_tokens",)),
    "max_tokens": Filter(1, "drops long reviews", _drop_long, settings=("max_tokens",)),
    "junk": Filter(2, "drops spam and keyboard noise", spam.get_drop_reason, required_steps=("lowercase", "tokens")),
    "language": Filter(1, "drops reviews in another language", language_detection.get_drop_reason, takes_language=True),
}
