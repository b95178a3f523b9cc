"""Changes the item and author of stored reviews, and keeps the former ones for reads of earlier revisions."""

from db.connection import Connection

_REATTRIBUTE = """
WITH changed AS (
    SELECT new.*, old.item_id AS old_item_id, old.author_id AS old_author_id, old.author_name AS old_author_name
    FROM ({query}) new, LATERAL (SELECT * FROM review WHERE id = new.review_id OFFSET 0) old
    WHERE (new.item_id, new.author_id, new.author_name) IS DISTINCT FROM (old.item_id, old.author_id, old.author_name)
), archived AS (
    INSERT INTO former_attribution (review_id, item_id, author_id, author_name, revision, superseded)
    SELECT review_id, old_item_id, old_author_id, old_author_name,
        (SELECT coalesce(max(superseded), 0) FROM former_attribution WHERE review_id = changed.review_id), %(revision)s
    FROM changed
)
UPDATE review SET item_id = changed.item_id, author_id = changed.author_id, author_name = changed.author_name
FROM changed WHERE id = changed.review_id
"""


def reattribute_reviews(conn: Connection, query: str, parameters: dict[str, int]) -> None:
    """`query` selects `review_id`, `item_id`, `author_id` and `author_name`. `parameters` has the new `revision`."""
    conn.execute(_REATTRIBUTE.format(query=query), parameters)


def build_attribution_column(column: str) -> str:
    """SQL for a column of review `r`, where `f` is its outer-joined row of `former_attribution`."""
    return f"CASE WHEN f.review_id IS NULL THEN r.{column} ELSE f.{column} END"
