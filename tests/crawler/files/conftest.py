from dataclasses import dataclass

import orjson
import pytest

from crawler.files import Report, read
from db.records import Item, Review


@dataclass
class ReadResult:
    reviews: list[Review]
    items: dict[str, Item]
    report: Report

    def get_fields(self, *fields):
        rows = [tuple(getattr(review, field) for field in fields) for review in self.reviews]
        return rows if len(fields) > 1 else [value for (value,) in rows]

    @property
    def bad_rows(self):
        return [(row.line, row.reason) for row in self.report.bad_rows]

    @property
    def bad_cells(self):
        return [(cell.line, cell.reason) for cell in self.report.bad_cells]


@pytest.fixture
def write_file(tmp_path):
    """Writes text, bytes, or a list of rows as JSON Lines."""

    def write_file(name, content):
        if isinstance(content, list):
            content = b"".join(orjson.dumps(row) + b"\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read_files():
    def read_files(*paths, **options):
        report = Report()
        records = list(read(paths, report=report, **{"language": "tr", "rating_max": 5} | options))
        items = {record.id: record for record in records if isinstance(record, Item)}
        return ReadResult([record for record in records if isinstance(record, Review)], items, report)

    return read_files
