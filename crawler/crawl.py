"""Crawls a plan's sites into a source."""

import math
from pathlib import Path

import psycopg

from crawler import hosts
from crawler.errors import CrawlerError
from crawler.plan import Plan
from crawler.spider import Options, run_spider
from crawler.state import frontier, inferred_layouts
from crawler.state.report import Report
from db.connection import Database
from derlem_core.allocator import keep_freed_memory


def crawl(
    database: Database,
    plan: Plan,
    options: Options = Options(),  # noqa: B008
    *,
    source: str | None = None,
    language: str | None = None,
    sites: Path | None = None,
) -> Report:
    """Starts or resumes a crawl, which other workers may share. `Report.problems` lists whatever is missing."""
    if not 0 <= options.delay < math.inf:
        raise CrawlerError(f"the delay must be 0 or more seconds, not {options.delay}")
    keep_freed_memory(max_free_bytes=32 * 2**20, max_block_bytes=4 * 2**20)  # a page's buffers cost 160 page faults
    dispatchers = hosts.split_plan(plan, sites, language)
    with database.connect() as conn:
        with conn.transaction():
            stored_source = hosts.ensure_source(conn, source or dispatchers[0].source_name, plan, dispatchers)
            crawls = frontier.join_crawl(
                conn, stored_source, plan, dispatchers, new_only=options.new_only, restart=options.restart
            )
        layouts = inferred_layouts.load_layouts(conn, stored_source)
        for dispatcher in dispatchers:
            dispatcher.layouts = layouts
            dispatcher.language = stored_source.language
        try:
            return run_spider(database, conn, crawls, dispatchers, options)
        except psycopg.OperationalError as error:
            message = f"the connection to Postgres was lost ({error}). The same command resumes the crawl"
            raise CrawlerError(message) from error
