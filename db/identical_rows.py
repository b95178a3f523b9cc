"""Pairs an import's identical rows with stored reviews, one to one.

Rows without an id that have the same key and content are different reviews if they are in one file. In different
files they are the same review, since dumps overlap. So the Nth such row of any file is the Nth such review.

The time of day distinguishes them, as does the label of a review without an author id. Rows and reviews that agree in
both are paired first. The remaining ones are paired in order, unless two known values differ.
"""

_CONTENT = "key, item_id, digest"
_VARIANT = f"{_CONTENT}, time, label"

# It moves the rows of `identical_row` to `resolved`. A row without a pair keeps its `review_id` and `outcome`. Only the
# first staged file can have had rows in an earlier chunk. Pairing uses window functions and no joins, since the planner
# has no statistics for these rows, and a nested loop would be quadratic.
PAIR_IDENTICAL_ROWS = f"""
WITH incoming AS (
    DELETE FROM identical_row RETURNING *
), first_file AS (
    SELECT min(file) AS file FROM staged
), both_sides AS (
    SELECT n, file, key, item_id, digest, time, label, rating_max, review_id, outcome, author_id, last_twin,
        is_provisional, NULL::bigint AS id, NULL::bool AS is_seen, NULL::bool AS is_in_first_file
    FROM incoming
    UNION ALL
    SELECT NULL, NULL, r.key, r.item_id, v.digest, d.time, CASE WHEN r.author_id IS NULL THEN d.label END, v.rating_max,
        NULL, NULL, NULL, NULL, NULL, r.id, v.revision = %(revision)s OR seen.file IS NOT NULL,
        coalesce(seen.file = (TABLE first_file), v.revision = %(revision)s AND r.id >= (
            SELECT min(review_id) FROM file_start WHERE file = (TABLE first_file)))
    FROM (SELECT DISTINCT key FROM incoming) a
    CROSS JOIN LATERAL (SELECT * FROM review WHERE source_id = %(source)s AND key = a.key OFFSET 0) r
    CROSS JOIN LATERAL (SELECT * FROM review_version WHERE review_id = r.id AND superseded IS NULL OFFSET 0) v
    LEFT JOIN LATERAL (SELECT * FROM review_detail WHERE review_id = r.id AND superseded IS NULL OFFSET 0) d ON true
    LEFT JOIN LATERAL (SELECT * FROM seen_review WHERE review_id = r.id OFFSET 0) seen ON true
), numbered AS (
    SELECT *, CASE WHEN digest IS NULL THEN n ELSE
        row_number() OVER (PARTITION BY {_VARIANT}, file ORDER BY n, id) + CASE WHEN file = (TABLE first_file)
            THEN count(*) FILTER (WHERE is_in_first_file) OVER (PARTITION BY {_VARIANT}) ELSE 0 END END AS occurrence
    FROM both_sides
), paired_exactly AS (
    SELECT *, min(id) OVER pair AS exact_id, min(rating_max) FILTER (WHERE n IS NULL) OVER pair AS exact_scale,
        first_value(review_id) OVER pair AS first_id,
        (n > min(n) OVER pair OR bool_or(is_seen) OVER pair) IS TRUE AS is_repeated,
        CASE WHEN n IS NULL THEN count(n) OVER pair = 0 AND NOT is_seen
            ELSE count(id) OVER pair = 0 AND n = min(n) OVER pair END AS is_unpaired
    FROM numbered
    WINDOW pair AS (
        PARTITION BY {_VARIANT}, occurrence ORDER BY n ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
), grouped AS (
    SELECT *, CASE WHEN bool_and(time IS NOT NULL) OVER content THEN time END AS group_time,
        CASE WHEN bool_and(label IS NOT NULL) OVER content THEN label END AS group_label,
        is_unpaired AND count(id) OVER content > 0 AS has_candidate
    FROM paired_exactly WINDOW content AS (PARTITION BY {_CONTENT}, is_unpaired)
), renumbered AS (
    SELECT *, row_number() OVER (
        PARTITION BY {_CONTENT}, is_unpaired, group_time, group_label, n IS NULL ORDER BY n, id) AS group_occurrence
    FROM grouped
), paired AS (
    SELECT *,
        CASE WHEN NOT is_unpaired THEN exact_id
            WHEN (min(time) OVER pair, min(label) OVER pair) IS NOT DISTINCT FROM (
                max(time) OVER pair, max(label) OVER pair) THEN min(id) OVER pair END AS stored_id,
        CASE WHEN is_unpaired THEN min(rating_max) FILTER (WHERE n IS NULL) OVER pair ELSE exact_scale END AS scale
    FROM renumbered WINDOW pair AS (PARTITION BY {_CONTENT}, is_unpaired, group_time, group_label, group_occurrence)
), classified AS (
    SELECT *, CASE WHEN is_repeated THEN 'repeated' WHEN stored_id IS NULL THEN outcome
        WHEN rating_max <> scale THEN 'edited' ELSE 'unchanged' END AS final_outcome
    FROM paired WHERE n IS NOT NULL
)
INSERT INTO resolved
SELECT n, file, coalesce(stored_id, first_id), final_outcome, item_id, author_id,
    last_twin + row_number() OVER (PARTITION BY key, final_outcome ORDER BY n), false, is_provisional OR has_candidate
FROM classified
"""
