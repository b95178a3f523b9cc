"""A Scrapy item pipeline that stores any spider's reviews in a source."""

import asyncio
import logging
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import orjson
import psycopg
from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.settings import BaseSettings

from crawler import scrapy_settings
from crawler.errors import CrawlerError
from crawler.files.context import ImportContext
from crawler.files.row_parser import TableReader
from crawler.files.tables import Table
from crawler.state.review_validation import deduplicate_by_id, fill_missing_fields
from db import review_writer, sources
from db.connection import Connection
from db.records import Item, Review
from db.review_writer import StoreResult
from db.sanitization import sanitize_value
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError

logger = logging.getLogger(__name__)

BATCH_SIZE = 1000  # items
_MAX_BATCH_AGE_SECONDS = 10
_SETTING_BY_OPTION = {
    "--lang": "DERLEM_LANG",
    "--source": "DERLEM_SOURCE",
    "--rating-max": "DERLEM_RATING_MAX",
    "--date-order": "DERLEM_DATE_ORDER",
}
_TITLED_ITEMS = """
SELECT key FROM item JOIN item_detail ON item_id = id
WHERE source_id = %s AND key = ANY (%s) AND superseded IS NULL AND title IS NOT NULL
"""


class StorePipeline:
    """Parses and stores items in one worker thread, so the event loop never waits for Postgres."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._writer = _BatchWriter(crawler.settings)
        self._executor = ThreadPoolExecutor(max_workers=1, thread_name_prefix="derlem-store")
        self._close_task: asyncio.Task[None] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def open_spider(self) -> None:
        try:
            await self._run_in_thread(self._writer.open)
        except DerlemError as error:
            raise CrawlerError(f"StorePipeline: {_replace_option_names(error)}") from None

    async def process_item(self, item: Any) -> Any:
        await self._run_in_thread(self._writer.add_row, ItemAdapter(item).asdict())
        if self._writer.has_failed and not self._close_task:
            # Scrapy ignores a CloseSpider from a pipeline, and closing waits for this call to return.
            closing = self._crawler.engine.close_spider_async(reason="derlem_store_failed", error=True)
            self._close_task = asyncio.create_task(closing)
        return item

    async def close_spider(self) -> None:
        try:
            await self._run_in_thread(self._writer.close)
        finally:
            self._executor.shutdown(wait=False)
            for name in ("new", "edited", "unchanged", "erased"):
                self._crawler.stats.set_value(f"derlem/reviews_{name}", getattr(self._writer.result, name))

    async def _run_in_thread(self, function: Callable[..., None], *arguments: Any) -> None:
        await asyncio.get_running_loop().run_in_executor(self._executor, function, *arguments)


class _BatchWriter:
    """Buffers parsed rows, and stores each batch in one transaction. It is not thread-safe."""

    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings
        self._source_name = settings.get("DERLEM_SOURCE")
        if not self._source_name or not isinstance(self._source_name, str):
            raise CrawlerError(f"DERLEM_SOURCE must name the source to store into, not {self._source_name!r}")
        self._rating_max = scrapy_settings.get_number(settings, "DERLEM_RATING_MAX")
        self._date_order = settings.get("DERLEM_DATE_ORDER")
        if self._date_order not in (None, "dmy", "mdy"):
            raise CrawlerError(f"DERLEM_DATE_ORDER must be dmy or mdy, not {self._date_order!r}")
        self._resources = ExitStack()
        self._is_open = False
        self._rows: list[dict[str, Any]] = []
        self._records: list[Review | Item] = []
        self._default_title_keys: set[str] = set()
        self._flushed_at = time.monotonic()
        self.result = StoreResult()
        self.has_failed = False

    def open(self) -> None:
        language = self._settings.get("DERLEM_LANG")
        with ExitStack() as resources:
            self._database = resources.enter_context(scrapy_settings.open_configured_database(self._settings))
            with self._database.connect() as conn:
                self._source = sources.ensure_source(
                    conn, self._source_name, language=str(language) if language else None, rating_max=self._rating_max
                )
                # Sightings under one crawl id keep two reviews with no id, in different batches, from being taken
                # for an edit. No `crawl` row is needed, since there is no frontier to resume.
                [(self._crawl_id,)] = conn.execute("SELECT nextval(pg_get_serial_sequence('crawl', 'id'))")
            self._resources = resources.pop_all()
        self._parser_state = ImportContext(self._source.language, self._source.rating_max, self._date_order)
        self._is_open = True

    def add_row(self, row: dict[str, Any]) -> None:
        records = self._parse_row(row)
        self._records += records
        self._rows.append(row)
        if "item" in row:
            self._default_title_keys.update(record.item for record in records if isinstance(record, Review))
        is_due = len(self._rows) >= BATCH_SIZE or time.monotonic() - self._flushed_at > _MAX_BATCH_AGE_SECONDS
        if is_due and not self.has_failed:
            self._flush()

    def close(self) -> None:
        if not self._is_open:
            return
        with self._resources:
            self._flush(is_last=True)
            if self._rows:
                path = self._save_unstored_rows()
                raise CrawlerError(
                    f"{format_count(len(self._rows), 'item')} could not be stored, and went to {path}: "
                    f"run `derlem import {path} --source {self._source.name}`"
                )

    def _parse_row(self, row: dict[str, Any]) -> list[Review | Item]:
        """Raises DropItem with the reason that the import would give."""
        report = self._parser_state.report
        table = Table("item", iter([(None, row)]), has_standard_names=True)
        try:
            records = list(TableReader(table, self._parser_state).read_records())
        except CrawlerError as error:
            raise DropItem(_replace_option_names(error)) from None
        for cell in report.bad_cells:
            logger.warning("Stored a field in `extra`: %s", _replace_option_names(cell.reason))
        report.bad_cells.clear()
        report.bad_cells_by_field.clear()
        if not records:
            raise DropItem(report.bad_rows.pop().reason)
        return sanitize_value(records)

    def _flush(self, *, is_last: bool = False) -> None:
        """Keeps the rows if Postgres fails. Each batch has a new connection, so a restart between batches is safe."""
        try:
            with self._database.connect() as conn, conn.transaction():
                result = self._store_records(conn) if self._records else StoreResult()
                if is_last:
                    conn.execute("DELETE FROM sighting WHERE crawl_id = %s", [self._crawl_id])
        except (psycopg.Error, DerlemError) as error:
            logger.error(
                "Storing %s in source %r failed: %s", format_count(len(self._rows), "item"), self._source.name, error
            )
            self.has_failed = True
            return
        self.result += result
        self._rows.clear()
        self._records.clear()
        self._default_title_keys.clear()
        self._flushed_at = time.monotonic()

    def _store_records(self, conn: Connection) -> StoreResult:
        items = [record for record in self._records if isinstance(record, Item)]
        reviews = deduplicate_by_id([record for record in self._records if isinstance(record, Review)])
        fill_missing_fields(conn, self._source, reviews)
        records: list[Item | Review] = [*self._build_default_titles(conn, items), *items, *reviews]
        return review_writer.store_records(conn, self._source, records, cause="crawl", crawl_id=self._crawl_id)

    def _build_default_titles(self, conn: Connection, items: list[Item]) -> list[Item]:
        """As in an import, the `item` field is also the title of an item that has no other."""
        keys = sorted(self._default_title_keys - {item.id for item in items if item.title})
        titled_keys = {key for (key,) in conn.execute(_TITLED_ITEMS, [self._source.id, keys])}
        return [Item(id=key, title=key) for key in keys if key not in titled_keys]

    def _save_unstored_rows(self) -> Path:
        prefix = f"derlem-{self._source.name}-"
        with tempfile.NamedTemporaryFile(prefix=prefix, suffix=".jsonl", dir=Path.cwd(), delete=False) as file:
            for row in self._rows:
                file.write(orjson.dumps(sanitize_value(row), default=str, option=orjson.OPT_APPEND_NEWLINE))
        return Path(file.name)


def _replace_option_names(error: DerlemError | str) -> str:
    """The import's messages name command-line options, where a spider has settings and no `--map`."""
    message = str(error).partition(" Name it with --map")[0]
    for option, setting in _SETTING_BY_OPTION.items():
        message = message.replace(option, setting)
    return message
