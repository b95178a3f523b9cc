"""Decides which pages to fetch again once the frontier is empty."""

from typing import Any

from crawler.extraction.dispatcher import PageDispatcher
from crawler.state import frontier, probes
from crawler.state.completeness import check_completeness, load_pages
from crawler.state.frontier import Crawl, Page, State
from crawler.state.item_results import ItemResult, load_item_results
from crawler.state.lost_fields import find_lost_fields
from crawler.state.report import Report, compute_coverage, load_previous_report
from db.connection import Connection

_MAX_PASSES = 3


class Requeuer:
    """Each public method returns the count of pages that it made pending."""

    def __init__(self, conn: Connection, crawl: Crawl, dispatcher: PageDispatcher, *, accept_changes: bool) -> None:
        self._conn = conn
        self._crawl = crawl
        self._dispatcher = dispatcher
        self._accept_changes = accept_changes

    def requeue_skipped(self, state: State, notes: list[str]) -> int:
        """Requeues the pages that were skipped with `state` and one of `notes`."""
        if not notes:
            return 0
        return self._requeue_where("state = %(state)s AND error = ANY (%(notes)s)", state=state, notes=notes)

    def requeue_incomplete(self) -> int:
        """Stops at the first check that finds pages, since the later checks depend on the results of those."""
        previous_report = None if self._accept_changes else load_previous_report(self._conn, self._crawl)
        page_count = self._requeue_where("state = 'failed' AND attempt = 1")
        page_count += self._requeue_pages_with_lost_fields(previous_report)
        page_count += self._requeue_pages_awaiting_layout()
        if page_count:
            return page_count
        items = load_item_results(self._conn, self._crawl)
        pages = load_pages(self._conn, self._crawl)
        findings = check_completeness(pages, items, previous_report, has_definition=self._dispatcher.has_definition)
        if findings.recheck_page_ids:
            return self._recheck_pages(findings.recheck_page_ids)
        page_count = self._requeue_items(items)
        if page_count or self._crawl.new_only:
            return page_count
        item_keys = [item.key for item in items if self._may_have_deletions(item)]
        links = probes.select_probes(self._conn, self._crawl, self._dispatcher, item_keys, pages)
        return frontier.add_pages(
            self._conn, self._crawl.id, [Page(0, link, 1, self._crawl.host_index) for link in links]
        )

    def _requeue_pages_with_lost_fields(self, previous_report: Report | None) -> int:
        if self._accept_changes:
            return 0
        coverage = compute_coverage(frontier.sum_tallies(self._conn, self._crawl))
        names = find_lost_fields(coverage, previous_report, self._dispatcher.site, new_only=self._crawl.new_only)
        condition = "attempt = 1 AND tally ? 'reviews' AND NOT tally ? %(name)s"
        return sum(self._requeue_where(condition, name=name) for name in names)

    def _requeue_pages_awaiting_layout(self) -> int:
        """A page with one review may need the layout that was later inferred on a page like it."""
        query = "SELECT id, url FROM page WHERE crawl_id = %s AND tally ? 'awaits_layout' AND attempt = 1"
        rows = self._conn.execute(query, [self._crawl.id])
        page_ids = [page_id for page_id, url in rows if self._dispatcher.layouts.resembles_review_page(url)]
        return self._requeue_where("id = ANY (%(ids)s)", ids=page_ids) if page_ids else 0

    def _recheck_pages(self, page_ids: list[int]) -> int:
        return self._conn.execute(
            """UPDATE page SET state = 'pending',
                   context = context || jsonb_build_object('rechecks', coalesce((context->>'rechecks')::int, 0) + 1)
               WHERE id = ANY (%s)""",
            [page_ids],
        ).rowcount

    def _requeue_items(self, items: list[ItemResult]) -> int:
        item_keys = [item.key for item in items if self._needs_another_pass(item)]
        if not item_keys:
            return 0
        self._conn.execute(
            """DELETE FROM page WHERE crawl_id = %(crawl)s AND host_index = %(host)s
               AND item = ANY (%(items)s) AND context ? 'number' AND kind IN ('reviews', 'json')""",
            self._crawl.query_parameters | {"items": item_keys},
        )
        return self._requeue_where("item = ANY (%(items)s)", items=item_keys)

    def _needs_another_pass(self, item: ItemResult) -> bool:
        """A review that moves between pages during the crawl can be missed, so an absence is confirmed first."""
        if item.has_failed_page or item.attempt >= _MAX_PASSES:
            return False
        if self._dispatcher.has_definition and item.shortfall and item.page_count > 1:
            return True
        if item.attempt > 1:
            return False
        if item.shortfall:
            return self._dispatcher.has_definition or item.stopped_paging or item.has_changing_total
        return item.has_changing_total or (bool(item.unseen_ids) and not self._crawl.new_only)

    def _may_have_deletions(self, item: ItemResult) -> bool:
        """Whether the item has unseen reviews that no declared total accounts for."""
        is_decided_by_total = item.shortfall or (self._dispatcher.has_definition and item.has_exact_total)
        return bool(item.unseen_ids) and not (item.has_failed_page or is_decided_by_total)

    def _requeue_where(self, condition: str, **parameters: Any) -> int:
        return self._conn.execute(
            f"""UPDATE page SET state = 'pending', attempt = attempt + 1
                WHERE crawl_id = %(crawl)s AND host_index = %(host)s AND attempt < {_MAX_PASSES} AND {condition}""",
            self._crawl.query_parameters | parameters,
        ).rowcount
