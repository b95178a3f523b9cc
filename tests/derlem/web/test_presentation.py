"""The pure functions behind the pages."""

import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from derlem.api.name_index import NameIndex, normalize_name
from derlem.api.periods import MAX_PERIODS, select_scale
from derlem.api.time_estimates import TimeEstimator
from derlem.web.api.runs import classify_sentiment
from derlem.web.pages.charts import build_chart
from derlem.web.pages.messages import format_message


@given(st.lists(st.text("aıIİişŞs -'", max_size=6), max_size=20), st.text("aıIİişŞs -", max_size=4))
def test_the_name_index_finds_what_a_scan_finds_with_whole_names_first(names, query):
    words = normalize_name(query).split()
    matches = NameIndex([name] for name in names).find_matches(query, len(names))
    expected = [index for index, name in enumerate(names) if all(word in normalize_name(name) for word in words)]
    assert sorted(matches) == (expected if words or not query.strip() else [])
    is_partial = [normalize_name(names[index]) != normalize_name(query) for index in matches if words]
    assert is_partial == sorted(is_partial)


@given(st.dates(), st.dates())
def test_any_two_dates_span_few_periods_with_distinct_labels(first, last):
    first, last = sorted((first, last))
    scale = select_scale(first, last)
    numbers = range(scale.get_number(first), scale.get_number(last) + 1)
    assert 0 < len(set(map(scale.format_label, numbers))) == len(numbers) <= MAX_PERIODS


def test_a_week_is_labelled_with_its_monday():
    scale = select_scale(dt.date(2024, 1, 7), dt.date(2024, 9, 1))
    assert scale.format_label(scale.get_number(dt.date(2024, 1, 7))) == "2024-01-01"


@given(st.lists(st.none() | st.floats(-1e9, 1e9) | st.just(float("nan")), min_size=1, max_size=80), st.booleans())
def test_every_point_of_a_chart_is_inside_its_area(values, has_columns):
    values = [abs(value) if value and has_columns else value for value in values]
    chart = build_chart("", list(map(str, range(len(values)))), {"": values}, has_columns=has_columns)
    points = chart.series[""] if chart else []
    assert len(points) == sum(value is not None and value == value for value in values)
    assert all(0 <= point.x <= 100 and 0 <= point.y <= 100 for point in points)


@pytest.mark.parametrize(
    ("get_total", "expected"),
    [
        (lambda done: 400, "about 5 min left"),
        (lambda done: 390 + done // 10, "at least 5 min left"),
        (lambda done: done + 60, "time left unknown while the total grows"),
        (lambda done: min(done * 20, 400), "about 5 min left"),
    ],
)
def test_an_estimate_gives_no_time_while_a_crawl_keeps_finding_pages(get_total, expected):
    estimator = TimeEstimator()
    for second in range(101):
        estimator.add_sample(second, second, get_total(second))
    assert estimator.format_estimate() == expected


@pytest.mark.parametrize(
    ("rating", "probability", "expected"),
    [
        (3.3, 0.45, "neutral"),
        (3.3, 0.2, "neutral"),
        (4.1, 0.6, "neutral"),
        (3.9, 0.9, "positive"),
        (2, 0.1, "negative"),
    ],
)
def test_an_uncertain_or_contradictory_prediction_is_neutral(rating, probability, expected):
    assert classify_sentiment({"predicted_rating": rating, "probability_positive": probability}, 5) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"/my home/uploads/{'a' * 24}/b.csv: give --rating-max, such as 5", "b.csv: give “Highest rating”, such as 5"),
        ("use --map text=Yorum.", "Use “Columns” (text: Yorum)."),
        ("run derlem export --source=s", "Run derlem export --source=s"),
    ],
)
def test_a_message_names_form_fields_instead_of_options(message, expected):
    assert format_message(message) == expected
