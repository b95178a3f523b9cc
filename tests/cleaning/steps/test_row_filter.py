"""A recipe's `filter`."""

import datetime as dt

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cleaning import recipe
from cleaning.errors import CleaningError
from cleaning.steps.row_filter import check_condition
from db import snapshot
from db.records import Item, Review


def test_a_filter_keeps_the_matching_reviews_and_counts_the_rest(
    store_records, run_export, read_rows, make_reviews, monkeypatch
):
    monkeypatch.setattr(snapshot, "BATCH_ROWS", 20)
    reviews = make_reviews(200)
    store_records([*reviews, "puanı ve tarihi yok"])
    dataset = run_export("v2.2", "filter=rating >= 4 AND date >= '2020-03-01'", "min_item_reviews=0")
    expected = {review.date for review in reviews if review.rating >= 4 and review.date >= dt.date(2020, 3, 1)}
    assert set(read_rows(dataset)["date"]) == expected
    assert dataset.dropped == {"filter": 201 - len(expected)}


@pytest.mark.parametrize(
    "condition",
    [
        "item_title = 'Kuyu''nun' AND ARRAY_CONTAINS(categories, 'Dram')",
        "text <> 'a date > 1' AND date < '2021-01-01' AND 2019 < EXTRACT(year FROM date)",
        "rating IN (8, 9) AND rating_max = 10",
        "EXTRACT(year FROM date) = 2020 AND user IS DISTINCT FROM NULL",
        "\"text\" ~ '^iyi\\s' and lower(original_text) like '%select from%'",
    ],
)
def test_a_filter_sees_the_columns_as_they_are_exported(store_records, run_export, read_rows, condition):
    matching = Review(item="1", author="a", text="İYİ select from", rating=4, rating_max=5, date=dt.date(2020, 1, 1))
    store_records([Item(id="1", title="Kuyu'nun", categories=["Dram"]), matching, Review(item="2", text="kötü")])
    assert read_rows(run_export("v2.2", f"filter={condition}", "rating_max=10"))["item"].to_list() == ["1"]


@pytest.mark.parametrize(
    "template",
    [
        "text IN (SELECT a FROM read_csv('{path}'))",
        "text IN (FROM read_csv('{path}'))",
        "text IN (FROM \"read_csv\"('{path}'))",
        "text IN (FROM '{path}')",
        "EXTRACT(FROM '{path}') = 1",
        "EXISTS (DELETE FROM read_csv('{path}'))",
        "TRUE) AS a FROM read_csv('{path}') WHERE (TRUE",
        "text = E'\\'' OR text IN (SELECT a FROM read_csv('{path}')) --'",
        "text = $$'$$ OR text IN (SELECT a FROM read_csv('{path}')) --'",
        "TRUE; SELECT * FROM read_csv('{path}')",
    ],
)
def test_a_condition_that_names_a_file_never_reaches_polars(template, tmp_path, monkeypatch):
    monkeypatch.setattr(pl.DataFrame, "sql", lambda *arguments: pytest.fail("Polars received the condition"))
    with pytest.raises(CleaningError, match="is invalid"):
        check_condition(template.format(path=tmp_path / "a.csv"), ["read_csv"])


@given(
    st.lists(st.sampled_from([*"()',-/*\"", " FROM ", " IN ", "DISTINCT", "EXTRACT", "text", "read_csv", "'absent'"]))
)
def test_any_condition_is_accepted_or_refused_without_opening_a_file(tokens):
    try:
        check_condition("".join(tokens), ["read_csv"])  # opening the absent file would raise FileNotFoundError
    except CleaningError as error:
        assert str(error).startswith("filter = ")  # noqa: PT017


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("ratng > 3", "ratng is neither a column"),
        ('label = "Olumlu"', "single quotes"),
        ("rating > AVG(rating)", "AVG is neither"),
        ("date < CURRENT_DATE", "CURRENT_DATE is neither"),
        ("rating + 1", "not true or false"),
        ("(rating > 1", "parenthesis open"),
        ("rating >", "is invalid"),
        ("date >= 2020-01-01", "quote the value"),
        ('2020 < "date"', "quote the value"),
        ("date not between 2019 and 2021", "quote the value"),
        ("date IN (2020)", "quote the value"),
        ("time > 12", "quote the value"),
        ("rating" + "+1" * 4000 + " > 1", "4,001 operators, and the limit is 300"),
        ("TRUE OR " * 2000 + "TRUE", "the limit is 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_an_invalid_filter_is_refused_when_the_recipe_loads(condition, cause):
    with pytest.raises(CleaningError, match=cause):
        recipe.load("v2.2", {"filter": condition})
