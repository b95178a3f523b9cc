"""The options and state that all tables of one import share."""

from dataclasses import dataclass, field

from crawler.files.column_mapping import ColumnMapper, RowSchema
from crawler.files.report import Report


@dataclass
class ImportContext:
    language: str | None
    rating_max: float | None = None
    date_order: str | None = None
    mapper: ColumnMapper = field(default_factory=ColumnMapper)
    report: Report = field(default_factory=Report)
    item: str | None = None  # the user's `--item`
    # Items whose id is also their title, unless they are in `titled_item_ids`. The dict is an ordered set.
    untitled_item_ids: dict[str, None] = field(default_factory=dict)
    titled_item_ids: set[str] = field(default_factory=set)
    listed_review_ids: set[str] = field(default_factory=set)  # from the output of `derlem reviews`
    standard_schemas: dict[tuple[str, ...], RowSchema] = field(default_factory=dict)  # by column names
    last_column_names: list[str] = field(default_factory=list)  # of the latest table, for error messages
