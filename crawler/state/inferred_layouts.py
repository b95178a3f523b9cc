"""Stores a source's inferred layouts, and keeps a review's identity when the way that it is read changes."""

import datetime as dt
from collections import defaultdict

from psycopg.types.json import Jsonb

from crawler.extraction.inference.layout_cache import LayoutCache, StoredLayout
from crawler.extraction.inference.reader import build_text_key
from db.connection import Connection
from db.records import Review
from db.sources import Source

_PREFIX_LENGTH = 8
_EARLIER_REVIEWS = f"""
SELECT i.key, r.key, v.text, coalesce(r.author_name, a.name), d.date
FROM unnest(%(items)s::text[]) requested (item),
    LATERAL (SELECT id, key FROM item WHERE source_id = %(source)s AND key = requested.item OFFSET 0) i,
    LATERAL (SELECT * FROM review WHERE item_id = i.id AND EXISTS (
        SELECT FROM review_version WHERE review_id = review.id AND revision <= %(revision)s OFFSET 0) OFFSET 0) r
    CROSS JOIN LATERAL (SELECT text FROM review_version WHERE review_id = r.id AND superseded IS NULL
        AND left(text, {_PREFIX_LENGTH}) = ANY (%(prefixes)s) OFFSET 0) v
    LEFT JOIN LATERAL (SELECT date FROM review_detail WHERE review_id = r.id AND superseded IS NULL OFFSET 0) d ON true
    LEFT JOIN LATERAL (SELECT name FROM author_detail WHERE author_id = r.author_id AND superseded IS NULL OFFSET 0) a
        ON true
"""
_STORED_IDS = """
SELECT requested.item, requested.id FROM unnest(%s::text[], %s::text[]) requested (item, id)
WHERE EXISTS (SELECT FROM review r JOIN item i ON i.id = r.item_id
              WHERE r.source_id = %s AND r.key = requested.id AND i.key = requested.item OFFSET 0)
"""


def load_layouts(conn: Connection, source: Source) -> LayoutCache:
    query = "SELECT host, key, selectors FROM inferred_layout WHERE source_id = %s ORDER BY id"
    return LayoutCache(StoredLayout(*row) for row in conn.execute(query, [source.id]))


def save_layouts(conn: Connection, source: Source, cache: LayoutCache) -> None:
    for layout in cache.pop_unsaved():
        conn.execute(
            """INSERT INTO inferred_layout (source_id, host, key, selectors) VALUES (%s, %s, %s, %s)
               ON CONFLICT (source_id, host, key) DO UPDATE SET selectors = excluded.selectors""",
            [source.id, layout.host, layout.key, Jsonb(layout.selectors)],
        )


def adopt_stored_keys(conn: Connection, source: Source, reviews: list[Review], crawl_id: int | None) -> None:
    """Gives a review with an unknown id the key of the stored one with its text, author and date.

    A review's id changes with the site's layout, and when it leaves the few that the schema.org markup lists.
    """
    reviews = [review for review in reviews if review.text]
    if not reviews:
        return
    # Equal reviews that one crawl finds under two ids are two reviews, so only those stored before it count.
    row = conn.execute("SELECT since_revision FROM crawl WHERE id = %s", [crawl_id]).fetchone()
    revision = row[0] if row else source.revision
    if not revision:
        return
    arguments = [[review.item for review in reviews], [review.id for review in reviews], source.id]
    known_ids = set(conn.execute(_STORED_IDS, arguments).fetchall())
    unknown = [review for review in reviews if (review.item, review.id) not in known_ids]
    parameters = {
        "source": source.id,
        "revision": revision,
        "items": sorted({review.item for review in unknown}),
        "prefixes": sorted({review.text[:_PREFIX_LENGTH] for review in unknown}),
    }
    stored: dict[tuple[str, str], list[tuple[str, str | None, dt.date | None]]] = defaultdict(list)
    for item, key, text, author_name, date in conn.execute(_EARLIER_REVIEWS, parameters):
        if (item, key) not in known_ids:
            stored[item, build_text_key(text)].append((key, author_name, date))
    for review in unknown:
        candidates = stored[review.item, build_text_key(review.text)]
        if match := next((candidate for candidate in candidates if _is_same_byline(review, *candidate[1:])), None):
            candidates.remove(match)
            review.id = match[0]


def _is_same_byline(review: Review, author_name: str | None, date: dt.date | None) -> bool:
    """A value that either side lacks is no difference. Time zones shift a date by up to a day."""
    if review.author_name and author_name and review.author_name != author_name:
        return False
    return not (review.date and date) or review.date_is_rough or abs((review.date - date).days) <= 1
