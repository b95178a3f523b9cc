"""The CSV, JSON Lines and Dong formats."""

import csv
import json

from crawler.files import read
from db.records import Review


def test_csv_escapes_formulas_and_the_other_formats_are_exact(store_records, run_export):
    text = '=HYPERLINK("x");=1+1\n\t"null"'
    store_records([Review(item="007", author="a", text=text, title="@SUM(1)", rating=4, rating_max=5, split="test")])
    path = run_export(formats=["csv", "jsonl", "dong"]).path
    with (path / "csv/test.csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert row["original_text"] == '\'=HYPERLINK("x");\'=1+1\n "null"'
    assert not any(cell.startswith(("=", "@", "+", "-")) for cell in row.values())
    json_row = json.loads((path / "jsonl/test.jsonl").read_text())
    assert json_row["original_text"] == text.replace("\t", " ")
    [reimported] = [record for record in read([path / "dong"], language="tr") if isinstance(record, Review)]
    assert (reimported.item, reimported.rating, reimported.split) == ("007", 4, "test")
    assert reimported.text == json_row["text"]
