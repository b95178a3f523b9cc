import datetime as dt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.topics.annotator import TopicLabel
from training.topics.model import Mention
from training.topics.statistics import Counts, TopicStatistics, Trend, compute_trend


def build_labels(score, clause_index=0):
    return {"ads": TopicLabel("positive" if score > 0 else "negative", Mention(0, clause_index, 5, score))}


def test_counts_by_topic_month_and_group():
    statistics = TopicStatistics(["price", "ads"])
    statistics.add_review("1", "Bad ads", build_labels(-1), rating=1, date=dt.date(2025, 12, 31), group="2.0")
    statistics.add_review("2", "Fine ads", build_labels(1), rating=4, date=dt.date(2026, 1, 1), group="2.0")
    statistics.add_review("3", "Good", {}, rating=5, date=dt.date(2026, 1, 9), group="1.0")
    statistics.add_review("4", "Awful ads", build_labels(-1))
    ads, price = statistics.summarize_topics()
    assert (ads.name, ads.mentions, ads.share, ads.positive, ads.negative, ads.mean_rating) == (
        "ads",
        3,
        0.75,
        1,
        2,
        2.5,
    )
    assert [(month.month, month.reviews, month.share) for month in ads.months] == [
        ("2025-12", 1, 1),
        ("2026-01", 2, 0.5),
    ]
    assert (price.mentions, price.mean_rating, price.quotes) == (0, None, [])
    [group] = statistics.summarize_groups(1)
    assert (group.name, group.topics["ads"], statistics.group_count) == ("2.0", Counts(2, 1, 1, 1, 0, 2.5), 2)


def test_quotes_are_the_clearest_distinct_sentences():
    statistics = TopicStatistics(["ads"])
    text = "Nice app. The ads are so loud that I jump, every time! Bye."
    for index, score in enumerate([-0.7, -0.7]):
        statistics.add_review(f"same{index}", text, build_labels(score, 1))
    for index in range(5):
        statistics.add_review(f"weak{index}", f"Some ads {index}", build_labels(-0.1 * index - 0.1))
    [summary] = statistics.summarize_topics()
    expected = ["The ads are so loud that I jump, every time!", "Some ads 4", "Some ads 3"]
    assert [quote.text for quote in summary.quotes] == expected


def test_a_trend_covers_only_the_last_twelve_months():
    statistics = TopicStatistics(["ads"])
    for date, labels in ((dt.date(2025, 1, 1), build_labels(-1)), (dt.date(2025, 2, 1), {}), (dt.date(2026, 1, 1), {})):
        for _ in range(50):
            statistics.add_review("1", "Bad ads", labels, date=date)
    assert statistics.summarize_topics()[0].complaint_trend == Trend(0, "steady")


@pytest.mark.parametrize(
    ("months", "expected"),
    [
        ([(0, 100, 10), (1, 100, 20), (2, 100, 30)], Trend(10, "rising")),
        ([(0, 100, 30), (2, 100, 10)], Trend(-10, "falling")),
        ([(0, 10, 1), (1, 10, 2), (2, 10, 3)], Trend(10, "steady")),
        ([(0, 7, 7), (1, 3, 3), (5, 9, 9)], Trend(0, "steady")),
        ([(0, 5, 1), (10, 95, 0)], Trend(-2, "steady")),
        ([(0, 100, 10)], None),
    ],
)
def test_a_direction_needs_significance(months, expected):
    assert compute_trend(months) == expected


@given(st.dictionaries(st.integers(24_000, 24_011), st.lists(st.booleans(), min_size=1, max_size=8), min_size=2))
def test_the_slope_is_that_of_a_regression_on_reviews(flags_by_month):
    points = np.array([(month - 24_000, flag) for month, flags in flags_by_month.items() for flag in flags], float)
    trend = compute_trend([(month, len(flags), sum(flags)) for month, flags in flags_by_month.items()])
    assert trend.points_per_month == pytest.approx(100 * np.polyfit(*points.T, 1)[0], abs=0.006)
