"""Comparing exports."""

from dataclasses import replace

from cleaning.diff import compare_exports, summarize_differences


def test_diff_names_each_change_and_its_step(store_records, run_export, make_reviews):
    store_records([*make_reviews(200), "cok iyi", "a " * 301])
    old = run_export("v2.0")
    store_records([replace(make_reviews(1)[0], text="değişti"), *make_reviews(2, start=200)])
    assert {
        (row["change"], row["cause"], row["reviews"])
        for row in summarize_differences(compare_exports(old.path, run_export().path))
    } == {
        ("added", "new in the store", 2),
        ("dropped", "max_tokens", 1),
        ("changed", "typos", 1),
        ("changed", "edited at the source", 1),
    }


def test_rows_have_masked_texts(store_records, run_export):
    store_records(["Cok iyi a@example.com", "a " * 301])
    rows = compare_exports(run_export("v2.0").path, run_export().path, with_texts=True)
    assert rows.select("change", "text", "old_text", "new_text").rows() == [
        ("dropped", "a " * 300 + "a", "a " * 300 + "a", None),
        ("changed", "Cok iyi <email>", "cok iyi <email>", "çok iyi <email>"),
    ]
