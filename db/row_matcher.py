"""Pairs imported rows with stored reviews one to one, under rules that the caller gives."""

import polars as pl

# Different people write the same short text. A longer one is evidence of one review.
_DISTINCTIVE_TEXT_LENGTH = 30


def differs(column: str) -> pl.Expr:
    """Whether the row and the stored review of a pair differ in `column`. False if either side is unknown."""
    return (pl.col(column) != pl.col(f"stored_{column}")).fill_null(False)


IS_DISTINCTIVE = pl.col("text_length") >= _DISTINCTIVE_TEXT_LENGTH
HAS_AUTHOR = pl.col("author_id").is_not_null() | pl.col("author_name").is_not_null()
AUTHOR_DIFFERS = differs("author_id") | differs("author_name")


class RowMatcher:
    """Holds the rows and the stored reviews that are still unmatched."""

    def __init__(self, rows: pl.DataFrame, stored: pl.DataFrame) -> None:
        self._rows = rows.drop("review_id")
        self._stored = stored.sort("review_id")
        self.matches: list[pl.DataFrame] = []

    def find_pairs(self, columns: list[str], *, only_unique: bool = False) -> pl.DataFrame:
        """Pairs rows and reviews that are equal in `columns`, one to one in order."""

        def number_occurrences(frame: pl.DataFrame, id_column: str, other: pl.DataFrame) -> pl.DataFrame:
            # The semi-join only saves time: a window over every row costs several times as much.
            frame = frame.select(id_column, *columns).join(
                other, on=columns, how="semi", nulls_equal=True, maintain_order="left"
            )
            if only_unique:
                frame = frame.filter(pl.len().over(columns) == 1)
            return frame.with_columns(occurrence=pl.col(id_column).cum_count().over(columns))

        rows = number_occurrences(self._rows, "n", self._stored)
        stored = number_occurrences(self._stored, "review_id", rows)
        pairs = rows.join(stored, on=[*columns, "occurrence"], nulls_equal=True)
        return self.join_columns(pairs)

    def join_columns(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """The pairs of `n` and `review_id` that are both unmatched, with the columns of both sides."""
        stored = self._stored.rename({name: f"stored_{name}" for name in self._stored.columns if name in self._rows})
        return pairs.select("n", "review_id").join(self._rows, on="n").join(stored, on="review_id")

    def list_unmatched_items(self, pairs: pl.DataFrame) -> list[int]:
        """The items that would still have an unmatched stored review after accepting `pairs`."""
        return self._stored.join(pairs, on="review_id", how="anti")["item_id"].unique().to_list()

    def accept_pairs(self, pairs: pl.DataFrame) -> None:
        self.matches.append(pairs)
        self._rows = self._rows.join(pairs, on="n", how="anti", maintain_order="left")
        self._stored = self._stored.join(pairs, on="review_id", how="anti", maintain_order="left")


def compute_outcomes(matches: pl.DataFrame) -> pl.DataFrame:
    """A row without an author keeps the stored one, and a name doesn't replace an id, unless that was undone."""
    replaces_author = (
        pl.col("author_id").is_not_null()
        | (HAS_AUTHOR & pl.col("stored_author_id").is_null())
        | (pl.col("is_undone") & ~differs("digest"))
    )
    matches = matches.with_columns(
        pl.when(replaces_author).then(column).otherwise(f"stored_{column}") for column in ("author_id", "author_name")
    )
    is_edited = pl.any_horizontal(
        *(differs(column) for column in ("digest", "item_id", "rating_max")),
        *(pl.col(column).ne_missing(pl.col(f"stored_{column}")) for column in ("author_id", "author_name")),
    )
    outcome = pl.when(is_edited).then(pl.lit("edited")).otherwise(pl.lit("unchanged"))
    return matches.select("n", "review_id", outcome.alias("outcome"), "item_id", "author_id", "author_name")
