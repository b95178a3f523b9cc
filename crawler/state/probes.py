"""Selects probes: pages that had reviews which this crawl did not find, and that it found no link to."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from crawler import urls
from crawler.extraction.dispatcher import PageDispatcher
from crawler.extraction.page import Link
from crawler.extraction.pagination import get_position
from crawler.middlewares.scope import Scope
from crawler.state.completeness import PageResult
from crawler.state.frontier import ITEM_PREFIX_CONDITION, Crawl
from db.connection import Connection

_MAX_MISSING_PROBES = 2  # per item

# A source may also hold imports, and crawls of other targets. Their items are outside this crawl.
_UNVISITED_ITEMS = """
SELECT item.key, (SELECT url FROM item_detail WHERE item_id = item.id AND superseded IS NULL)
FROM (
    SELECT key FROM item WHERE source_id = %(source)s AND {key_condition}
    EXCEPT SELECT item FROM page WHERE crawl_id = %(crawl)s AND host_index = %(host)s
) unvisited JOIN item ON item.source_id = %(source)s AND item.key = unvisited.key, LATERAL (
    SELECT id FROM review WHERE item_id = item.id
        AND NOT EXISTS (SELECT FROM sighting WHERE crawl_id = %(crawl)s AND review_id = review.id OFFSET 0)
        AND NOT EXISTS (SELECT FROM review_detail WHERE review_id = review.id AND superseded IS NULL AND gone OFFSET 0)
    ORDER BY id DESC LIMIT 1
) newest, LATERAL (SELECT min(revision) AS number FROM review_version WHERE review_id = newest.id) first_revision
WHERE (SELECT cause FROM revision WHERE source_id = %(source)s AND number = first_revision.number) <> 'import'
    AND (SELECT id FROM crawl WHERE source_id = %(source)s AND since_revision < first_revision.number
         ORDER BY id DESC LIMIT 1) = ANY (%(comparable)s::bigint[])
"""
_UNVISITED_PAGES = """
SELECT url, kind, coalesce(context->'summary'->>'item', item), context - 'summary' - 'rechecks' FROM archive
WHERE source_id = %(source)s AND coalesce(context->'summary'->>'item', item) IN (SELECT unnest(%(items)s::text[]))
    AND (context->'summary' ? 'item' OR (kind = 'reviews' AND NOT context ? 'number'))
    AND NOT EXISTS (SELECT FROM page WHERE crawl_id = %(crawl)s AND host_index = %(host)s
        AND url = archive.url OFFSET 0)
"""


def select_probes(
    conn: Connection, crawl: Crawl, dispatcher: PageDispatcher, incomplete_items: Iterable[str], pages: list[PageResult]
) -> list[Link]:
    """Returns at most one probe per item, since a page that one probe links to must not become a probe itself."""
    parameters = crawl.query_parameters
    query = _UNVISITED_ITEMS.format(key_condition=ITEM_PREFIX_CONDITION if crawl.item_prefix else "true")
    item_urls: dict[str, str | None] = dict(conn.execute(query, parameters).fetchall())
    missing_counts: dict[str | None, int] = defaultdict(int)
    for page in pages:
        missing_counts[page.link.item] += page.is_probe and page.is_missing
    item_keys = [key for key in (*incomplete_items, *item_urls) if missing_counts[key] < _MAX_MISSING_PROBES]
    if not item_keys:
        return []
    candidates = [Link(*row) for row in conn.execute(_UNVISITED_PAGES, parameters | {"items": item_keys})]
    candidates.sort(key=lambda link: (get_position(link).number, len(link.url)))
    # A blog's posts come from its API, and a page with an erased author is not archived. Only their status is read.
    candidates += [Link(url, "status", key) for key, url in item_urls.items() if url]
    scope = Scope(dispatcher.base_url)
    probes: dict[str | None, Link] = {}
    for link in candidates:
        if link.item in probes or not urls.resolve_url(link.url, ""):
            continue
        if scope.contains(link.url) and dispatcher.accepts_link(link):
            probes[link.item] = replace(link, context=link.context | {"probe": True})
    return list(probes.values())
