"""The frontier: a crawl's pages, in Postgres.

A worker claims a page with an advisory lock, which is released when its connection closes. A page is marked done in
the transaction that stores its reviews and links. So `kill -9` loses nothing, and workers can share a crawl.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from psycopg.types.json import Jsonb

from crawler import urls
from crawler.errors import CrawlerError
from crawler.extraction.page import Document, Extraction, Link
from crawler.hosts import HostDispatcher
from crawler.plan import Plan
from crawler.state import archive
from db.connection import Connection
from db.sanitization import serialize_json
from db.sources import Source

_WORKER_LOCK_KEY = "hashtext('derlem crawl'), %s::int"
# Selects the items of `Crawl.item_prefix`. The first two comparisons are a range of the index.
ITEM_PREFIX_CONDITION = """key >= %(prefix)s AND key < %(prefix)s || '@'
    AND substr(key, length(%(prefix)s) + 1, 1) IN ('', '/', '?', '#')"""


class State(StrEnum):
    """The values are stored in `page.state`."""

    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"
    MISSING = "missing"  # HTTP 404 or similar
    FORBIDDEN = "forbidden"  # by robots.txt, or by the crawl's scope
    TRAP = "endless"  # not fetched: its URL pattern had stopped leading to reviews
    UNRENDERED = "unrendered"  # not rendered: rendering had added nothing to pages of its template
    NO_BROWSER = "no browser"  # a browser might have shown more
    SUBREQUEST_FAILED = "withheld"  # rendered without a script or data that it requested
    NEEDS_BROWSER = "needs browser"
    API_REFUSED = "no api"  # read from its HTML, since its widget's API is forbidden or disabled
    HALTED = "halted"  # not fetched: its host was halted, and the crawl's other hosts went on


@dataclass
class Page:
    id: int
    link: Link
    attempt: int
    host_index: int = 0
    archived: archive.Entry | None = None


@dataclass
class Visit:
    """The result of processing a page."""

    page: Page
    state: State
    extraction: Extraction = field(default_factory=Extraction)
    note: str | None = None  # the reason for a state other than DONE; stored in `page.error`
    document: Document | None = None
    gzip_body: bytes | None = None  # to archive
    is_unchanged: bool = False  # the site answered 304
    is_rendered: bool = False
    summary: dict[str, Any] = field(default_factory=dict)  # archived with the body; see `page_validation`
    signals: dict[str, int] = field(default_factory=dict)  # stored in `page.tally`

    def set_state(self, state: State, note: str) -> None:
        self.state = state
        self.note = note


@dataclass(frozen=True)
class Crawl:
    """One host's part of a crawl. All parts have the same `id`."""

    id: int
    source: Source
    new_only: bool
    host_index: int
    host: str
    is_only_host: bool
    item_prefix: str | None
    comparable_ids: list[int]  # the source's crawls, this one included, of the same filters and targets on this host

    @property
    def query_parameters(self) -> dict[str, Any]:
        return {
            "crawl": self.id,
            "source": self.source.id,
            "host": self.host_index,
            "prefix": self.item_prefix,
            "comparable": self.comparable_ids,
        }


def join_crawl(
    conn: Connection, source: Source, plan: Plan, dispatchers: list[HostDispatcher], *, new_only: bool, restart: bool
) -> list[Crawl]:
    """Joins the source's unfinished crawl if it has the same `plan` and `new_only`. Otherwise starts a new one."""
    with conn.transaction():
        conn.execute("SELECT FROM source WHERE id = %s FOR NO KEY UPDATE", [source.id])
        row = conn.execute(
            "SELECT id, plan, new_only FROM crawl WHERE source_id = %s AND finished_at IS NULL FOR UPDATE", [source.id]
        ).fetchone()
        if row and (restart or (Plan(**row[1]), row[2]) != (plan, new_only)):
            if not is_only_worker(conn, source):
                raise CrawlerError(f"{source.name} is being crawled with other options: wait, or give the same ones")
            _discard_crawl(conn, row[0])
            row = None
        conn.execute(f"SELECT pg_advisory_lock_shared({_WORKER_LOCK_KEY})", [source.id])
        if row:
            crawl_id = row[0]
        else:
            [(crawl_id,)] = conn.execute(
                "INSERT INTO crawl (source_id, plan, new_only, since_revision) VALUES (%s, %s, %s, %s) RETURNING id",
                [source.id, Jsonb(plan.as_dict()), new_only, source.revision],
            )
            start_pages = [
                Page(0, link, 1, index)
                for index, dispatcher in enumerate(dispatchers)
                for link in dispatcher.start_links
            ]
            add_pages(conn, crawl_id, start_pages)
        comparable_ids = _find_comparable_crawls(conn, source, plan, dispatchers)
        is_only_host = len(dispatchers) == 1
        return [
            Crawl(
                crawl_id,
                source,
                new_only,
                index,
                dispatcher.host,
                is_only_host,
                dispatcher.item_prefix,
                comparable_ids[index],
            )
            for index, dispatcher in enumerate(dispatchers)
        ]


def _find_comparable_crawls(
    conn: Connection, source: Source, plan: Plan, dispatchers: list[HostDispatcher]
) -> dict[int, list[int]]:
    """Returns, by host index, the crawls with the same filters whose targets on that host are all among its own."""
    host_indexes = {target: index for index, dispatcher in enumerate(dispatchers) for target in dispatcher.plan.targets}
    crawl_ids: dict[int, list[int]] = defaultdict(list)
    query = "SELECT plan, array_agg(id) FROM crawl WHERE source_id = %s GROUP BY plan"
    for stored_plan, ids in conn.execute(query, [source.id]).fetchall():
        other = Plan(**stored_plan)
        if replace(other, target=plan.target, more_targets=plan.more_targets, base_url=plan.base_url) != plan:
            continue
        dropped_hosts = {urls.get_host_key(target) for target in other.targets if target not in host_indexes}
        for index in {host_indexes[target] for target in other.targets if target in host_indexes}:
            if dispatchers[index].host not in dropped_hosts:
                crawl_ids[index] += ids
    return crawl_ids


def is_only_worker(conn: Connection, source: Source) -> bool:
    """If this returns True, no other worker can join before the transaction ends."""
    [(is_locked,)] = conn.execute(f"SELECT pg_try_advisory_xact_lock({_WORKER_LOCK_KEY})", [source.id])
    return bool(is_locked)


def _discard_crawl(conn: Connection, crawl_id: int) -> None:
    """Deletes an unfinished crawl, and keeps the reviews that it stored."""
    conn.execute("DELETE FROM sighting WHERE crawl_id = %s", [crawl_id])
    conn.execute("DELETE FROM crawl WHERE id = %s", [crawl_id])


def add_pages(conn: Connection, crawl_id: int, pages: list[Page]) -> int:
    """Inserts the pages whose URLs are new to their host's part of the crawl, and returns their count."""
    rows: dict[tuple[int, str], dict[str, Any]] = {}
    for page in pages:
        if (key := (page.host_index, page.link.url)) not in rows:
            rows[key] = vars(page.link) | {"attempt": page.attempt, "host_index": page.host_index}
    return conn.execute(
        """INSERT INTO page (crawl_id, host_index, url, kind, item, context, priority, attempt)
           SELECT %s, host_index, url, kind, item, context, priority, attempt
           FROM jsonb_populate_recordset(NULL::page, %s::jsonb) ON CONFLICT DO NOTHING""",
        [crawl_id, serialize_json(list(rows.values())).decode()],
    ).rowcount


def claim_pages(
    conn: Connection, crawl: Crawl, limits: Mapping[int, int], total_limit: int, claimed_page_ids: set[int]
) -> list[Page]:
    """Locks pending pages, other than the `claimed_page_ids` that this worker holds. `limits` is by host index."""
    locked_rows = conn.execute(
        """SELECT locked.id FROM unnest(%s::int[], %s::int[]) host (index, page_limit), LATERAL (
               SELECT id FROM (
                   SELECT id FROM page WHERE crawl_id = %s AND host_index = host.index AND state = 'pending'
                       AND id <> ALL (%s::bigint[]) ORDER BY priority, id OFFSET 0
               ) next WHERE pg_try_advisory_lock(id) LIMIT host.page_limit
           ) locked LIMIT %s""",
        [list(limits), list(limits.values()), crawl.id, list(claimed_page_ids), total_limit],
    )
    locked_ids = [page_id for (page_id,) in locked_rows]
    if not locked_ids:
        return []
    # Another worker may have finished a page between the snapshot and the lock, so the pages are read again.
    rows = conn.execute(
        """SELECT id, attempt, host_index, url, kind, item, context, priority FROM page
           WHERE id = ANY (%s) AND state || '' = 'pending' ORDER BY priority, id""",
        [locked_ids],
    )
    pages = [
        Page(page_id, Link(*link_fields), attempt, host_index) for page_id, attempt, host_index, *link_fields in rows
    ]
    release_pages(conn, list(set(locked_ids) - {page.id for page in pages}))
    entries = archive.load_entries(conn, crawl.source, [page.link.url for page in pages])
    for page in pages:
        page.archived = entries.get(page.link.url)
    return pages


def release_pages(conn: Connection, page_ids: list[int]) -> None:
    if page_ids:
        conn.execute("SELECT pg_advisory_unlock(id) FROM unnest(%s::bigint[]) id", [page_ids])


def halt_pages(conn: Connection, crawl: Crawl, cause: str) -> None:
    """Gives up the host's pending pages."""
    conn.execute(
        """UPDATE page SET state = 'halted', error = %(cause)s
           WHERE crawl_id = %(crawl)s AND host_index = %(host)s AND state = 'pending'""",
        crawl.query_parameters | {"cause": cause},
    )


def list_halted_hosts(conn: Connection, crawl: Crawl) -> set[int]:
    rows = conn.execute("SELECT DISTINCT host_index FROM page WHERE crawl_id = %s AND state = 'halted'", [crawl.id])
    return {host_index for (host_index,) in rows}


def count_pages(conn: Connection, crawl: Crawl) -> tuple[int, int]:
    """Returns the counts of visited and of pending pages, on all hosts."""
    [(visited_count, pending_count)] = conn.execute(
        """SELECT count(*) FILTER (WHERE state <> 'pending'), count(*) FILTER (WHERE state = 'pending')
           FROM page WHERE crawl_id = %s""",
        [crawl.id],
    )
    return visited_count, pending_count


def sum_tallies(conn: Connection, crawl: Crawl) -> dict[str, int]:
    """Sums each counter of `page.tally` over the host's pages."""
    rows = conn.execute(
        """SELECT key, sum(value::int) FROM page, jsonb_each_text(tally)
           WHERE crawl_id = %(crawl)s AND host_index = %(host)s GROUP BY key""",
        crawl.query_parameters,
    )
    return dict(rows.fetchall())
