"""Sources: their sizes and health, their removal, and the erasure of an author."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from derlem.api.base import ProjectBase
from derlem.api.credentials import remove_credentials
from derlem.api.display import Result, Table

if TYPE_CHECKING:
    from derlem.api.erasure import ErasureResult

_SELECT_CRAWL_STATUSES = """
SELECT s.name, s.plan IS NOT NULL AS is_crawlable, last_crawl.finished_at AS crawled_at,
    (last_crawl.report->>'complete')::bool AS is_complete,
    last_crawl.report->'problems'->0 AS first_problem,
    jsonb_array_length(last_crawl.report->'problems') AS problem_count,
    CASE WHEN open_crawl.id IS NOT NULL THEN to_jsonb(page_counts) END AS progress,
    (SELECT min(next_run) FROM schedule WHERE source_id = s.id) AS next_run,
    CASE WHEN last_job.status = 'failed' AND (last_job.started_at > last_crawl.finished_at) IS NOT FALSE
        THEN last_job.outcome END AS job_failure
FROM source s
LEFT JOIN LATERAL (
    SELECT * FROM crawl WHERE source_id = s.id AND finished_at IS NOT NULL ORDER BY id DESC LIMIT 1
) last_crawl ON true
LEFT JOIN crawl open_crawl ON open_crawl.source_id = s.id AND open_crawl.finished_at IS NULL
LEFT JOIN LATERAL (
    SELECT count(*) FILTER (WHERE state <> 'pending') AS pages, count(*) AS known_pages
    FROM page WHERE crawl_id = open_crawl.id
) page_counts ON true
LEFT JOIN (
    SELECT DISTINCT ON (subject) subject, started_at, status, outcome FROM job
    WHERE kind = 'crawl' AND status IN ('succeeded', 'failed') ORDER BY subject, finished_at DESC
) last_job ON last_job.subject = s.name
"""

Health = Literal["healthy", "partial", "unhealthy", "not crawled", "imported"]


@dataclass(frozen=True)
class Source(Result):
    name: str
    language: str
    rating_max: float | None
    items: int
    reviews: int
    revision: int
    synthetic: bool
    site: str | None


@dataclass(frozen=True)
class SourceStatus(Source):
    health: Health
    crawled_at: dt.datetime | None
    problems: int
    problem: str | None
    """The first problem of the last crawl, or the failure of a later crawl job."""
    progress: dict[str, int] | None
    """The `pages` and `known_pages` of an unfinished crawl."""
    next_run: dt.datetime | None


class SourceMethods(ProjectBase):
    def list_source_names(self) -> list[str]:
        from db import sources

        with self.connect() as conn:
            return sources.list_source_names(conn)

    def list_sources(self) -> Table[Source]:
        """The sources, with their numbers of current reviews and items."""
        from db import sources

        with self.connect() as conn:
            # Counting scans every review, so the counts are cached until a source changes.
            cache_key = tuple(conn.execute("SELECT id, revision, site, language, rating_max FROM source ORDER BY id"))
            rows = self.get_cache("sources", 1).get_or_compute(cache_key, lambda: sources.summarize_sources(conn))
        return Table(Source(**row) for row in rows)

    def list_source_statuses(self) -> Table[SourceStatus]:
        """The sources, with the health of the last crawl, the progress of an unfinished one, and the next run."""
        from psycopg.rows import dict_row

        sources = self.list_sources()
        with self.connect() as conn:
            rows = {row["name"]: row for row in conn.cursor(row_factory=dict_row).execute(_SELECT_CRAWL_STATUSES)}
        return Table(_build_status(source, rows[source.name]) for source in sources if source.name in rows)

    def get_source_revision(self, source: str) -> int:
        """A number that increases with every change to the source's reviews."""
        from db import sources

        with self.connect() as conn:
            return sources.get_source(conn, source).revision

    def check_crawlable(self, source: str) -> None:
        """Raises unless the source exists and has a crawl to repeat."""
        from db import sources
        from derlem.api.crawl_plans import get_stored_plan

        with self.connect() as conn:
            get_stored_plan(sources.get_source(conn, source))

    def remove_source(self, name: str, confirm: Callable[[], None] = lambda: None) -> None:
        """Deletes a source with its history and archived pages. Its exports and runs stay. `confirm` may raise."""
        from db import sources

        with self.connect() as conn:
            source = sources.get_source(conn, name)
            confirm()
            sources.remove_source(conn, source)

    def erase_author(
        self, source: str, author: str, confirm: Callable[[int], None] = lambda review_count: None
    ) -> ErasureResult:
        """Removes an author from the store, the page archive, exports and runs, permanently.

        `author` is the source's id for them or, if it has none, their name. `confirm` may raise to cancel.
        """
        from derlem.api.erasure import erase_author

        with self.connect() as conn:
            return erase_author(conn, self.settings, source, author, confirm)


def _build_status(source: Source, row: dict[str, Any]) -> SourceStatus:
    problem = row["job_failure"]
    if not problem and (first_problem := row["first_problem"]):
        problem = f"{first_problem['url']}: {first_problem['cause']}"
    health: Health
    if problem:
        health = "unhealthy"
    elif row["crawled_at"]:
        health = "healthy" if row["is_complete"] else "partial"
    else:
        health = "not crawled" if row["is_crawlable"] else "imported"
    return SourceStatus(
        **replace(source, site=source.site and remove_credentials(source.site)).to_dict(),
        health=health,
        crawled_at=row["crawled_at"],
        problems=row["problem_count"] or int(bool(problem)),
        problem=problem and remove_credentials(problem),
        progress=row["progress"],
        next_run=row["next_run"],
    )
