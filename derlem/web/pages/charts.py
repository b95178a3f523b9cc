"""Lays out charts in percent of their area, so that their marks scale to any width while their text does not."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_MAX_X_TICKS = 4
_Y_INTERVAL_COUNT = 4

Values = Sequence[float | None]


class Tick(NamedTuple):
    position: float
    label: str


class Point(NamedTuple):
    x: float
    y: float
    """From the top."""
    label: str
    value: float


@dataclass(frozen=True)
class Chart:
    title: str
    series: dict[str, list[Point]]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    slot_width: float
    has_columns: bool


def _select_y_ticks(low: float, high: float) -> list[float]:
    """Round values that span `low` to `high`."""
    if math.isclose(low, high, abs_tol=1e-9):
        high = low + max(1, abs(low) / 10)
    rough_step = (high - low) / _Y_INTERVAL_COUNT
    magnitude = 10 ** math.floor(math.log10(rough_step))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= rough_step * (1 - 1e-9))
    return [number * step for number in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _format_tick(value: float) -> str:
    for divisor, suffix in ((1e6, "M"), (1e3, "k")):
        if abs(value) >= divisor:
            return f"{value / divisor:g}{suffix}"
    return f"{value:g}"


def build_chart(
    title: str, labels: Sequence[str], series: Mapping[str, Values], *, has_columns: bool = False
) -> Chart | None:
    """Each series has a value for each of the first `labels`. None if no value is finite."""
    finite_series = {
        name: [(index, value) for index, value in enumerate(values) if value is not None and math.isfinite(value)]
        for name, values in series.items()
    }
    if not (all_values := [value for points in finite_series.values() for _, value in points]):
        return None
    tick_values = _select_y_ticks(0 if has_columns else min(all_values), max(all_values))
    slot_width = 100 / len(labels)

    def get_x(index: int) -> float:
        return round((index + 0.5) * slot_width, 2)

    def get_y(value: float) -> float:
        return round(100 * (tick_values[-1] - value) / (tick_values[-1] - tick_values[0]), 2)

    tick_step = math.ceil(len(labels) / _MAX_X_TICKS)
    return Chart(
        title=title,
        series={
            name: [Point(get_x(index), get_y(value), labels[index], value) for index, value in points]
            for name, points in finite_series.items()
        },
        x_ticks=[Tick(get_x(index), labels[index]) for index in range((tick_step - 1) // 2, len(labels), tick_step)],
        y_ticks=[Tick(get_y(value), _format_tick(value)) for value in tick_values],
        slot_width=slot_width,
        has_columns=has_columns,
    )
