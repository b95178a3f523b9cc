"""Shows how files would be imported, from the first rows of each table."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crawler.errors import CrawlerError
from crawler.files.reader import read
from crawler.files.report import Report
from crawler.files.row_parser import SAMPLE_ROWS
from db.records import Review

MAX_SAMPLE_REVIEWS = 5  # per table

_MAX_INPUTS = 100  # tables and saved pages


@dataclass
class Preview:
    report: Report = field(default_factory=Report)
    reviews: list[Review] = field(default_factory=list)
    error: str | None = None  # what would stop the import; the tables up to that point are still in `report`


def preview_files(paths: Iterable[Path | str], **options: Any) -> Preview:
    """`options` are those of `read`."""
    preview = Preview()
    input_count = sample_count = 0
    try:
        for record in read(paths, report=preview.report, max_table_records=SAMPLE_ROWS, **options):
            if preview.report.input_count > _MAX_INPUTS:
                preview.report.add_note(f"only the first {_MAX_INPUTS} files were read")
                break
            if preview.report.input_count != input_count:
                input_count = preview.report.input_count
                sample_count = 0
            if isinstance(record, Review) and sample_count < MAX_SAMPLE_REVIEWS:
                preview.reviews.append(record)
                sample_count += 1
    except CrawlerError as error:
        preview.error = str(error)
    return preview
