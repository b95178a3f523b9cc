"""The summary of a corpus's topics, as tables of text and as one HTML page that loads nothing from elsewhere."""

from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from derlem_core.charts import render_column_chart
from derlem_core.counts import format_count
from training.topics.statistics import Counts, GroupSummary, TopicSummary, Trend

_PLOTTED_MONTH_COUNT = 24


@dataclass(frozen=True)
class CorpusSummary:
    name: str
    """Of the source, export or file."""
    language: str
    reviews: int
    mean_rating: float | None
    rating_max: float | None
    proposed: bool
    """True if the user named no topics."""
    topics: list[TopicSummary]
    group_by: str | None
    groups: list[GroupSummary]
    group_count: int
    """`groups` has only the largest."""

    def format_topic_rows(self) -> list[dict[str, str]]:
        """A column is omitted if the corpus lacks its ratings or dates."""
        rows = []
        for topic in self.topics:
            row = {
                "Topic": topic.name,
                "Reviews": f"{topic.mentions:,}",
                "Share": f"{topic.share:.1%}",
                "Positive": _format_fraction(topic.positive, topic.mentions),
                "Negative": _format_fraction(topic.negative, topic.mentions),
            }
            if self.mean_rating is not None:
                row["Mean rating"] = _format_rating(topic.mean_rating)
            if topic.trend and topic.complaint_trend:
                row |= {"Trend": _format_trend(topic.trend), "Complaints": _format_trend(topic.complaint_trend)}
            rows.append(row)
        return rows

    def format_group_rows(self) -> list[dict[str, str]]:
        """A topic's cell has its share of the group's reviews and, in parentheses, the share that complain of it."""
        return [
            {"Group": group.name, "Reviews": f"{group.reviews:,}", "Mean rating": _format_rating(group.mean_rating)}
            | {
                f"{topic.name} (negative)": _format_shares(group.topics[topic.name], group.reviews)
                for topic in self.topics
            }
            for group in self.groups
        ]

    def render_month_charts(self, topic: TopicSummary) -> list[Markup]:
        """The monthly shares of reviews that mention `topic`, and that complain of it. An empty chart is omitted."""
        months = topic.months[-_PLOTTED_MONTH_COUNT:]
        series = {
            "% that mention it": [(month.month, 100 * month.share) for month in months],
            "% that complain of it": [(month.month, 100 * month.negative / month.reviews) for month in months],
        }
        return [
            render_column_chart(columns, label)
            for label, columns in series.items()
            if len(columns) > 1 and any(share for _, share in columns)
        ]

    def render_html(self) -> str:
        environment = Environment(
            loader=PackageLoader("training.topics", "."), autoescape=True, undefined=StrictUndefined
        )
        environment.filters["format_count"] = format_count
        return environment.get_template("report.html.jinja").render(summary=self)


def _format_fraction(count: int, total: int) -> str:
    return f"{count / total:.0%}" if total else "-"


def _format_rating(rating: float | None) -> str:
    return "-" if rating is None else f"{rating:.2f}"


def _format_trend(trend: Trend) -> str:
    digits = 1 if abs(trend.points_per_month) >= 0.1 else 2
    return "steady" if trend.direction == "steady" else f"{trend.direction} {trend.points_per_month:+.{digits}f}"


def _format_shares(counts: Counts, review_count: int) -> str:
    return f"{counts.share:.0%} ({_format_fraction(counts.negative, review_count)})"
