"""Runs a crawl: claims pages from the frontier, processes them, and commits the results."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from scrapy.crawler import Crawler

from crawler.browser.page_processor import LazyRenderer, PageProcessor
from crawler.downloader import Downloader
from crawler.engine import run_engine
from crawler.extraction.methods import MethodSample, find_method_samples
from crawler.hosts import HostDispatcher
from crawler.middlewares.errors import CrawlHaltedError
from crawler.middlewares.rate_limit import MAX_CONCURRENCY
from crawler.scrapy_settings import DEFAULT_DELAY_SECONDS
from crawler.state import finalization, frontier, result_writer
from crawler.state.frontier import Crawl, Page, State, Visit
from crawler.state.report import Problem, Report, build_report, merge_reports
from crawler.state.requeue import Requeuer
from db.connection import Connection, Database
from db.tombstones import Tombstones

_MAX_CONSECUTIVE_FAILURES = 30
_MAX_CLAIMED_PAGES = 512  # each holds an advisory lock, and Postgres has a few thousand by default
_MAX_CLAIMED_PAGES_PER_HOST = 192  # with no delay; a commit's cost is mostly fixed, so it should cover many pages
_MIN_CLAIMED_PAGES_PER_HOST = 2  # one to fetch while the other is committed
_MAX_BATCH_WAIT_SECONDS = 0.25
_IDLE_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Progress:
    pages: int
    waiting: int
    reviews: int  # found by this worker


@dataclass(frozen=True)
class Options:
    delay: float = DEFAULT_DELAY_SECONDS
    max_pages: int | None = None
    new_only: bool = False
    restart: bool = False
    accept_changes: bool = False
    browser: Path | None = None
    on_progress: Callable[[Progress], None] | None = None
    on_method: Callable[[MethodSample], None] | None = None  # called once for each host and extraction method


@dataclass
class _Host:
    """This worker's state for one host of the crawl."""

    crawl: Crawl
    dispatcher: HostDispatcher
    processor: PageProcessor
    semaphore: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_CONCURRENCY))
    claimed_count: int = 0
    consecutive_failure_count: int = 0
    halt_cause: str | None = None
    reported_methods: set[str] = field(default_factory=set)


class FrontierWorker:
    def __init__(self, conn: Connection, hosts: list[_Host], options: Options) -> None:
        self._conn = conn
        self._hosts = hosts
        self._crawl = hosts[0].crawl  # for the queries that cover all hosts
        self._options = options
        self._tasks: set[asyncio.Task[None]] = set()
        self._result_queue: asyncio.Queue[Visit | Exception] = asyncio.Queue()
        self._claimed_page_ids: set[int] = set()
        self._remaining_page_count = options.max_pages
        self._review_count = 0
        self._progress_reported_at = 0.0

    async def run_crawl(self) -> Report:
        try:
            results: list[Visit | Exception] = []
            while True:
                visits = [result for result in results if isinstance(result, Visit)]
                pages = await asyncio.to_thread(self._commit_and_claim, visits)
                self._check_failures(results)
                for page in pages:
                    self._tasks.add(asyncio.create_task(self._process_page(page)))
                if self._claimed_page_ids:
                    results = await self._collect_results()
                elif report := await asyncio.to_thread(self._handle_idle):
                    return report
                else:
                    results = []
        except CrawlHaltedError as error:
            report = build_report(self._conn, self._crawl, complete=False)
            cause = f"{error}. The same command resumes the crawl"
            report.problems.insert(0, Problem(self._hosts[0].dispatcher.base_url, cause))
            return report
        finally:
            tasks = list(self._tasks)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _process_page(self, page: Page) -> None:
        host = self._hosts[page.host_index]
        try:
            async with host.semaphore:
                self._result_queue.put_nowait(await self._visit_page(host, page))
        except Exception as error:
            self._result_queue.put_nowait(error)
        finally:
            self._tasks.discard(asyncio.current_task())

    async def _visit_page(self, host: _Host, page: Page) -> Visit:
        if not host.halt_cause:
            try:
                return await host.processor.process_page(page)
            except CrawlHaltedError as error:
                self._halt_host(host, error)
        return Visit(page, State.HALTED, note=host.halt_cause)

    def _halt_host(self, host: _Host, error: CrawlHaltedError) -> None:
        """A crawl of one host stays open, to be resumed. One of several must finish, or no host would be refreshed."""
        if len(self._hosts) == 1:
            raise error
        host.halt_cause = host.halt_cause or str(error)

    async def _collect_results(self) -> list[Visit | Exception]:
        """Returns a batch once just enough pages remain to keep the downloads going during a commit."""
        results = [await self._result_queue.get()]
        deadline = time.monotonic() + _MAX_BATCH_WAIT_SECONDS
        while len(self._tasks) > 3 * MAX_CONCURRENCY and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        return results + [self._result_queue.get_nowait() for _ in range(self._result_queue.qsize())]

    def _commit_and_claim(self, visits: list[Visit]) -> list[Page]:
        """Runs in a thread, while other pages download."""
        if visits:
            dispatchers = [host.dispatcher for host in self._hosts]
            result_writer.commit_visits(self._conn, self._crawl, visits, dispatchers)
        for visit in visits:
            host = self._hosts[visit.page.host_index]
            host.claimed_count -= 1
            self._claimed_page_ids.remove(visit.page.id)
            self._review_count += len(visit.extraction.reviews)
            self._report_methods(host, visit)
        pages = self._claim_pages()
        if self._options.on_progress and time.monotonic() - self._progress_reported_at > 1:
            self._progress_reported_at = time.monotonic()
            visited_count, pending_count = frontier.count_pages(self._conn, self._crawl)
            self._options.on_progress(Progress(visited_count, pending_count, self._review_count))
        return pages

    def _report_methods(self, host: _Host, visit: Visit) -> None:
        if not self._options.on_method:
            return
        for sample in find_method_samples(host.dispatcher.host, visit.extraction.reviews, host.reported_methods):
            if not Tombstones(self._conn, self._crawl.source.name).has_review_author(sample.review):
                host.reported_methods.add(sample.method)
                self._options.on_method(sample)

    def _claim_pages(self) -> list[Page]:
        capacity = MAX_CONCURRENCY if self._options.delay else _MAX_CLAIMED_PAGES_PER_HOST
        capacity = min(capacity, max(_MIN_CLAIMED_PAGES_PER_HOST, _MAX_CLAIMED_PAGES // len(self._hosts)))
        limits = {
            index: capacity - host.claimed_count
            for index, host in enumerate(self._hosts)
            if host.claimed_count < capacity and not host.halt_cause
        }
        total_limit = _MAX_CLAIMED_PAGES - len(self._claimed_page_ids)
        if self._remaining_page_count is not None:
            total_limit = min(total_limit, self._remaining_page_count)
        pages = frontier.claim_pages(self._conn, self._crawl, limits, total_limit, self._claimed_page_ids)
        for page in pages:
            self._claimed_page_ids.add(page.id)
            self._hosts[page.host_index].claimed_count += 1
        if self._remaining_page_count is not None:
            self._remaining_page_count -= len(pages)
        return pages

    def _check_failures(self, results: list[Visit | Exception]) -> None:
        """Raises a task's exception, or halts a host after too many consecutive failed pages."""
        for result in results:
            if isinstance(result, Exception):
                raise result
            host = self._hosts[result.page.host_index]
            if result.state == State.FAILED and result.page.attempt == 1:
                host.consecutive_failure_count += 1
            elif result.state != State.FAILED and result.document and result.page.link.kind != "list":
                host.consecutive_failure_count = 0
        for host in self._hosts:
            if host.consecutive_failure_count >= _MAX_CONSECUTIVE_FAILURES:
                self._halt_host(host, CrawlHaltedError(f"{host.consecutive_failure_count} pages in a row failed"))

    def _handle_idle(self) -> Report | None:
        """With no page claimed: finishes the crawl, requeues pages, or waits for the other workers."""
        with self._conn.transaction():
            if report := finalization.lock_crawl(self._conn, self._crawl):
                return report
            for host in self._hosts:
                if host.halt_cause:
                    frontier.halt_pages(self._conn, host.crawl, host.halt_cause)
            _, pending_count = frontier.count_pages(self._conn, self._crawl)
            if not pending_count:
                return None if self._requeue_pages() else self._finish_crawl(complete=True)
            if self._remaining_page_count == 0:
                if frontier.is_only_worker(self._conn, self._crawl.source):
                    return self._finish_crawl(complete=False)
                reports = {
                    host.dispatcher.host: build_report(self._conn, host.crawl, complete=False) for host in self._hosts
                }
                return merge_reports(reports)
        time.sleep(_IDLE_POLL_SECONDS)
        return None

    def _requeue_pages(self) -> int:
        halted_indexes = frontier.list_halted_hosts(self._conn, self._crawl)
        hosts = [host for host in self._hosts if not host.halt_cause and host.crawl.host_index not in halted_indexes]
        requeuers = [
            Requeuer(self._conn, host.crawl, host.dispatcher, accept_changes=self._options.accept_changes)
            for host in hosts
        ]
        page_count = 0
        for host, requeuer in zip(hosts, requeuers, strict=True):
            templates = sorted(host.processor.render_policy.productive_templates)
            page_count += requeuer.requeue_skipped(State.UNRENDERED, templates)
            page_count += requeuer.requeue_skipped(State.TRAP, host.processor.trap_detector.list_reopened_patterns())
        if page_count:
            return page_count
        result_writer.store_deferred_reviews(self._conn, self._crawl)
        return sum(requeuer.requeue_incomplete() for requeuer in requeuers)

    def _finish_crawl(self, *, complete: bool) -> Report:
        hosts = [(host.crawl, host.dispatcher) for host in self._hosts]
        return finalization.finish_crawl(
            self._conn, hosts, complete=complete, accept_changes=self._options.accept_changes
        )


def run_spider(
    database: Database, conn: Connection, crawls: list[Crawl], dispatchers: list[HostDispatcher], options: Options
) -> Report:
    """`conn` has joined the crawl, and holds its advisory locks. Both lists have an entry per host."""

    async def run_worker(crawler: Crawler) -> Report:
        renderer = LazyRenderer(options.browser)
        hosts = [
            _Host(crawl, dispatcher, PageProcessor(dispatcher, Downloader(crawler, dispatcher.base_url), renderer))
            for crawl, dispatcher in zip(crawls, dispatchers, strict=True)
        ]
        try:
            return await FrontierWorker(conn, hosts, options).run_crawl()
        finally:
            await renderer.close()

    settings = {
        "DERLEM_DATABASE": database,
        "DERLEM_BASE_URL": [url for dispatcher in dispatchers for url in dispatcher.named_urls],
        "DERLEM_PUBLIC_ONLY": dispatchers[0].plan.public_only,
        "DERLEM_DELAY": options.delay,
    }
    return run_engine(run_worker, settings)
