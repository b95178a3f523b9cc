"""Counts the results of a search, within a limit of size and of time."""

from typing import Any

from derlem.api.reviews import ReviewMethods

MAX_COUNTED_REVIEWS = 1000


def count_search_results(project: ReviewMethods, query: str, timeout_seconds: float, **filters: Any) -> int | None:
    """At most `MAX_COUNTED_REVIEWS + 1`. None if one of the search's statements takes longer than the timeout."""
    from psycopg.errors import QueryCanceled

    if (timeout_milliseconds := int(timeout_seconds * 1000)) < 1:
        return None
    try:
        with project.connect() as conn, conn.transaction(force_rollback=True):
            conn.execute(f"SET LOCAL statement_timeout = {timeout_milliseconds}")
            result = project.with_connection(conn).search_reviews(query, limit=MAX_COUNTED_REVIEWS, **filters)
    except QueryCanceled:
        return None
    return len(result.items) + (result.next is not None)
