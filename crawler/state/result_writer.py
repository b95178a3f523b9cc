"""Commits visits: their reviews, links, bodies and page states, in one transaction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import orjson

from crawler.extraction.dispatcher import PageDispatcher
from crawler.state import archive, frontier
from crawler.state.frontier import Crawl, Page, State, Visit
from crawler.state.inferred_layouts import adopt_stored_keys, save_layouts
from crawler.state.review_order import can_stop_paging
from crawler.state.review_validation import (
    FIELD_CHECKS,
    deduplicate_by_id,
    ends_with_ellipsis,
    fill_missing_fields,
    filter_previews,
)
from db import review_writer, sources
from db.connection import Connection
from db.records import Item, Review
from db.sanitization import serialize_json
from db.tombstones import Tombstones

SYNTHETIC_HEADER = "x-derlem-synthetic"  # the practice site sends it with generated reviews


def commit_visits(conn: Connection, crawl: Crawl, visits: list[Visit], dispatchers: Sequence[PageDispatcher]) -> None:
    """`dispatchers` is by host index.

    Without a definition, a review that ends in an ellipsis waits in `page.held` for `store_deferred_reviews`.
    """
    source = crawl.source
    with sources.open_revision(conn, source, "crawl"):
        tombstones = Tombstones(conn, source.name)
        reviews = []
        page_rows = []
        for visit in visits:
            dispatcher = dispatchers[visit.page.host_index]
            defer_previews = not dispatcher.has_definition
            may_stop = crawl.new_only and visit.extraction.reviews and visit.page.attempt == 1
            if may_stop and can_stop_paging(conn, crawl, visit, is_newest_first=dispatcher.is_newest_first):
                _stop_paging(visit)
            storable = _select_storable_reviews(visit, tombstones)
            deferred = []
            for review in storable:
                if defer_previews and ends_with_ellipsis(review.text):
                    deferred.append(review)
                else:
                    reviews.append(review)
            page_rows.append(_build_page_row(visit, len(storable), deferred))
        for dispatcher in dispatchers:
            save_layouts(conn, source, dispatcher.layouts)
        inferred = [visit.extraction for visit in visits if visit.extraction.has_unstable_ids]
        adopt_stored_keys(conn, source, [review for entry in inferred for review in entry.reviews], crawl.id)
        reviews = deduplicate_by_id(reviews)
        fill_missing_fields(conn, source, reviews)
        records: list[Item | Review] = [*_select_items(conn, crawl, visits), *reviews]
        review_writer.store_records(conn, source, records, cause="crawl", crawl_id=crawl.id)
        _archive_pages(conn, source, visits, tombstones)
        _add_links(conn, crawl, visits)
        conn.execute(
            """UPDATE page SET state = new.state, error = new.error, item = new.item, declared = new.declared,
                   tally = new.tally, held = new.held
               FROM jsonb_populate_recordset(NULL::page, %s::jsonb) new
               WHERE page.id = new.id AND page.id = ANY (%s)""",
            [serialize_json(page_rows).decode(), [visit.page.id for visit in visits]],
        )
        is_synthetic = any(visit.document and SYNTHETIC_HEADER in visit.document.headers for visit in visits)
        if is_synthetic and not source.synthetic:
            conn.execute("UPDATE source SET synthetic = true WHERE id = %s AND NOT synthetic", [source.id])
    frontier.release_pages(conn, [visit.page.id for visit in visits])


def store_deferred_reviews(conn: Connection, crawl: Crawl) -> None:
    """Stores the reviews that end in an ellipsis, except those that are previews of a longer review."""
    rows = conn.execute("SELECT held FROM page WHERE crawl_id = %s AND held IS NOT NULL ORDER BY id", [crawl.id])
    deferred = [review for (serialized,) in rows for review in _deserialize_reviews(serialized)]
    conn.execute("UPDATE page SET held = NULL WHERE crawl_id = %s AND held IS NOT NULL", [crawl.id])
    complete_reviews, previewed_ids = filter_previews(conn, crawl.source, deferred)
    conn.execute(
        "INSERT INTO sighting SELECT %s, unnest(%s::bigint[]) ON CONFLICT DO NOTHING", [crawl.id, previewed_ids]
    )
    review_writer.store_records(conn, crawl.source, complete_reviews, cause="crawl", crawl_id=crawl.id)


def erase_pending_reviews(conn: Connection, source: sources.Source, author: str) -> None:
    """Removes the reviews of `author` from those that an unfinished crawl has deferred."""
    rows = conn.execute(
        "SELECT page.id, held FROM page JOIN crawl ON crawl.id = crawl_id WHERE source_id = %s AND held IS NOT NULL",
        [source.id],
    )
    for page_id, serialized in rows.fetchall():
        remaining = [review for review in _deserialize_reviews(serialized) if review.author_key != author]
        conn.execute("UPDATE page SET held = %s WHERE id = %s", [orjson.dumps(remaining), page_id])


def _deserialize_reviews(serialized: bytes) -> list[Review]:
    return [Review.from_json(row) for row in orjson.loads(serialized)]


def _stop_paging(visit: Visit) -> None:
    extraction = visit.extraction
    link_count = len(extraction.all_links)
    extraction.next = None
    extraction.links = [
        link for link in extraction.links if {"item", "position", "optional"}.isdisjoint((link.kind, *link.context))
    ]
    visit.signals["stopped"] = int(len(extraction.all_links) < link_count)


def _select_storable_reviews(visit: Visit, tombstones: Tombstones) -> list[Review]:
    """Skips erased authors' reviews. An invalid review also fails the visit."""
    reviews = []
    for review in visit.extraction.reviews:
        if problem := review.get_validation_error():
            visit.set_state(State.FAILED, f"a review can't be stored: {problem}")
        elif not tombstones.has_review_author(review):
            reviews.append(review)
    return reviews


def _build_page_row(visit: Visit, storable_count: int, deferred: list[Review]) -> dict[str, Any]:
    extraction = visit.extraction
    tally = Counter(
        name for review in extraction.reviews for name, has_field in FIELD_CHECKS.items() if has_field(review)
    )
    tally.update(
        visit.signals,
        reviews=len(extraction.reviews),
        previews=extraction.preview_count,
        rendered=int(visit.is_rendered),
        sub_items=int(extraction.has_sub_items),
        declared_margin=extraction.declared_margin,
        left_out=extraction.card_count - storable_count,
    )
    return {
        "id": visit.page.id,
        "state": visit.state,
        "error": visit.note and visit.note[:500],
        "item": extraction.item or visit.page.link.item,
        "declared": extraction.declared_count,
        "tally": +tally,  # without the zero counts
        "held": "\\x" + orjson.dumps(deferred).hex() if deferred else None,
    }


def _select_items(conn: Connection, crawl: Crawl, visits: list[Visit]) -> list[Item]:
    """An item that is only a hint, such as a title on a list page, is stored only if its key is new."""
    hints = [item for visit in visits if visit.extraction.items_are_hints for item in visit.extraction.items]
    rows = conn.execute(
        """SELECT hint_key FROM unnest(%s::text[]) hint_key
           WHERE EXISTS (SELECT FROM item WHERE source_id = %s AND key = hint_key OFFSET 0)""",
        [[item.id for item in hints], crawl.source.id],
    )
    stored_keys = {key for (key,) in rows}
    items = [item for visit in visits if not visit.extraction.items_are_hints for item in visit.extraction.items]
    return [item for item in hints if item.id not in stored_keys] + items


def _add_links(conn: Connection, crawl: Crawl, visits: list[Visit]) -> None:
    pages = []
    for visit in visits:
        for link in visit.extraction.all_links:
            # An item's further pages belong to the same pass as its first page.
            attempt = visit.page.attempt if link.item and visit.page.link.item else 1
            pages.append(Page(0, link, attempt, visit.page.host_index))
    frontier.add_pages(conn, crawl.id, pages)


def _archive_pages(conn: Connection, source: sources.Source, visits: list[Visit], tombstones: Tombstones) -> None:
    entries = []
    erased_urls = []
    for visit in visits:
        extraction = visit.extraction
        authors = extraction.authors | {review.author_key for review in extraction.reviews if review.author_key}
        # The authors of a failed page are unknown, so it may show an erased one.
        if any(map(tombstones.has_author, authors)) or (tombstones and visit.state == State.FAILED):
            erased_urls.append(visit.page.link.url)
        elif entry := _build_archive_entry(visit, authors):
            entries.append(entry)
    archive.delete_entries(conn, source, erased_urls)
    archive.save_entries(conn, source, entries)


def _build_archive_entry(visit: Visit, authors: set[str]) -> archive.Entry | None:
    """Returns None to keep the archived entry: it is up to date, or the page has regressed."""
    previous = visit.page.archived
    is_worse = visit.state == State.FAILED or "regressed" in visit.signals
    is_unparsed = visit.page.link.kind == "status"  # it may show an erased author
    if not visit.document or is_unparsed or (previous and is_worse):
        return None
    context = {key: value for key, value in visit.page.link.context.items() if key not in ("probe", "rechecks")}
    link = replace(visit.page.link, context=context | {"summary": visit.summary})
    if visit.gzip_body:
        return archive.Entry.from_document(link, visit.document, visit.gzip_body, authors)
    if not previous:
        return None
    headers = archive.select_headers(visit.document)
    is_current = headers == previous.headers and visit.summary == previous.link.context.get("summary")
    return None if is_current else replace(previous, link=link, headers=headers)
