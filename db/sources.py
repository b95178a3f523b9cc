"""Sources: the named collections that reviews belong to."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from typing import Any

from psycopg.rows import class_row, dict_row
from psycopg.types.json import Jsonb

from db import removed_authorship
from db.connection import Connection
from db.errors import StoreError


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    language: str
    rating_max: float | None
    editorial: bool | None
    synthetic: bool
    site: str | None
    plan: dict[str, Any] | None
    revision: int


_COLUMNS = ", ".join(field.name for field in fields(Source))


def find_source(conn: Connection, name: str) -> Source | None:
    with conn.cursor(row_factory=class_row(Source)) as cursor:
        return cursor.execute(f"SELECT {_COLUMNS} FROM source WHERE name = %s", [name]).fetchone()


def get_source(conn: Connection, name: str) -> Source:
    if source := find_source(conn, name):
        return source
    source_names = ", ".join(list_source_names(conn))
    remedy = f"the sources are {source_names}" if source_names else "crawl or import one first"
    raise StoreError(f"there is no source {name!r}: {remedy}")


def list_source_names(conn: Connection) -> list[str]:
    return [name for (name,) in conn.execute("SELECT name FROM source ORDER BY name")]


def ensure_source(
    conn: Connection,
    name: str,
    *,
    language: str | None = None,
    rating_max: float | None = None,
    editorial: bool | None = None,
    synthetic: bool = False,
    site: str | None = None,
    plan: dict[str, Any] | None = None,
    allow_rescale: bool = False,
) -> Source:
    """Returns the source `name`, creating it if necessary. Its language and scale can't change while it holds reviews.

    With `allow_rescale` the scale can. The caller then corrects the reviews, and calls `check_rescaled`.
    """
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise StoreError(f"{name!r} is not a valid source name: use up to 100 letters, digits, dots and dashes")
    if language is not None and not re.fullmatch(r"[a-z]{2,3}", language):
        raise StoreError(f"{language!r} is not a language code: use one such as tr or en")
    if rating_max is not None and not 0 < rating_max < float("inf"):
        raise StoreError(f"the top of the rating scale (rating_max) must be finite and above 0, not {rating_max:g}")
    with conn.transaction():
        if language:
            conn.execute("INSERT INTO source (name, language) VALUES (%s, %s) ON CONFLICT DO NOTHING", [name, language])
        if not (source := find_source(conn, name)):
            raise StoreError(f"the new source {name!r} needs a language: give --lang, such as tr or en")
        changes_language = language not in (None, source.language)
        changes_scale = source.rating_max is not None and rating_max not in (None, source.rating_max)
        if changes_language or changes_scale:
            _record_settings(conn, source)
            if changes_language and _count_current_reviews(conn, source):
                raise StoreError(
                    f"the language of source {name!r} is {source.language}, not {language}: "
                    "use another --source, or undo its imports with `derlem undo`"
                )
            if changes_scale and not allow_rescale:
                check_rescaled(conn, source, rating_max)
        conn.execute(
            """UPDATE source SET language = coalesce(%s, language), rating_max = coalesce(%s, rating_max),
                   editorial = coalesce(%s, editorial), synthetic = synthetic OR %s,
                   site = coalesce(%s, site), plan = coalesce(%s, plan)
               WHERE id = %s""",
            [language, rating_max, editorial, synthetic, site, plan and Jsonb(plan), source.id],
        )
        return get_source(conn, name)


def _count_current_reviews(conn: Connection, source: Source, condition: str = "true") -> int:
    query = f"""SELECT count(*) FROM review JOIN review_version v ON v.review_id = id AND superseded IS NULL
                WHERE source_id = %(source)s AND {condition} AND NOT EXISTS (
                    SELECT FROM review_detail d WHERE d.review_id = id AND d.gone AND d.superseded IS NULL)"""
    return int(conn.execute(query, {"source": source.id, "scale": source.rating_max}).fetchall()[0][0])


def check_rescaled(conn: Connection, source: Source, rating_max: float | None) -> None:
    """Raises if any current rating is still on the scale that `source` had."""
    if count := _count_current_reviews(conn, source, "rating IS NOT NULL AND rating_max = %(scale)s"):
        raise StoreError(
            f"the rating scale of source {source.name!r} is {source.rating_max}, not {rating_max}, and {count:,} "
            "of its ratings would stay on it: import all of them again in one command, or use another --source"
        )


def _record_settings(conn: Connection, source: Source) -> None:
    """Call it before changing the language or scale, so that existing revisions keep the old values."""
    conn.execute("SELECT FROM source WHERE id = %s FOR NO KEY UPDATE", [source.id])
    conn.execute(
        "UPDATE revision SET language = %s, rating_max = %s WHERE source_id = %s AND language IS NULL",
        [source.language, source.rating_max, source.id],
    )


def get_settings_at(conn: Connection, source: Source, revision: int) -> Source:
    """`source`, with the language and scale that it had at `revision`."""
    row = conn.execute(
        "SELECT language, rating_max FROM revision WHERE source_id = %s AND number = %s AND language IS NOT NULL",
        [source.id, revision],
    ).fetchone()
    return replace(source, language=row[0], rating_max=row[1]) if row else source


def restore_settings(conn: Connection, name: str, revision: int) -> None:
    """Restores the language and scale of `revision`. A source without reviews has no scale."""
    source = get_source(conn, name)
    restored = get_settings_at(conn, source, revision)
    if not _count_current_reviews(conn, source):
        restored = replace(restored, rating_max=None)
    if restored != source:
        _record_settings(conn, source)
        conn.execute(
            "UPDATE source SET language = %s, rating_max = %s WHERE id = %s",
            [restored.language, restored.rating_max, source.id],
        )


@dataclass
class Revision:
    number: int
    has_changes: bool = False


@contextmanager
def open_revision(conn: Connection, source: Source, cause: str) -> Iterator[Revision]:
    """Opens a transaction and yields the source's next revision. It is recorded if the writer sets `has_changes`.

    The source's row stays locked until the commit, so revisions are numbered in commit order.
    """
    with conn.transaction():
        row = conn.execute("SELECT revision + 1 FROM source WHERE id = %s FOR NO KEY UPDATE", [source.id]).fetchone()
        if not row:
            raise StoreError(f"the source {source.name!r} was removed by another command")
        revision = Revision(row[0])
        yield revision
        if revision.has_changes:
            conn.execute(
                """WITH bumped AS (UPDATE source SET revision = %(number)s WHERE id = %(source)s)
                   INSERT INTO revision (source_id, number, cause, predates_inference)
                   VALUES (%(source)s, %(number)s, %(cause)s, false)""",
                {"source": source.id, "number": revision.number, "cause": cause},
            )


def summarize_sources(conn: Connection) -> list[dict[str, Any]]:
    """An item counts if it has a current review, or details other than its id as a title."""
    return (
        conn.cursor(row_factory=dict_row)
        .execute(
            """SELECT name, language, rating_max,
                   (SELECT count(*) FROM item WHERE source_id = s.id AND (
                       EXISTS (SELECT FROM item_detail WHERE item_id = item.id AND superseded IS NULL
                               AND (title <> key OR num_nonnulls(categories, description, url, extra) > 0) OFFSET 0)
                       OR EXISTS (SELECT FROM review WHERE item_id = item.id AND NOT EXISTS (
                           SELECT FROM review_detail WHERE review_id = review.id AND gone AND superseded IS NULL
                           OFFSET 0) OFFSET 0))) AS items,
                   coalesce(stored.count, 0) - coalesce(gone.count, 0) AS reviews,
                   revision, synthetic, site
               FROM source s
               LEFT JOIN (SELECT source_id, count(*) FROM review GROUP BY 1) stored ON stored.source_id = s.id
               LEFT JOIN (SELECT source_id, count(*) FROM review_detail JOIN review ON id = review_id
                          WHERE gone AND superseded IS NULL GROUP BY 1) gone ON gone.source_id = s.id
               ORDER BY name"""
        )
        .fetchall()
    )


def remove_source(conn: Connection, source: Source) -> None:
    """Deletes a source and its history. Its exports, runs and tombstones are kept."""
    with open_revision(conn, source, "remove"):
        removed_authorship.record_source(conn, source.id, source.name)
        for table, column, parent in (
            ("former_attribution", "review_id", "review"),
            ("review_version", "review_id", "review"),
            ("review_detail", "review_id", "review"),
            ("search_entry", "review_id", "review"),
            ("author_detail", "author_id", "author"),
            ("item_detail", "item_id", "item"),
            ("sighting", "crawl_id", "crawl"),
        ):
            conn.execute(
                f"DELETE FROM {table} WHERE {column} IN (SELECT id FROM {parent} WHERE source_id = %s)",
                [source.id],
            )
        for table in ("review", "author"):
            conn.execute(f"DELETE FROM {table} WHERE source_id = %s", [source.id])
        conn.execute("DELETE FROM source WHERE id = %s", [source.id])
