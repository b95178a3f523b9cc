"""Formats the measurements as Markdown, for docs/performance.md."""

import textwrap

from benchmarks.commands.coverage import SKIP_REASONS
from benchmarks.commands.measurement import Measurement

COLUMNS = ("Command, small", "Command, large", "Method, small", "Method, large")
_QUICK_SECONDS = 0.05
_LINE_WIDTH = 120

Measurements = dict[str, dict[str, Measurement]]
"""By an operation's label, and then by column."""


def format_measurement(measurement: Measurement | None) -> str:
    if measurement is None:
        return ""
    values = (measurement.seconds, measurement.cpu_seconds)
    return " / ".join(f"{value:.{2 if value < 1 else 1}f}" for value in values)


def format_report(measurements: Measurements) -> str:
    """Quick methods that have no command are listed below the table."""
    lines = [f"| Operation | {' | '.join(COLUMNS)} |", f"|---|{'---:|' * len(COLUMNS)}"]
    quick_labels = []
    for label, row in measurements.items():
        if all(column.startswith("Method") and cell.seconds < _QUICK_SECONDS for column, cell in row.items()):
            quick_labels.append(label)
        else:
            lines.append(f"| {label} | {' | '.join(format_measurement(row.get(column)) for column in COLUMNS)} |")
    skipped = "; ".join(f"`{name.removeprefix('Project.')}`, since {reason}" for name, reason in SKIP_REASONS.items())
    paragraphs = [f"Under {_QUICK_SECONDS} s: {', '.join(quick_labels)}."] if quick_labels else []
    paragraphs.append(f"Not timed: {skipped}.")
    return "\n\n".join(["\n".join(lines), *(textwrap.fill(paragraph, _LINE_WIDTH) for paragraph in paragraphs)])
