"""The HTML report."""

import pytest

from cleaning.output import report
from cleaning.pipeline import executors
from db.records import Review


def test_the_report_has_charts_and_escapes_review_text(store_records, run_export, make_reviews):
    store_records(["&lt;script&gt;alert(1)&lt;/script&gt;", *make_reviews(200)])
    page = (run_export().path / "report.html").read_text()
    assert page.count("<svg") == 6
    assert "&lt;script&gt;alert" in page
    assert "<script" not in page


@pytest.mark.parametrize("removed", ["empty", "empty,tokens"])
def test_the_report_counts_no_token_in_an_empty_text(store_records, run_export, removed):
    texts = {"train": "iyi film", "validation": "iyi", "test": "😂"}
    store_records([Review(item="1", text=text, split=split) for split, text in texts.items()])
    dataset = run_export("v2.0", f"remove={removed}")
    with executors.open_thread_pool() as pool:
        analysis = report.analyze_export(dataset.path, dataset.manifest, pool)
    assert [analysis["lengths"][split]["max"] for split in texts] == [2, 1, 0]
    assert analysis["vocabulary"][0] == {"cutoff": 1, "size": 2, "train": 0, "validation": 0, "test": 0}
