from crawler.files.preview import preview_files
from crawler.files.row_parser import SAMPLE_ROWS


def test_a_preview_looks_past_its_sample_for_the_order_of_dates(write_file):
    rows = [{"text": "x", "date": "01/02/2024"}] * 2 * SAMPLE_ROWS + [{"text": "x", "date": "13/02/2024"}]
    preview = preview_files([write_file("a.jsonl", rows)], language="tr")
    assert (preview.error, preview.reviews[0].date.month, preview.report.reviews) == (None, 2, SAMPLE_ROWS)


def test_a_preview_keeps_the_mapping_of_a_table_with_no_text(write_file):
    preview = preview_files([write_file("a.csv", "item,rating\n" + "a,4\n" * 2000)], language="tr", rating_max=5)
    assert [column.field for column in preview.report.tables[0].columns] == ["item", "rating"]
    assert "--map text=COLUMN" in preview.error
