"""What a source's last crawl reported, and the request that resumes its unfinished one."""

from typing import Any

from derlem.api.crawls import CrawlRequest
from derlem.api.credentials import remove_credentials
from derlem.api.jobs import JobMethods
from derlem.api.sources import SourceMethods

_RESUMED_OPTIONS = ("delay", "max_pages", "accept_changes")


def find_crawl_report(project: SourceMethods, source: str) -> dict[str, Any] | None:
    """The report of the last finished crawl, without the credentials of any URL."""
    from db.crawl_queries import find_last_report

    with project.connect() as conn:
        if not (report := find_last_report(conn, source)):
            return None
    problems = [{key: remove_credentials(text) for key, text in problem.items()} for problem in report["problems"]]
    return report | {"problems": problems, "notes": list(map(remove_credentials, report["notes"]))}


def build_resume_request(project: JobMethods, source: str) -> CrawlRequest | None:
    """None if the source has no unfinished crawl. The pages that it has visited count towards its page limit."""
    from db import sources
    from db.crawl_queries import find_open_crawl

    with project.connect() as conn:
        if not (crawl := find_open_crawl(conn, sources.get_source(conn, source))):
            return None
    options: dict[str, Any] = {}
    for job in project.list_jobs(subject=source, kind="crawl"):
        if job.started_at and job.finished_at and job.started_at <= crawl.created_at <= job.finished_at:
            options = {name: value for name, value in job.request.items() if name in _RESUMED_OPTIONS}
    if options.get("max_pages"):
        options["max_pages"] = max(1, options["max_pages"] - crawl.visited_count)
    return CrawlRequest.parse(source=source, new_only=crawl.new_only, **options)
