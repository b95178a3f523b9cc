"""Reads and searches the stored reviews."""

from __future__ import annotations

import json
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import batched
from typing import TYPE_CHECKING, Any

from derlem.api.base import ProjectBase
from derlem.api.display import Result, Table
from derlem_core.errors import NotFoundError

if TYPE_CHECKING:
    import polars as pl

_FRAME_BATCH_SIZE = 10_000
_JSON_COLUMNS = ("extra", "author_extra")
_LIST_COLUMNS = ("helpful", "categories")
_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False)
_REVIEWS_INDEXED_PER_SEARCH = 500


@dataclass(frozen=True)
class SearchResult(Result):
    items: Table[dict[str, Any]]
    next: int | None
    """Pass it as `after` to get the next page."""
    indexed: bool
    """False while the search index is incomplete, so that the newest reviews may be missing."""

    def _repr_html_(self) -> str:
        return self.items._repr_html_()


class ReviewMethods(ProjectBase):
    def iter_reviews(self, source: str, *, history: bool = False) -> Generator[dict[str, Any]]:
        """Streams a source's reviews in stored order. `history` adds every version, and deleted reviews."""
        from db import review_queries, sources

        with (
            self.connect() as conn,
            closing(review_queries.iter_reviews(conn, sources.get_source(conn, source), history=history)) as rows,
        ):
            yield from rows

    def read_reviews(self, source: str, *, history: bool = False) -> pl.DataFrame:
        """The rows of `iter_reviews` as a Polars frame. `extra` and `author_extra` are JSON strings."""
        import polars as pl

        schema = _build_schema(history)
        # Polars builds a Series for each Python list, which took twice as long as the query. It parses JSON natively.
        encoded_schema = schema | dict.fromkeys(_LIST_COLUMNS, pl.String)
        decoded_columns = [pl.col(name).str.json_decode(schema[name]) for name in _LIST_COLUMNS]
        frames = [pl.DataFrame(schema=schema)]
        for rows in batched(self.iter_reviews(source, history=history), _FRAME_BATCH_SIZE):
            frame = pl.DataFrame(list(map(_encode_json_columns, rows)), schema=encoded_schema)
            frames.append(frame.with_columns(decoded_columns))
        return pl.concat(frames, rechunk=True)

    def search_reviews(
        self,
        query: str = "",
        *,
        source: str | None = None,
        item: str | None = None,
        author: str | None = None,
        rating: float | None = None,
        edited: bool = False,
        limit: int = 25,
        after: int | None = None,
    ) -> SearchResult:
        """The newest first. `query` matches word prefixes, ignoring case and Turkish diacritics.

        `item` is an id or an exact title, and `author` is the source's id for the author.
        """
        from db import search, sources

        uses_index = bool(query) or rating is not None
        with self.connect() as conn:
            if uses_index:
                search.update_index(conn, _REVIEWS_INDEXED_PER_SEARCH)
            source_id = sources.get_source(conn, source).id if source else None
            conditions = search.Query(query, source_id, rating, item or None, author or None, edited)
            rows = search.search_reviews(conn, conditions, after, limit + 1)
            is_indexed = not uses_index or search.is_index_current(conn)
        return SearchResult(Table(rows[:limit]), rows[limit - 1]["number"] if len(rows) > limit else None, is_indexed)

    def update_search_index(self) -> int:
        """Indexes one batch of reviews, and returns their number. It returns 0 when the index is complete."""
        from db import search

        with self.connect() as conn:
            return search.update_index(conn)

    def list_review_versions(self, number: int) -> Table[dict[str, Any]]:
        """Every version of a review, oldest first. `number` is that of a search result."""
        from db import review_queries

        with self.connect() as conn:
            versions = review_queries.get_reviews_by_number(conn, [number], history=True)
        if not versions:
            raise NotFoundError(f"there is no review {number}")
        return Table(versions)


def tokenize_search_text(text: str) -> list[str]:
    """The tokens that the search index compares."""
    from db import search

    return search.tokenize_text(text)


def _encode_json_columns(row: dict[str, Any]) -> dict[str, Any]:
    return row | {name: _JSON_ENCODER.encode(row[name]) for name in (*_JSON_COLUMNS, *_LIST_COLUMNS) if name in row}


def _build_schema(history: bool) -> dict[str, Any]:
    import polars as pl

    schema = {
        "id": pl.String,
        "version": pl.Int64,
        **dict.fromkeys(("item", "item_title", "author", "author_name"), pl.String),
        "rating": pl.Float64,
        "rating_max": pl.Float64,
        "label": pl.String,
        "date": pl.Date,
        "time": pl.Time,
        **dict.fromkeys(("title", "text", "reply"), pl.String),
        "verified": pl.Boolean,
        "helpful": pl.List(pl.Int64),
        "categories": pl.List(pl.String),
        **dict.fromkeys(("split", "url", *_JSON_COLUMNS), pl.String),
    }
    if history:
        schema |= {
            "revision": pl.Int64,
            "stored_at": pl.Datetime("us", "UTC"),
            "repair": pl.Boolean,
            "gone": pl.Boolean,
        }
    return schema
