"""Imports files into a source in one transaction."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from crawler.errors import CrawlerError
from crawler.files.import_cache import ImportCache
from crawler.files.reader import read
from crawler.files.report import Report
from db import review_writer, sources
from db.connection import Connection
from db.records import FileBoundary, Item, Review
from db.review_writer import SnapshotResult, StoreResult
from derlem_core.counts import format_count

_PROGRESS_INTERVAL = 5000  # records
_SELECT_TITLED_ITEMS = """
SELECT key FROM item JOIN item_detail ON item_id = id
WHERE source_id = %s AND superseded IS NULL AND title IS NOT NULL
"""


def import_files(
    conn: Connection,
    paths: Iterable[Path | str],
    source: str,
    *,
    language: str | None = None,
    rating_max: float | None = None,
    editorial: bool | None = None,
    mapping: Mapping[str, str] | None = None,
    item: str | None = None,
    date_order: str | None = None,
    snapshot: bool = False,
    accept_changes: bool = False,
    sites: Path | None = None,
    report: Report | None = None,
    on_progress: Callable[[int, bool], None] = lambda record_count, is_finished: None,
) -> StoreResult:
    """A failure leaves the store unchanged, and does not create the source.

    With `snapshot`, the source's reviews that the files lack are marked as gone, and the result is a `SnapshotResult`.
    `on_progress` is called with the number of records read, and whether reading has finished.
    """
    report = report or Report()
    expanded_paths = [Path(path).expanduser() for path in paths]
    options = {"mapping": dict(mapping or {}), "item": item, "date_order": date_order, "snapshot": snapshot}
    cache = ImportCache(conn, expanded_paths, sites, options, report)
    with conn.transaction():
        previous_source = sources.find_source(conn, source)
        target_source = sources.ensure_source(
            conn, source, language=language, rating_max=rating_max, editorial=editorial, allow_rescale=True
        )
        if cached_result := cache.find_result(target_source):
            return SnapshotResult(**asdict(cached_result)) if snapshot else cached_result
        records = read(
            expanded_paths,
            language=target_source.language,
            rating_max=target_source.rating_max,
            mapping=mapping,
            item=item,
            date_order=date_order,
            titled_item_ids=[key for (key,) in conn.execute(_SELECT_TITLED_ITEMS, [target_source.id])],
            sites=sites,
            report=report,
        )
        delimited_records = _insert_file_boundaries(_report_progress(records, on_progress), report)
        result: StoreResult
        if snapshot:
            result = review_writer.store_snapshot(conn, target_source, delimited_records, accept_changes=accept_changes)
            if result.gone and not accept_changes:
                _refuse_unreadable_rows(report)
        else:
            result = review_writer.store_records(conn, target_source, delimited_records)
        if previous_source and previous_source.rating_max not in (None, target_source.rating_max):
            sources.check_rescaled(conn, previous_source, target_source.rating_max)
        cache.record_result(source, result)
        return result


def _refuse_unreadable_rows(report: Report) -> None:
    """A row that can't be read is no evidence that its review was removed."""
    if unreadable_count := report.bad - report.bad_by_kind["empty"]:
        raise CrawlerError(
            f"the snapshot has {format_count(unreadable_count, 'bad row')}, whose reviews would be marked as gone, "
            "so nothing was imported: correct the bad rows (an import without --snapshot lists them), "
            "or add --accept-changes"
        )


def _insert_file_boundaries(records: Iterator[Review | Item], report: Report) -> Iterator[Review | Item | FileBoundary]:
    input_count = 0
    for record in records:
        if report.input_count != input_count:
            input_count = report.input_count
            yield FileBoundary()
        yield record


def _report_progress(
    records: Iterator[Review | Item], on_progress: Callable[[int, bool], None]
) -> Iterator[Review | Item]:
    record_count = 0
    for record_count, record in enumerate(records, 1):
        if record_count % _PROGRESS_INTERVAL == 0:
            on_progress(record_count, False)
        yield record
    on_progress(record_count, True)
