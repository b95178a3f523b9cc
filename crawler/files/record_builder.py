"""Builds a `Review` or an `Item` from one row, given the row's schema."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from operator import itemgetter
from typing import Any

from crawler.errors import CrawlerError
from crawler.files import cell_parsers
from crawler.files.column_mapping import RowSchema
from crawler.files.context import ImportContext
from crawler.files.date_column import AmbiguousDateError, DateAndTime, DateColumn
from crawler.files.report import BadRow, format_value
from crawler.files.tables import Row, Table
from crawler.parsing.missing_values import is_missing
from crawler.parsing.ratings import resolve_rating_max, split_rated_headline
from db.records import MAX_TEXT_LENGTH, Item, Review
from derlem_core.counts import format_count, select_form

type _CellParser = Callable[[Any], Any]

_CACHED_TYPES = frozenset({str, int, float})  # not `bool`, since `True == 1`
_MAX_CACHED_RATINGS = 1000
_MAX_CACHED_ITEMS = 100_000
_MAX_CACHED_SCHEMAS = 10_000
_GUEST_NAMES = {"guest", "anonymous", "anon", "[deleted]", "misafir", "ziyaretçi", "anonim", "ziyaretci"}
_ITEM_DETAIL_FIELDS = ("item_title", "categories", "description", "item_extra")


class RecordBuilder:
    """Builds the records of one table. A bad cell is reported and moved to `extra`; a bad row raises `BadRow`."""

    def __init__(
        self,
        table: Table,
        context: ImportContext,
        optional_fields: Collection[str],
        peek_cells: Callable[[str], Iterator[Any]],
    ) -> None:
        """`peek_cells` yields a column's cells in the next rows."""
        self._table = table
        self._context = context
        self._optional_fields = optional_fields
        self._peek_cells = peek_cells
        self._dates = DateColumn(context.language, context.date_order)
        self._has_searched_date_order = False
        self._plans: dict[int, _Plan] = {}
        self._items: dict[Any, tuple[_Plan, Any, str]] = {}  # by item cell: its last plan, detail cells and id
        self._bad_cells: list[tuple[str, str, BadRow]] = []  # the current row's, as field, column and error
        self._rated_count = 0
        self._above_scale_count = 0  # ratings above a scale that their row did not state
        self._highest_rating_and_scale = (0.0, 0.0)
        self._has_used_default_item = False

    def build_review(self, row: Row, schema: RowSchema, line: int | None) -> tuple[Review, Item | None]:
        """Also returns the item details in the row, unless there are none or they repeat the item's last row."""
        plan = self._plans.get(id(schema)) or self._build_plan(schema)
        bad_cells = self._bad_cells
        bad_cells.clear()
        text = row[plan.text_column] if plan.text_column else None
        if type(text) is not str or schema.text_may_be_count:
            text = _parse_text_cells(row, schema)
        review = Review(item="", text=text)
        for field, column, parse_cell in plan.cell_parsers:
            value = row[column]
            if value is not None and value != "":
                try:
                    setattr(review, field, parse_cell(value))
                except BadRow as error:
                    bad_cells.append((field, column, error))
        # Ratings, dates and items repeat, so each is looked up before it is parsed.
        if plan.rating_column:
            value = row[plan.rating_column]
            if type(value) in _CACHED_TYPES and value in plan.ratings:
                review.rating, review.rating_max = plan.ratings[value]
                self._rated_count += 1
            else:
                self._set_rating(review, value, row, plan)
        if plan.date_column:
            value = row[plan.date_column]
            date_and_time = self._dates.cache.get(value) if type(value) is str else None
            review.date, time = date_and_time or self._parse_date(value, plan.date_column)
            review.time = review.time or time
        if plan.votes_column:
            _set_votes(review, self._parse_cell(row, schema, "helpful", cell_parsers.parse_votes))
        if not text and review.rating is None and not review.title and not schema.is_store_listing:
            rating_errors = [error for field, _, error in bad_cells if field == "rating"]
            raise rating_errors[0] if rating_errors else BadRow("empty", "the row has neither a text nor a rating")
        if len(text) + len(review.title or "") > MAX_TEXT_LENGTH:
            raise BadRow("size", review.get_validation_error() or "")
        item = None
        item_cells = plan.get_item_cells(row)
        item_key = row[plan.item_column] if plan.item_column else ""
        cached_item = self._items.get(item_key) if type(item_key) in _CACHED_TYPES else None
        if cached_item and cached_item[0] is plan and cached_item[1] == item_cells:
            review.item = cached_item[2]
        else:
            review.item, item = self._parse_reviewed_item(row, plan, item_key, item_cells)
        if schema.extra_columns or bad_cells:
            self._add_extra(review, row, schema.extra_columns, line)
        return review, item

    def build_item(self, row: Row, schema: RowSchema, line: int | None) -> Item:
        """Builds the item of a row that has no review."""
        self._bad_cells.clear()
        item = self._parse_item_cells(self._parse_item_id(row, schema, may_use_default=False), row, schema)
        item.url = self._parse_cell(row, schema, "url", partial(cell_parsers.parse_optional_text, field_name="URL"))
        self._add_extra(item, row, [name for name in schema.extra_columns if not is_missing(row[name])], line)
        return item

    def validate_scale(self) -> None:
        """Raises `CrawlerError` if so many ratings are above the scale that the other ratings are wrong too."""
        if self._above_scale_count >= 5 and self._above_scale_count * 10 > self._rated_count:
            rating, rating_max = self._highest_rating_and_scale
            raise CrawlerError(
                f"{self._table.name}: {self._above_scale_count:,} of {format_count(self._rated_count, 'rating')} "
                f"{select_form(self._above_scale_count, 'is', 'are')} above {rating_max:g}, up to {rating:g}, "
                "so the scale is wrong: give the file's --rating-max, and import it into a separate source"
            )

    def _build_plan(self, schema: RowSchema) -> _Plan:
        columns = schema.columns
        normalize = self._table.is_spreadsheet
        parse_id = cell_parsers.parse_id

        def parse_author(value: Any) -> str | None:
            author = parse_id(value, "author", normalize)
            return None if schema.author_may_be_guest and author.lower() in _GUEST_NAMES else author or None

        def parse_review_id(value: Any) -> str | None:
            review_id = parse_id(value, "id", normalize)
            return (self._remove_duplicate_suffix(review_id) if schema.is_store_listing else review_id) or None

        parsers: dict[str, _CellParser] = {
            "id": parse_review_id,
            "author": parse_author,
            "author_name": lambda value: parse_id(value, "author's name", normalize) or None,
            **cell_parsers.PARSERS_BY_FIELD,
        }
        if len(self._plans) > _MAX_CACHED_SCHEMAS:
            self._plans.clear()
        plan = self._plans[id(schema)] = _Plan(schema)
        plan.cell_parsers = [(field, columns[field], parse) for field, parse in parsers.items() if field in columns]
        plan.default_rating_max = resolve_rating_max(
            stated=None,
            layout=schema.layout_rating_max,
            configured=self._context.rating_max,
            conventional=schema.conventional_rating_max or self._table.default_rating_max,
        )
        return plan

    def _parse_cell(self, row: Row, schema: RowSchema, field: str, parse: _CellParser) -> Any:
        if field not in schema.columns:
            return None
        try:
            return parse(row[schema.columns[field]])
        except BadRow as error:
            self._bad_cells.append((field, schema.columns[field], error))
            return None

    def _add_extra(self, record: Review | Item, row: Row, columns: list[str], line: int | None) -> None:
        """Stores `columns` and the row's bad cells in `record.extra`, and reports the bad cells."""
        if self._bad_cells:
            columns = [*columns, *(column for _, column, _ in self._bad_cells)]
        extra, errors = cell_parsers.collect_extra(row, columns)
        if extra:
            record.extra = record.extra | extra if record.extra else extra
        if errors or self._bad_cells:
            errors_by_column = {column: ("extra", error) for column, error in errors.items()}
            errors_by_column |= {column: (field, error) for field, column, error in self._bad_cells}
            for field, error in errors_by_column.values():
                self._context.report.reject_cell(self._table.name, line, field, error)

    def _parse_item_id(self, row: Row, schema: RowSchema, *, may_use_default: bool) -> str:
        if column := schema.columns.get("item"):
            try:
                item_id = cell_parsers.parse_id(row[column], "item", self._table.is_spreadsheet or schema.item_is_title)
                if not item_id and may_use_default and "item_title" in schema.columns:
                    item_id = cell_parsers.parse_id(row[schema.columns["item_title"]], "item", True)
            except BadRow as error:
                if not (may_use_default and self._table.default_item):
                    raise
                self._bad_cells.append(("item", column, error))
            else:
                if item_id:
                    if schema.item_is_title:
                        self._context.untitled_item_ids[item_id] = None
                    return item_id
        default_item = self._context.item or self._table.default_item
        if not (may_use_default and default_item):
            raise BadRow("empty", "the row has no item")
        if not self._has_used_default_item:
            self._register_default_item(default_item, has_column=bool(column))
        return default_item

    def _register_default_item(self, item_id: str, *, has_column: bool) -> None:
        self._has_used_default_item = True
        self._context.untitled_item_ids[item_id] = None
        if not self._context.item:
            reviews = "reviews with no item" if has_column else "no column names an item, so its reviews"
            self._context.report.add_note(
                f"{self._table.name}: {reviews} are stored under {item_id!r}, the file's name. --item NAME changes that"
            )

    def _parse_reviewed_item(self, row: Row, plan: _Plan, item_key: Any, item_cells: Any) -> tuple[str, Item | None]:
        """Returns the id of the row's item, and its details if the row has any."""
        previous_bad_count = len(self._bad_cells)
        item_id = self._parse_item_id(row, plan.schema, may_use_default=True)
        has_details = any(row[column] for column in plan.item_detail_columns)
        item = self._parse_item_cells(item_id, row, plan.schema) if has_details else None
        if type(item_key) in _CACHED_TYPES and len(self._bad_cells) == previous_bad_count:
            if len(self._items) > _MAX_CACHED_ITEMS:
                self._items.clear()
            self._items[item_key] = (plan, item_cells, item_id)
        return item_id, item

    def _parse_item_cells(self, item_id: str, row: Row, schema: RowSchema) -> Item:
        title = self._parse_cell(row, schema, "item_title", partial(cell_parsers.parse_text, field_name="item's title"))
        item = Item(
            id=item_id,
            title=(title.strip() if title and self._table.is_spreadsheet else title) or None,
            categories=self._parse_cell(row, schema, "categories", cell_parsers.parse_categories),
            description=self._parse_cell(row, schema, "description", cell_parsers.parse_description),
            extra=self._parse_cell(row, schema, "item_extra", cell_parsers.parse_extra),
        )
        if item.title:
            self._context.titled_item_ids.add(item_id)
        return item

    def _set_rating(self, review: Review, value: Any, row: Row, plan: _Plan) -> None:
        scale_column = plan.schema.columns.get("rating_max")
        review.rating_max = plan.default_rating_max
        try:
            self._parse_rating(review, value, row[scale_column] if scale_column else None)
        except BadRow as error:
            self._bad_cells.append(("rating", plan.schema.columns["rating"], error))
        is_cacheable = type(value) in _CACHED_TYPES and not scale_column and "\n" not in str(value)
        if is_cacheable and review.rating is not None and len(plan.ratings) < _MAX_CACHED_RATINGS:
            plan.ratings[value] = (review.rating, review.rating_max)

    def _parse_rating(self, review: Review, value: Any, scale_value: Any) -> None:
        if type(value) is str and "\n" in value and (parts := split_rated_headline(value)):
            value, headline = parts
            review.title = review.title or headline or None
        rating, stated_max = cell_parsers.parse_rating(value)
        if stated_max is None and scale_value is not None:
            stated_max, _ = cell_parsers.parse_rating(scale_value, "rating_max")
        if stated_max is not None:
            if stated_max <= 0:
                raise BadRow("rating", f"rating_max is {stated_max:g}, and must be above 0")
            review.rating_max = stated_max
        if rating is None:
            return
        rating_max = review.rating_max
        is_optional = "rating" in self._optional_fields
        if rating_max is None:
            message = f"the rating {rating:g} has no scale: give its maximum with --rating-max, such as 5 or 10"
            raise BadRow("rating", message) if is_optional else CrawlerError(message)
        self._rated_count += 1
        if not 0 <= rating <= rating_max:
            if rating > rating_max and stated_max is None and not is_optional:
                self._above_scale_count += 1
                self._highest_rating_and_scale = max(self._highest_rating_and_scale, (rating, rating_max))
            raise BadRow("rating", f"the rating {rating:g} is outside the scale of 0 to {rating_max:g}")
        review.rating = rating

    def _parse_date(self, value: Any, column: str) -> DateAndTime:
        try:
            try:
                return self._dates.parse_cell(value)
            except AmbiguousDateError:
                return self._parse_ambiguous_date(column, value)
        except BadRow as error:
            self._bad_cells.append(("date", column, error))
        except CrawlerError as error:
            if "date" not in self._optional_fields:
                raise
            self._bad_cells.append(("date", column, BadRow("date", str(error))))
        return None, None

    def _parse_ambiguous_date(self, column: str, value: Any) -> DateAndTime:
        if not self._has_searched_date_order:
            self._has_searched_date_order = True
            if self._dates.infer_order(self._peek_cells(column)):
                return self._dates.parse_cell(value)
        raise CrawlerError(f"the date {format_value(value)} is ambiguous: give --date-order dmy (day first) or mdy")

    def _remove_duplicate_suffix(self, listed_id: str) -> str:
        """`derlem reviews` lists the second review with one key as `key~1`. The store adds that suffix again."""
        match = re.fullmatch(r"(.+)~[1-9]\d*", listed_id)
        key = match[1] if match else listed_id
        if re.fullmatch("[0-9a-f]{24}", key) or key in self._context.listed_review_ids:
            return key
        self._context.listed_review_ids.add(listed_id)
        return listed_id


class _Plan:
    """What `build_review` does for one schema, worked out once so that no row tests for an absent field."""

    def __init__(self, schema: RowSchema) -> None:
        self.schema = schema  # keeps its `id`, which is this plan's key, from being reused
        self.text_column = schema.text_columns[0] if len(schema.text_columns) == 1 else None
        self.rating_column = schema.columns.get("rating")
        self.date_column = schema.columns.get("date")
        self.votes_column = schema.columns.get("helpful")
        self.item_column = schema.columns.get("item")
        self.item_detail_columns = [schema.columns[field] for field in _ITEM_DETAIL_FIELDS if field in schema.columns]
        self.get_item_cells: Callable[[Row], Any] = lambda row: None
        if self.item_detail_columns:
            self.get_item_cells = itemgetter(*self.item_detail_columns)
        self.cell_parsers: list[tuple[str, str, _CellParser]] = []  # each with its field and column
        self.default_rating_max: float | None = None
        self.ratings: dict[Any, tuple[float, float | None]] = {}  # by cell: the rating and its scale


def _parse_text_cells(row: Row, schema: RowSchema) -> str:
    if len(schema.text_columns) != 1:
        return cell_parsers.join_text_parts([row[column] for column in schema.text_columns])
    text = cell_parsers.parse_text(row[schema.text_columns[0]], "text")
    if schema.text_may_be_count and text.isdecimal():
        raise BadRow("value", f"the column {schema.text_columns[0]!r} holds a count, {text}, and not a review")
    return text


def _set_votes(review: Review, votes: tuple[int | None, int | None] | None) -> None:
    helpful_yes, helpful_all = votes or (None, None)
    if review.helpful_yes is None:
        review.helpful_yes = helpful_yes
    if review.helpful_all is None:
        review.helpful_all = helpful_all
