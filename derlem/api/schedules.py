"""Schedules, each of which repeats a source's crawl and may then export and train."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.crawls import CrawlRequest
from derlem.api.display import Result, Table
from derlem.api.requests import PathOrName, Reference, References, Request
from derlem.api.training import load_config
from derlem_core.errors import NotFoundError

if TYPE_CHECKING:
    from db.connection import Connection

_DEFAULT_TRAINING_VERSION = "v2.2"
# The fields of `ScheduleRequest` that it passes to each `CrawlRequest`.
_CRAWL_FIELDS = {"new_only", "delay"}
_EQUAL_SCHEDULE_CLAUSE = """
WHERE (source_id, cron, timezone, crawl_request, versions, config, keep, digest_revision IS NOT NULL)
    IS NOT DISTINCT FROM (%s, %s, %s, %s, %s::text[], %s, %s, %s)
"""


@dataclass(frozen=True)
class Schedule(Result):
    id: int
    source: str
    cron: str
    timezone: str
    crawl_request: dict[str, Any]
    """The stored values, which `parse_crawl_request` validates."""
    versions: list[str]
    config: str | None
    keep: int | None
    next_run: dt.datetime | None
    done_revision: int | None
    """The source's revision when all the steps last succeeded."""
    digest_revision: int | None
    """The source's revision at the last digest, or None if the schedule posts none."""

    @property
    def paused(self) -> bool:
        return self.next_run is None

    def parse_crawl_request(self) -> CrawlRequest:
        return CrawlRequest.parse(source=self.source, **self.crawl_request)

    def to_dict(self) -> dict[str, Any]:
        next_run = self.next_run
        with suppress(ZoneInfoNotFoundError):
            next_run = next_run and next_run.astimezone(ZoneInfo(self.timezone))
        return {
            "id": self.id,
            "source": self.source,
            "cron": self.cron,
            "timezone": self.timezone,
            **self.parse_crawl_request().model_dump(include=_CRAWL_FIELDS),
            "versions": self.versions,
            "config": self.config,
            "keep": self.keep,
            "digest": self.digest_revision is not None,
            "next_run": next_run,
            "paused": self.paused,
        }


class ScheduleRequest(Request):
    source: Reference = Field(description="A source, or a site or URL to create one from.")
    cron: str
    timezone: str | None = Field(default=None, description="By default, this machine's.")
    new_only: bool = False
    delay: float = Field(default=1.0, ge=0, le=3600)
    versions: References = Field(default=[], description="The versions or recipe files to export.")
    config: Reference | None = Field(default=None, description="A generator to train on the last export.")
    keep: int | None = Field(default=None, ge=1, le=10**6)
    digest: bool = Field(default=False, description="Post a digest of the changes to the webhook after each crawl.")
    now: bool = False
    base_url: str | None = None
    lang: str | None = None
    reuse: bool = Field(default=False, description="An equal schedule is returned instead of adding another.")


def select_schedules(conn: Connection, clauses: str, parameters: Sequence[Any] = ()) -> list[Schedule]:
    from psycopg.rows import class_row

    columns = ", ".join(f"schedule.{column.name}" for column in fields(Schedule) if column.name != "source")
    query = f"SELECT source.name AS source, {columns} FROM schedule JOIN source ON source.id = source_id {clauses}"
    return conn.cursor(row_factory=class_row(Schedule)).execute(query, parameters).fetchall()


def get_database_time(conn: Connection) -> dt.datetime:
    """The workers' clocks may differ, so schedules use the database's."""
    time: dt.datetime = conn.execute("SELECT clock_timestamp()").fetchall()[0][0]
    return time


def _resolve_toml_path(name: str) -> str:
    """A worker has another working directory."""
    return str(Path(name).expanduser().resolve()) if name.lower().endswith(".toml") else name


class ScheduleMethods(ProjectBase):
    def add_schedule(self, source: PathOrName, cron: str, **options: Any) -> Schedule:
        """Crawls a source at set times, while a worker runs. `options` are fields of `ScheduleRequest`."""
        from psycopg.types.json import Jsonb

        from db.sources import find_source
        from derlem.api.crawl_plans import resolve_plan
        from derlem.api.cron import compute_next_run, get_local_timezone

        request = ScheduleRequest.parse(source=source, cron=cron, **options)
        versions = list(map(_resolve_toml_path, request.versions))
        for version in versions:
            from cleaning import recipe  # it imports Polars

            recipe.load(version)
        config = request.config and _resolve_toml_path(request.config)
        if config:
            load_config("generator", config)
            versions = versions or [_DEFAULT_TRAINING_VERSION]
        timezone = request.timezone or get_local_timezone()
        crawl_request = CrawlRequest.parse(**request.model_dump(include=_CRAWL_FIELDS))

        with self.connect() as conn, conn.transaction():
            now = get_database_time(conn)
            next_run = compute_next_run(request.cron, timezone, now)
            # An existing source takes precedence over a site of the same name.
            target, source_name = (
                (None, request.source) if find_source(conn, request.source) else (request.source, None)
            )
            plan = resolve_plan(conn, self.settings, target, source_name, request.lang, {"base_url": request.base_url})
            # This locks the source, so concurrent calls see each other's schedules.
            scheduled_source = plan.ensure_source(conn)
            crawl_options = Jsonb(crawl_request.to_dict())
            values = [scheduled_source.id, request.cron, timezone, crawl_options, versions, config, request.keep]
            if request.reuse and (equal := select_schedules(conn, _EQUAL_SCHEDULE_CLAUSE, [*values, request.digest])):
                return equal[0]
            [(schedule_id,)] = conn.execute(
                """INSERT INTO schedule (
                       source_id, cron, timezone, crawl_request, versions, config, keep, digest_revision, next_run
                   ) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s) RETURNING id""",
                [*values, scheduled_source.revision if request.digest else None, now if request.now else next_run],
            )
            return self.with_connection(conn).get_schedule(schedule_id)

    def list_schedules(self) -> Table[Schedule]:
        with self.connect() as conn:
            return Table(select_schedules(conn, "ORDER BY schedule.id"))

    def get_schedule(self, schedule_id: int) -> Schedule:
        with self.connect() as conn:
            schedules = select_schedules(conn, "WHERE schedule.id = %s", [schedule_id])
        if not schedules:
            raise NotFoundError(f"there is no schedule {schedule_id}")
        return schedules[0]

    def pause_schedule(self, schedule_id: int) -> Schedule:
        """Stops a schedule from starting new crawls."""
        with self.connect() as conn:
            conn.execute("UPDATE schedule SET next_run = NULL WHERE id = %s", [schedule_id])
        return self.get_schedule(schedule_id)

    def resume_schedule(self, schedule_id: int) -> Schedule:
        """Lets a paused schedule run again, from its next time."""
        from derlem.api.cron import compute_next_run

        schedule = self.get_schedule(schedule_id)
        if schedule.paused:
            with self.connect() as conn:
                next_run = compute_next_run(schedule.cron, schedule.timezone, get_database_time(conn))
                conn.execute("UPDATE schedule SET next_run = %s WHERE id = %s", [next_run, schedule_id])
        return self.get_schedule(schedule_id)

    def remove_schedule(self, schedule_id: int) -> None:
        """Deletes a schedule. Its exports and runs stay."""
        schedule = self.get_schedule(schedule_id)
        with self.connect() as conn:
            conn.execute("DELETE FROM schedule WHERE id = %s", [schedule.id])
