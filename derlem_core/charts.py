"""SVG charts for HTML reports. They are inline, so a report loads nothing from elsewhere."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from xml.etree import ElementTree

import leather
from markupsafe import Markup

Points = Sequence[tuple[float, float]]

COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")  # Okabe and Ito's color-blind palette
_WIDTH = 500
_HEIGHT = 280
_MAX_TICKS = 10


def render_line_chart(series: Mapping[str, Points], x_label: str, y_label: str, *, from_zero: bool = False) -> Markup:
    """One line per series. The result is empty with fewer than two x values, or a y that is not finite."""
    x_values = [x for points in series.values() for x, _ in points]
    y_values = [y for points in series.values() for _, y in points]
    if len(set(x_values)) < 2 or not all(map(math.isfinite, y_values)):
        return Markup()
    chart = leather.Chart()
    for (name, points), color in zip(series.items(), cycle(COLORS)):
        chart.add_line(points, name=name, stroke_color=color)
    x_min = math.floor(min(x_values))
    x_max = math.ceil(max(x_values))
    chart.add_x_scale(x_min, x_max)
    chart.add_x_axis(name=x_label, ticks=list(range(x_min, x_max + 1, (x_max - x_min) // _MAX_TICKS + 1)))
    if from_zero:
        chart.add_y_scale(0, max(1, *y_values) * 1.05)
    else:
        chart.add_y_scale(math.floor(min(y_values)), math.floor(max(y_values)) + 1)
    chart.add_y_axis(name=y_label)
    return _render_svg(chart, f"{y_label} by {x_label}")


def render_column_chart(columns: Sequence[tuple[str, float]], y_label: str) -> Markup:
    """One column per label and value. The result is empty without columns."""
    if not columns:
        return Markup()
    chart = leather.Chart()
    chart.add_columns(columns, fill_color=COLORS[0])
    chart.add_x_axis(ticks=[label for label, _ in columns[:: len(columns) // (_MAX_TICKS + 1) + 1]])
    chart.add_y_axis(name=y_label)
    return _render_svg(chart, y_label)


def _render_svg(chart: leather.Chart, label: str) -> Markup:
    # leather's `to_svg` has a fixed size, and displays the chart instead of returning it inside a notebook.
    root = ElementTree.Element("svg", {"viewBox": f"0 0 {_WIDTH} {_HEIGHT}", "role": "img", "aria-label": label})
    root.append(chart.to_svg_group(_WIDTH, _HEIGHT))
    return Markup(ElementTree.tostring(root, encoding="unicode"))
