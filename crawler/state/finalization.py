"""Finishes a crawl: decides whether it is healthy, marks deleted reviews as gone, and stores the report."""

from collections.abc import Sequence
from dataclasses import asdict

from psycopg.types.json import Jsonb

from crawler.extraction.dispatcher import PageDispatcher
from crawler.state import archive, frontier, result_writer
from crawler.state.completeness import Findings, PageResult, check_completeness, load_pages
from crawler.state.frontier import Crawl
from crawler.state.item_results import ItemResult, load_item_results
from crawler.state.lost_fields import find_lost_fields
from crawler.state.report import Problem, Report, build_report, load_previous_report, merge_reports
from db import mass_loss, review_writer
from db.connection import Connection
from derlem_core.counts import format_count, select_form

_ACCEPT_HINT = "if the site really changed so, crawl once with --accept-changes"


def lock_crawl(conn: Connection, crawl: Crawl) -> Report | None:
    """Locks the crawl until the transaction ends. Returns its report if another worker has finished it."""
    conn.execute("SELECT FROM source WHERE id = %s FOR NO KEY UPDATE", [crawl.source.id])
    row = conn.execute("SELECT report FROM crawl WHERE id = %s", [crawl.id]).fetchone()
    return Report.from_dict(row[0]) if row and row[0] else None


def finish_crawl(
    conn: Connection, hosts: Sequence[tuple[Crawl, PageDispatcher]], *, complete: bool, accept_changes: bool
) -> Report:
    """Only a host whose crawl is complete and healthy has reviews marked as gone."""
    crawl = hosts[0][0]
    result_writer.store_deferred_reviews(conn, crawl)
    reports = {}
    for host_crawl, dispatcher in hosts:
        finalizer = _HostFinalizer(conn, host_crawl, dispatcher, accept_changes=accept_changes)
        reports[host_crawl.host] = finalizer.finish_host(complete=complete)
    report = merge_reports(reports)
    _close_crawl(conn, crawl, report, len(hosts))
    return report


def _close_crawl(conn: Connection, crawl: Crawl, report: Report, host_count: int) -> None:
    conn.execute(
        """UPDATE source SET editorial = true WHERE id = %(source)s AND editorial IS NULL AND %(hosts)s = (
               SELECT count(DISTINCT host_index) FROM page
               WHERE crawl_id = %(crawl)s AND kind IN ('wordpress', 'blogger', 'post'))""",
        crawl.query_parameters | {"hosts": host_count},
    )
    conn.execute("UPDATE crawl SET finished_at = now(), report = %s WHERE id = %s", [Jsonb(asdict(report)), crawl.id])
    for table in ("page", "sighting"):
        conn.execute(f"DELETE FROM {table} WHERE crawl_id = %s", [crawl.id])


class _HostFinalizer:
    def __init__(self, conn: Connection, crawl: Crawl, dispatcher: PageDispatcher, *, accept_changes: bool) -> None:
        self._conn = conn
        self._crawl = crawl
        self._dispatcher = dispatcher
        self._accept_changes = accept_changes

    def finish_host(self, *, complete: bool) -> Report:
        report = build_report(self._conn, self._crawl, complete=complete)
        if complete and not report.complete:  # the host was halted
            return report
        previous_report = None if self._accept_changes else load_previous_report(self._conn, self._crawl)
        pages = load_pages(self._conn, self._crawl)
        items = load_item_results(self._conn, self._crawl)
        findings = check_completeness(pages, items, previous_report, has_definition=self._dispatcher.has_definition)
        report.links_past_last_page = findings.links_past_last_page
        if not self._accept_changes:
            report.problems += [Problem(url, f"{cause}; {_ACCEPT_HINT}") for url, cause in findings.problems.items()]
        if complete:
            deleted_ids = self._check_items(report, items, findings)
            self._check_totals(report, previous_report, len(findings.removed_items))
            if report.healthy:
                if deleted_ids:
                    report.gone = review_writer.mark_gone(self._conn, self._crawl.source, deleted_ids)
                self._accept_regressions(pages, findings)
        elif not self._has_pending_links():
            self._require_reviews(report)
        return report

    def _check_items(self, report: Report, items: list[ItemResult], findings: Findings) -> list[int]:
        """Adds the items' problems and notes to `report`, and returns the ids of the deleted reviews."""
        deleted_ids = []
        partial_items = []
        preview_items = []
        unverified_items = []
        for item in items:
            if item.has_failed_page:
                continue
            needs_evidence = not (item.has_exact_total or self._accept_changes)
            if item.key in findings.removed_items:
                deleted_ids += item.unseen_ids
            elif item.shortfall and self._dispatcher.has_definition:
                found_count = item.seen_count + item.skipped_count
                cause = (
                    f"the site declares {format_count(item.declared_count or 0, 'review')}, "
                    f"but only {format_count(found_count, 'was', 'were')} found"
                )
                report.problems.append(Problem(item.url, cause))
            elif item.shortfall:  # schema.org markup often holds only an item's latest reviews
                partial_items.append(item)
            elif item.preview_count:  # any stored review may be among the previews
                preview_items.append(item)
            elif self._crawl.new_only or not item.unseen_ids:
                continue
            elif needs_evidence and item.key in findings.unverified_items:
                unverified_items.append(item)
            elif needs_evidence and _has_suspicious_loss(item):
                cause = (
                    f"{len(item.unseen_ids):,} of its {format_count(item.stored_count, 'stored review')} "
                    f"{select_form(len(item.unseen_ids), 'was', 'were')} not found"
                )
                report.problems.append(Problem(item.url, f"{cause}; {_ACCEPT_HINT}"))
            elif not (needs_evidence and item.has_failed_subrequest):
                deleted_ids += item.unseen_ids
        report.notes += _build_item_notes(partial_items, unverified_items, preview_items)
        return deleted_ids

    def _check_totals(self, report: Report, previous_report: Report | None, removed_item_count: int) -> None:
        """Adds a problem if the crawl as a whole has lost a field or too many items, or found no review."""
        new_only = self._crawl.new_only
        causes: list[str] = []
        if not self._accept_changes:
            lost_fields = find_lost_fields(report.coverage, previous_report, self._dispatcher.site, new_only=new_only)
            causes += lost_fields.values()
        if previous_report and report.healthy and not new_only:
            previous_count = previous_report.items
            lost_count = previous_count - report.items
            if mass_loss.is_item_loss_suspicious(lost_count, previous_count, removed_item_count):
                causes.append(
                    f"{format_count(report.items, 'item has', 'items have')} reviews, "
                    f"against {previous_count:,} in the last crawl"
                )
        if self._require_reviews(report):
            report.problems += [
                Problem(self._dispatcher.start_links[0].url, f"{cause}; {_ACCEPT_HINT}") for cause in causes
            ]

    def _require_reviews(self, report: Report) -> bool:
        """Adds a problem and returns False if an otherwise healthy crawl found no review."""
        if report.reviews or not report.healthy or frontier.sum_tallies(self._conn, self._crawl).get("left_out"):
            return True
        report.problems.append(Problem(self._dispatcher.start_links[0].url, "no review was found on any page"))
        return False

    def _accept_regressions(self, pages: list[PageResult], findings: Findings) -> None:
        """Stops the next crawl from comparing the regressed pages with their archived summaries."""
        if self._crawl.new_only:
            return
        unverified_items = set() if self._accept_changes else findings.unverified_items
        urls = [page.link.url for page in pages if page.is_regressed and page.link.item not in unverified_items]
        archive.clear_summaries(self._conn, self._crawl.source, urls)

    def _has_pending_links(self) -> bool:
        """Whether a page that the site linked to is pending. A guessed sitemap URL doesn't count."""
        query = """SELECT FROM page WHERE crawl_id = %(crawl)s AND host_index = %(host)s AND state = 'pending'
                   AND NOT context ? 'guessed' LIMIT 1"""
        return self._conn.execute(query, self._crawl.query_parameters).rowcount > 0


def _has_suspicious_loss(item: ItemResult) -> bool:
    return not item.has_read_page or mass_loss.is_review_loss_suspicious(len(item.unseen_ids), item.seen_count)


def _build_item_notes(
    partial_items: list[ItemResult], unverified_items: list[ItemResult], preview_items: list[ItemResult]
) -> list[str]:
    notes = []
    if partial_items:
        shortfall = sum(item.shortfall for item in partial_items)
        notes.append(
            f"{format_count(len(partial_items), 'item declares', 'items declare')} "
            f"{format_count(shortfall, 'more review')} than the pages' markup holds, such as {partial_items[0].url}"
        )
    if unverified_items:
        unseen_count = sum(len(item.unseen_ids) for item in unverified_items)
        notes.append(
            f"{format_count(unseen_count, 'review was', 'reviews were')} not found, but "
            f"{select_form(unseen_count, 'stays', 'stay')} current since nothing shows a deletion, "
            f"such as on {unverified_items[0].url}; {_ACCEPT_HINT}"
        )
    if preview_items:
        preview_count = sum(item.preview_count for item in preview_items)
        previews_were = format_count(preview_count, "cut-off preview was", "cut-off previews were")
        notes.append(f"{previews_were} left out, such as on {preview_items[0].url}")
    return notes
