"""Derives the change log from the history, for migration 0006 and for a backup from before it. It is frozen."""

FILL_CHANGE_LOG = """
INSERT INTO change_log (source_id, revision, review_ids)
SELECT source_id, revision, array_agg(review_id ORDER BY review_id)
FROM (
    SELECT review_id, revision FROM review_version
    UNION SELECT review_id, revision FROM review_detail WHERE gone
    UNION SELECT review_id, superseded FROM review_detail WHERE gone AND superseded IS NOT NULL
) changed JOIN review ON id = review_id
GROUP BY source_id, revision, review_id / 10000
"""
