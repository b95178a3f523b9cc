"""Records a running job's progress in its row, and in its log."""

import time
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.types.json import Jsonb

from db.connection import Connection
from derlem.api.jobs import Job, format_progress
from derlem.api.time_estimates import TimeEstimator
from derlem.progress import ProgressDisplay
from derlem.terminal import print_note
from derlem_core.events import Event, Step

_UPDATE_INTERVAL_SECONDS = 1
_LOG_INTERVAL_SECONDS = 15


class ProgressRecorder:
    """The listener of a job's process."""

    def __init__(self, conn: Connection, job: Job) -> None:
        self._conn = conn
        self._job = job
        self._display = ProgressDisplay()
        self._stage: str | None = None
        self._estimator = TimeEstimator()
        self._last_page_number: int | None = None
        self._update_time = 0.0
        self._log_time = time.monotonic()

    def __call__(self, event: Event) -> None:
        if not isinstance(event, Step):
            self._display(event)
            return
        now = time.monotonic()
        if event.stage != self._stage:
            self._stage = event.stage
            self._estimator = TimeEstimator()
        elif now - self._update_time < _UPDATE_INTERVAL_SECONDS:
            return
        self._update_time = now
        progress = self._build_progress(event, now)
        if now - self._log_time > _LOG_INTERVAL_SECONDS:
            self._log_time = now
            print_note(format_progress(progress))
        with suppress(psycopg.OperationalError):  # the worker detects a lost database, and requeues the job
            self._conn.execute("UPDATE job SET progress = %s WHERE id = %s", [Jsonb(progress), self._job.id])

    def _build_progress(self, step: Step, now: float) -> dict[str, Any]:
        progress = {"stage": step.stage, "done": step.done, "total": step.total, "estimate": None}
        if not step.total:
            return progress
        total = step.total
        if max_pages := self._job.request.get("max_pages"):
            self._last_page_number = self._last_page_number or step.done + max_pages
            total = min(total, self._last_page_number)
        self._estimator.add_sample(now, step.done, total)
        return progress | {"total": total, "estimate": self._estimator.format_estimate()}
