"""Parses a source's archived pages again, with the current extractors and definitions, and no network."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from crawler import hosts, urls
from crawler.errors import CrawlerError
from crawler.plan import Plan
from crawler.state import archive, inferred_layouts
from crawler.state.report import Problem
from crawler.state.review_validation import ends_with_ellipsis, fill_missing_fields, filter_previews
from db import review_writer, sources
from db.connection import Connection, Database
from db.records import Item, Review
from db.sources import Source


@dataclass
class ReparseResult:
    pages: int = 0
    outcome: review_writer.StoreResult = field(default_factory=review_writer.StoreResult)
    problems: list[Problem] = field(default_factory=list)


def reparse_source(
    database: Database, name: str, *, site: str | None = None, sites: Path | None = None
) -> ReparseResult:
    """Stores each difference as a version that is marked as a repair. `site` overrides the source's definition."""
    result = ReparseResult()
    with database.connect() as conn, database.connect() as archive_conn:
        source = sources.get_source(conn, name)
        if not source.plan:
            raise CrawlerError(f"{name} was imported, not crawled, so it has no archived pages")
        plan = Plan(**source.plan)
        dispatchers = hosts.split_plan(plan, sites, source.language)
        if site and len(dispatchers) > 1:
            raise CrawlerError(f"--site replaces one host's definition, but {name} has {len(dispatchers)} hosts")
        if site:
            dispatchers = hosts.split_plan(replace(plan, target=site, more_targets=[]), sites, source.language)
        layouts = inferred_layouts.load_layouts(conn, source)
        for dispatcher in dispatchers:
            dispatcher.layouts = layouts
        possible_previews: list[Review] = []
        with conn.transaction():
            records = _iter_records(archive_conn, source, dispatchers, result, possible_previews)
            result.outcome = review_writer.store_records(conn, source, records, cause="reparse")
            complete_reviews, _ = filter_previews(conn, source, possible_previews)
            result.outcome += review_writer.store_records(conn, source, complete_reviews, cause="reparse")
    return result


def _iter_records(
    conn: Connection,
    source: Source,
    dispatchers: list[hosts.HostDispatcher],
    result: ReparseResult,
    possible_previews: list[Review],
) -> Iterator[Review | Item]:
    """Also updates `result` and appends to `possible_previews`."""
    # A page that the site has since removed may hold an older text, so only a review's newest page is used.
    seen_hashes: set[int] = set()
    dispatcher_by_host = {dispatcher.host: dispatcher for dispatcher in dispatchers}
    for dispatcher in dispatchers:  # a definition's API may be on another host
        dispatcher_by_host = (
            dict.fromkeys(map(urls.get_host_key, dispatcher.named_urls), dispatcher) | dispatcher_by_host
        )
    for entry in archive.iter_archived_pages(conn, source):
        host = urls.get_host_key(entry.link.context.get("page_url", entry.link.url))
        if len(dispatchers) > 1 and host not in dispatcher_by_host:  # an offsite sitemap, or a host of an earlier plan
            continue
        dispatcher = dispatcher_by_host.get(host, dispatchers[0])
        result.pages += 1
        try:
            extraction = dispatcher.extract_page(entry.link, entry.build_document())
        except (CrawlerError, OSError) as error:
            result.problems.append(Problem(entry.link.url, str(error)))
            continue
        if extraction.layout_error:
            result.problems.append(Problem(entry.link.url, extraction.layout_error))
        if not extraction.items_are_hints:
            yield from (item for item in extraction.items if hash(item.id) not in seen_hashes)
            seen_hashes.update(hash(item.id) for item in extraction.items)
        if extraction.has_unstable_ids:
            inferred_layouts.adopt_stored_keys(conn, source, extraction.reviews, crawl_id=None)
        fill_missing_fields(conn, source, extraction.reviews)
        for review in extraction.reviews:
            review_hash = hash((review.item, review.id))
            if problem := review.get_validation_error():
                result.problems.append(Problem(entry.link.url, f"a review can't be stored: {problem}"))
            elif not dispatcher.has_definition and ends_with_ellipsis(review.text):
                possible_previews.append(review)
            elif not review.id or review_hash not in seen_hashes:
                seen_hashes.add(review_hash)
                yield review
