"""Decides where `--new-only` may stop paging: at a known review, in a listing that is known to be newest first."""

from crawler.state.frontier import Crawl, Visit
from db.connection import Connection
from db.records import Review

_CHRONOLOGICAL_KINDS = ("wordpress", "blogger")  # these APIs sort by publication date, newest first
_MIN_DISTINCT_DATES = 4  # three dates are in descending order by chance one time in six

_UNSEEN_REVIEWS = """
SELECT FROM item i JOIN review r ON r.item_id = i.id JOIN review_version v ON v.review_id = r.id
    LEFT JOIN review_detail d ON d.review_id = r.id AND d.superseded IS NULL
WHERE i.source_id = %(source)s AND i.key = %(item)s
    AND NOT EXISTS (SELECT FROM sighting WHERE crawl_id = %(crawl)s AND review_id = r.id) AND {condition} LIMIT 1
"""
_IS_ON_PAGE = "(r.key = ANY (%(ids)s::text[]) OR v.text = ANY (%(texts)s::text[]))"
_KNOWN_REVIEW = _UNSEEN_REVIEWS.format(condition=_IS_ON_PAGE)
_NEWER_REVIEW = _UNSEEN_REVIEWS.format(
    condition=f"v.superseded IS NULL AND d.gone IS NOT TRUE AND d.date > %(date)s AND NOT {_IS_ON_PAGE}"
)


def can_stop_paging(conn: Connection, crawl: Crawl, visit: Visit, *, is_newest_first: bool) -> bool:
    """`is_newest_first` is the site definition's claim. Call this before the page's reviews are stored."""
    reviews = visit.extraction.reviews
    last_review = reviews[-1]  # an old review may be pinned to the top

    def has_match(query: str, page_reviews: list[Review]) -> bool:
        parameters = {
            "source": crawl.source.id,
            "crawl": crawl.id,
            "item": last_review.item,
            "date": last_review.date,
            "ids": [review.id for review in page_reviews if review.id],
            "texts": [review.text for review in page_reviews if not review.id],
        }
        return conn.execute(query, parameters).rowcount > 0

    if is_newest_first or visit.page.link.kind in _CHRONOLOGICAL_KINDS:
        return has_match(_KNOWN_REVIEW, [last_review])
    # A listing sorted by rating and then by date also has descending pages, but has newer reviews on later ones.
    if not _has_descending_dates(reviews):
        return False
    return has_match(_KNOWN_REVIEW, [last_review]) and not has_match(_NEWER_REVIEW, reviews)


def _has_descending_dates(reviews: list[Review]) -> bool:
    dates = [review.date for review in reviews if review.date]
    if len(dates) < len(reviews):
        return False
    if len(dates) > 1 and dates[0] < dates[1]:  # the first review is pinned
        del dates[0]
    return dates == sorted(dates, reverse=True) and len(set(dates)) >= _MIN_DISTINCT_DATES
