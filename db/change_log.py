"""Records which reviews each revision changed, so that `db.changes` reads no others."""

_MAX_IDS_PER_ROW = 10_000


def build_log_statement(query: str) -> str:
    """SQL that logs each `review_id` of `query`. Its parameters are the `source` id and the new `revision`."""
    return f"""
        INSERT INTO change_log (source_id, revision, review_ids)
        SELECT %(source)s, %(revision)s, array_agg(review_id) FROM ({query}) changed
        GROUP BY review_id / {_MAX_IDS_PER_ROW}"""


def build_logged_ids_query(revision_condition: str) -> str:
    """SQL for each `review_id` that was logged for `source` under a matching `revision`. An id may repeat."""
    return f"""SELECT unnest(review_ids) AS review_id FROM change_log
               WHERE source_id = %(source)s AND {revision_condition}"""
