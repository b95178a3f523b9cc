"""Groups dates into consecutive periods, whose length suits the span that they cover."""

import datetime as dt
from dataclasses import dataclass

MAX_PERIODS = 72
_DAY_STEPS = {1: "day", 7: "week"}
_MONTH_STEPS = {1: "month", 3: "quarter", 12: "year", 120: "decade", 2400: "200 years"}


@dataclass(frozen=True)
class PeriodScale:
    unit: str
    step: int
    counts_months: bool
    """Whether `step` is in months. Otherwise it is in days."""

    def get_number(self, date: dt.date) -> int:
        """Consecutive periods have consecutive numbers. A week starts on Monday."""
        return (date.year * 12 + date.month - 1 if self.counts_months else date.toordinal() - 1) // self.step

    def format_label(self, number: int) -> str:
        if not self.counts_months:
            return dt.date.fromordinal(number * self.step + 1).isoformat()
        year, month_index = divmod(number * self.step, 12)
        return {"month": f"{year}-{month_index + 1:02}", "quarter": f"{year} Q{month_index // 3 + 1}"}.get(
            self.unit, str(year)
        )


def select_scale(first: dt.date, last: dt.date) -> PeriodScale:
    """The shortest period of which at most `MAX_PERIODS` cover both dates."""
    scales = [PeriodScale(unit, step, counts_months=False) for step, unit in _DAY_STEPS.items()]
    scales += [PeriodScale(unit, step, counts_months=True) for step, unit in _MONTH_STEPS.items()]
    return next(scale for scale in scales if scale.get_number(last) - scale.get_number(first) < MAX_PERIODS)
