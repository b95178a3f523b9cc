"""Aggregates a crawl's pages by item, and compares the reviews found with those stored."""

from dataclasses import dataclass

from psycopg.rows import class_row

from crawler.state.frontier import Crawl
from db.connection import Connection

_ITEM_RESULTS = """
WITH items AS (
    SELECT item AS key, (array_agg(url ORDER BY kind = 'item', id))[1] AS url,
        count(*) FILTER (WHERE kind <> 'item') AS page_count, max(attempt) AS attempt,
        bool_or(state IN ('failed', 'needs browser')) AS has_failed_page,
        bool_or(kind <> 'item' AND state IN ('done', 'unrendered', 'no browser', 'withheld', 'no api'))
            AS has_read_page,
        bool_or(state = 'withheld') AS has_failed_subrequest,
        coalesce(bool_or(tally ? 'stopped'), false) AS stopped_paging,
        coalesce(bool_or(tally ? 'sub_items'), false) AS has_sub_items,
        (array_agg(declared ORDER BY kind = 'item', id DESC) FILTER (WHERE declared IS NOT NULL))[1] AS declared_count,
        (array_agg(coalesce((tally->>'declared_margin')::int, 0) ORDER BY declared IS NULL, kind = 'item', id DESC))[1]
            AS declared_margin,
        count(DISTINCT declared) FILTER (WHERE kind <> 'item') > 1 AS has_changing_total,
        coalesce(sum((tally->>'left_out')::int), 0) AS skipped_count,
        coalesce(sum((tally->>'previews')::int), 0) AS preview_count
    FROM page WHERE crawl_id = %(crawl)s AND host_index = %(host)s AND item IS NOT NULL GROUP BY item
)
SELECT items.*, count(r.id) AS stored_count,
    coalesce(array_agg(r.id) FILTER (WHERE NOT r.is_seen AND NOT stopped_paging), '{}') AS unseen_ids
FROM items LEFT JOIN LATERAL (
    SELECT id, EXISTS (SELECT FROM sighting WHERE crawl_id = %(crawl)s AND review_id = review.id OFFSET 0) AS is_seen
    FROM (
        SELECT id AS item_id FROM item WHERE source_id = %(source)s AND item.key = items.key
        UNION ALL SELECT id FROM item WHERE items.has_sub_items AND source_id = %(source)s
            AND item.key > items.key || '#' AND item.key < items.key || '$'
    ) listed, LATERAL (SELECT id FROM review WHERE item_id = listed.item_id OFFSET 0) review
    WHERE NOT EXISTS (SELECT FROM review_detail WHERE review_id = review.id AND superseded IS NULL AND gone OFFSET 0)
    OFFSET 0
) r ON true
GROUP BY key, url, page_count, attempt, has_failed_page, has_read_page, has_failed_subrequest, declared_count,
    declared_margin, has_changing_total, stopped_paging, has_sub_items, skipped_count, preview_count
ORDER BY url
"""


@dataclass
class ItemResult:
    key: str
    url: str
    page_count: int
    attempt: int
    has_failed_page: bool
    has_read_page: bool  # at least one page of its reviews was extracted
    has_failed_subrequest: bool
    declared_count: int | None  # the total that the site states
    declared_margin: int  # nonzero if the total is approximate, such as `1,2 bin`
    has_changing_total: bool  # its pages state different totals
    stopped_paging: bool  # because of `--new-only`
    has_sub_items: bool  # it is an API's list, and the counts include the items with the keys `key#id`
    skipped_count: int  # previews, blank cards and erased authors' reviews, which the site's total includes
    preview_count: int
    stored_count: int
    unseen_ids: list[int]  # the stored reviews that this crawl did not find; empty if `stopped_paging`

    @property
    def seen_count(self) -> int:
        return self.stored_count - len(self.unseen_ids)

    @property
    def shortfall(self) -> int:
        """The count of declared reviews that were not found."""
        minimum_count = (self.declared_count or 0) - self.declared_margin
        return max(0, minimum_count - self.skipped_count - self.seen_count)

    @property
    def has_exact_total(self) -> bool:
        return self.declared_count is not None and not self.declared_margin


def load_item_results(conn: Connection, crawl: Crawl) -> list[ItemResult]:
    with conn.cursor(row_factory=class_row(ItemResult)) as cursor:
        return cursor.execute(_ITEM_RESULTS, crawl.query_parameters).fetchall()
