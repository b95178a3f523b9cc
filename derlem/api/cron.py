"""Evaluates cron expressions in a time zone."""

import datetime as dt
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import tzlocal
from cronsim import CronSim, CronSimError

from derlem_core.errors import DerlemError

_ALIASES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def get_local_timezone() -> str:
    return tzlocal.get_localzone_name() or "UTC"


def load_timezone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise DerlemError(f"{name!r} is not a time zone such as Europe/Istanbul") from None


def compute_next_run(cron: str, timezone: str, after: dt.datetime) -> dt.datetime:
    """As in Debian's cron, a fixed time is neither skipped nor repeated when daylight saving time changes."""
    zone = load_timezone(timezone)
    expression = _ALIASES.get(cron, cron)
    try:
        if len(expression.split()) != 5:  # cronsim accepts a sixth field for seconds
            raise CronSimError("it needs five fields")
        times = (time.astimezone(dt.UTC) for time in CronSim(expression, after.astimezone(zone)))
        return next(time for time in times if time > after)
    except (CronSimError, StopIteration) as error:
        cause = str(error) or "it matches no date"
        raise DerlemError(f'{cron!r} is not a cron expression such as "0 3 * * *": {cause}') from None
