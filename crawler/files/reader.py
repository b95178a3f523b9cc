"""Streams the records of files, directories and archives. It needs no database."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from crawler.errors import CrawlerError
from crawler.files import cell_parsers
from crawler.files.column_mapping import ITEM_FIELDS, ColumnMapper
from crawler.files.context import ImportContext
from crawler.files.date_column import ORDER_DESCRIPTIONS
from crawler.files.discovery import InputFinder, SavedPage
from crawler.files.report import BadRow, Report, format_names
from crawler.files.row_parser import TableReader
from crawler.parsing.ratings import resolve_rating_max
from db.records import MAX_ID_LENGTH, Item, Review


def read(
    paths: Iterable[Path | str],
    *,
    language: str | None,
    rating_max: float | None = None,
    mapping: Mapping[str, str] | None = None,
    item: str | None = None,
    date_order: str | None = None,
    titled_item_ids: Iterable[str] = (),
    sites: Path | None = None,
    report: Report | None = None,
    max_table_records: int | None = None,
) -> Iterator[Review | Item]:
    """Yields the reviews and items in `paths`. An item may come before or after its reviews, and more than once.

    `report` gets the mappings, the bad rows and the bad cells. An error in a whole file raises `CrawlerError`, possibly
    after the file's records were yielded. If a table has a single item column, its values are also the items' titles,
    except for items that any file gives a title and those in `titled_item_ids`. `item` is the item of every review in
    a table. `sites` is the directory of the user's site definitions, for saved pages.
    """
    if date_order not in (None, *ORDER_DESCRIPTIONS):
        raise CrawlerError(f"--date-order is dmy (day first) or mdy (month first), not {date_order!r}")
    report = report or Report()
    mapping = dict(mapping or {})
    if item and ITEM_FIELDS.isdisjoint(mapping):
        mapping |= dict.fromkeys(ITEM_FIELDS, "")
    mapper = ColumnMapper(mapping)
    context = ImportContext(language, rating_max, date_order, mapper, report, _parse_item(item))
    context.titled_item_ids.update(titled_item_ids)
    finder = InputFinder(language, mapper, report)
    expanded_paths = [Path(path).expanduser() for path in paths]
    for path in expanded_paths:  # checked first, since reading the earlier paths can take long
        if not path.exists():
            raise CrawlerError(f"{path}: no such file or directory")
    for path in expanded_paths:
        previous_row_count = _count_rows(report)
        for table_or_page in finder.find_inputs(path, str(path)):
            report.input_count += 1
            if isinstance(table_or_page, SavedPage):
                yield from _read_page(table_or_page, context, sites)
            else:
                yield from TableReader(table_or_page, context).read_records(max_table_records)
        if _count_rows(report) == previous_row_count:
            report.reject_row(str(path), None, BadRow("empty", "it has no rows"))
    _validate_import(context)
    for item_id in context.untitled_item_ids:
        if item_id not in context.titled_item_ids:
            yield Item(id=item_id, title=item_id)


def _parse_item(item: str | None) -> str | None:
    if item is None:
        return None
    if not 0 < len(item.strip()) <= MAX_ID_LENGTH:
        raise CrawlerError(f"--item must have 1 to {MAX_ID_LENGTH} characters, not {len(item.strip()):,}")
    return cell_parsers.parse_id(item, "item", normalize=True)


def _count_rows(report: Report) -> int:
    return report.reviews + report.items + report.bad


def _read_page(page: SavedPage, context: ImportContext, sites: Path | None) -> Iterator[Review | Item]:
    from crawler.extraction.saved_pages import read_saved_page  # the extractors take a second to import

    def reject_page(reason: str) -> None:
        context.report.reject_row(page.name, None, BadRow("page", reason))

    try:
        records = read_saved_page(page.path, language=context.language, sites=sites)
    except CrawlerError as error:
        reject_page(str(error).removeprefix(f"{page.path}: "))
        return
    if not any(isinstance(record, Review) for record in records):
        reject_page("no review was found on the page")
        return
    for record in records:
        if isinstance(record, Item):
            if record.title:
                context.titled_item_ids.add(record.id)
        else:
            record.rating_max = resolve_rating_max(stated=record.rating_max, configured=context.rating_max)
            if problem := record.get_validation_error():
                reject_page(problem)
                continue
            context.report.reviews += 1
        yield record


def _validate_import(context: ImportContext) -> None:
    report = context.report
    column_names = format_names(context.last_column_names)
    if column_names and context.mapper.unmatched_fields:
        field = min(context.mapper.unmatched_fields)
        column = context.mapper.mapping[field]
        raise CrawlerError(f"--map {field}={column}: there is no such column. The columns are {column_names}")
    if report.reviews or report.items:
        return
    message = "no row is usable."
    if report.bad_rows:
        message += f" {report.bad_rows[0]}."
    if column_names:
        message += f" The columns are {column_names}: choose with --map FIELD=COLUMN, or drop one with --map FIELD="
    raise CrawlerError(message)
