"""A crawl's report: its counts, its problems and its notes."""

from dataclasses import dataclass, field, replace
from typing import Any

from crawler.state import frontier
from crawler.state.frontier import ITEM_PREFIX_CONDITION, Crawl, State
from crawler.state.review_validation import FIELD_CHECKS
from db.connection import Connection
from derlem_core.counts import format_count

_SUMMED_FIELDS = ("pages", "pages_left", "rendered", "items", "reviews", "new", "edited", "gone")
_NOTE_BY_STATE = {
    State.MISSING: "not there",
    State.FORBIDDEN: "not fetched, being forbidden by robots.txt or off the site",
    State.TRAP: "not fetched, since similar pages had stopped leading to reviews",
    State.UNRENDERED: "not rendered, since the browser had added nothing to similar pages",
    State.API_REFUSED: "read without the API, which might have more reviews",
    State.NO_BROWSER: "not rendered, though scripts might show more",
    State.SUBREQUEST_FAILED: "rendered without a script or data that might show more",
}
_ALL_SIGHTINGS = """
SELECT review_id, item_id FROM sighting, LATERAL (SELECT item_id FROM review WHERE id = review_id OFFSET 0) r
WHERE crawl_id = %(crawl)s
"""
_HOST_SIGHTINGS = f"""
SELECT r.id AS review_id, i.id AS item_id FROM (
    SELECT id FROM item WHERE source_id = %(source)s AND {ITEM_PREFIX_CONDITION}
    UNION SELECT (SELECT id FROM item WHERE source_id = %(source)s AND key = page.item) FROM page
    WHERE crawl_id = %(crawl)s AND host_index = %(host)s AND item IS NOT NULL
) i, LATERAL (SELECT id FROM review WHERE item_id = i.id OFFSET 0) r
WHERE EXISTS (SELECT FROM sighting WHERE crawl_id = %(crawl)s AND review_id = r.id OFFSET 0)
"""


@dataclass
class Problem:
    url: str
    cause: str


@dataclass
class Report:
    source: str
    complete: bool = True  # false after --max-pages or a halt
    pages: int = 0
    pages_left: int = 0
    rendered: int = 0
    items: int = 0
    reviews: int = 0
    new: int = 0
    edited: int = 0
    gone: int = 0
    coverage: dict[str, float] = field(default_factory=dict)  # the fraction of reviews that have each field
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    links_past_last_page: bool = False  # the site links to pages that don't exist, which the next crawl then expects
    hosts: dict[str, Report] = field(default_factory=dict)  # each host's own report, if there are several

    @property
    def healthy(self) -> bool:
        return not self.problems

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Report:
        problems = [Problem(**problem) for problem in stored["problems"]]
        hosts = {host: cls.from_dict(report) for host, report in stored.get("hosts", {}).items()}
        return replace(cls(**stored), problems=problems, hosts=hosts)


def merge_reports(hosts: dict[str, Report]) -> Report:
    """Sums the hosts' reports."""
    reports = list(hosts.values())
    if len(reports) == 1:
        return reports[0]
    merged = Report(reports[0].source, complete=all(report.complete for report in reports), hosts=hosts)
    for name in _SUMMED_FIELDS:
        setattr(merged, name, sum(getattr(report, name) for report in reports))
    for name in FIELD_CHECKS if merged.reviews else ():
        review_count = sum(report.coverage.get(name, 0) * report.reviews for report in reports)
        merged.coverage[name] = round(review_count / merged.reviews, 4)
    merged.problems = [problem for report in reports for problem in report.problems]
    merged.notes = [note for report in reports for note in report.notes]
    return merged


def build_report(conn: Connection, crawl: Crawl, *, complete: bool) -> Report:
    """Reports the host's pages so far. `finalization` adds the problems that only a whole crawl can show."""
    tallies = frontier.sum_tallies(conn, crawl)
    report = Report(crawl.source.name, complete=complete)
    report.rendered = tallies.get("rendered", 0)
    report.coverage = compute_coverage(tallies)
    report.problems = _list_failed_pages(conn, crawl)
    if halt := _find_halt(conn, crawl):
        report.complete = False
        report.problems.insert(0, halt)
    _add_review_counts(conn, crawl, report)
    _add_page_counts(conn, crawl, report)
    if changed_count := tallies.get("layout_changed"):
        report.notes.append(
            f"{format_count(changed_count, 'page has', 'pages have')} a new layout, whose selectors were inferred again"
        )
    return report


def compute_coverage(tallies: dict[str, int]) -> dict[str, float]:
    if "reviews" not in tallies:
        return {}
    return {name: round(tallies.get(name, 0) / tallies["reviews"], 4) for name in FIELD_CHECKS}


def load_previous_report(conn: Connection, crawl: Crawl) -> Report | None:
    """Returns the host's report from the last comparable crawl in which it was healthy and complete."""
    row = conn.execute(
        """SELECT host_report FROM (
               SELECT id, CASE WHEN plan ? 'more_targets' AND report->'hosts' <> '{}' THEN report->'hosts'->%(name)s
                   ELSE report END AS host_report
               FROM crawl WHERE id = ANY (%(comparable)s::bigint[]) AND NOT new_only ORDER BY id DESC
           ) earlier WHERE (host_report->>'complete')::bool AND host_report->'problems' = '[]'
           ORDER BY id DESC LIMIT 1""",
        crawl.query_parameters | {"name": crawl.host},
    ).fetchone()
    return Report.from_dict(row[0]) if row else None


def _add_review_counts(conn: Connection, crawl: Crawl, report: Report) -> None:
    sightings = _ALL_SIGHTINGS if crawl.is_only_host else _HOST_SIGHTINGS
    [(report.reviews, report.items, report.new, report.edited)] = conn.execute(
        f"""SELECT count(*), count(DISTINCT item_id),
               count(*) FILTER (WHERE v.first > since), count(*) FILTER (WHERE v.first <= since AND v.last > since)
           FROM ({sightings}) seen,
               LATERAL (SELECT min(revision) AS first, max(revision) AS last FROM review_version
                        WHERE review_id = seen.review_id) v,
               (SELECT since_revision AS since FROM crawl WHERE id = %(crawl)s) crawl""",
        crawl.query_parameters,
    )


def _add_page_counts(conn: Connection, crawl: Crawl, report: Report) -> None:
    """A missing page isn't counted if its URL was only a guess or a probe."""
    rows = conn.execute(
        """SELECT state, count(*), (array_agg(url || ' (' || error || ')' ORDER BY id))[1]
           FROM page WHERE crawl_id = %(crawl)s AND host_index = %(host)s AND NOT (state = 'missing' AND (
               kind = 'sitemaps' OR context ?| '{number,otherwise,probe}'
               OR (context ? 'guessed' AND error NOT IN ('HTTP 401', 'HTTP 403'))))
           GROUP BY state ORDER BY state""",
        crawl.query_parameters,
    )
    for state, page_count, example in rows:
        if state in (State.PENDING, State.HALTED):
            report.pages_left += page_count
        elif state != State.TRAP:
            report.pages += page_count
        if state in _NOTE_BY_STATE:
            pages_were = format_count(page_count, "page was", "pages were")
            report.notes.append(f"{pages_were} {_NOTE_BY_STATE[state]}, such as {example}")


def _find_halt(conn: Connection, crawl: Crawl) -> Problem | None:
    row = conn.execute(
        """SELECT url, error FROM page WHERE crawl_id = %(crawl)s AND host_index = %(host)s AND state = 'halted'
           ORDER BY id LIMIT 1""",
        crawl.query_parameters,
    ).fetchone()
    return Problem(*row) if row else None


def _list_failed_pages(conn: Connection, crawl: Crawl) -> list[Problem]:
    rows = conn.execute(
        """SELECT url, CASE state WHEN 'failed' THEN error ELSE 'it needs a browser, but ' || error END FROM page
           WHERE crawl_id = %(crawl)s AND host_index = %(host)s AND state IN ('failed', 'needs browser') ORDER BY id""",
        crawl.query_parameters,
    )
    return [Problem(url, cause) for url, cause in rows]
