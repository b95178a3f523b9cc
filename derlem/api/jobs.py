"""Jobs: requests that wait for a worker. The `job` table records them, and procrastinate delivers their ids."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from derlem.api.base import ProjectBase
from derlem.api.crawls import CrawlRequest
from derlem.api.credentials import remove_credentials
from derlem.api.dataset_jobs import AuditJobRequest, PublishJobRequest
from derlem.api.datasets import ExportRequest
from derlem.api.display import Result, Table
from derlem.api.evaluation_jobs import EvaluateJobRequest, ExperimentsJobRequest, ScoreJobRequest
from derlem.api.job_reports import read_report
from derlem.api.requests import JobRequest, RequestError
from derlem.api.runs import is_finished_run
from derlem.api.source_jobs import ImportJobRequest, RemoveSourceJobRequest, UndoJobRequest
from derlem.api.topic_jobs import TopicsJobRequest
from derlem.api.training import TrainRequest
from derlem.settings import Settings
from derlem_core.errors import DerlemError, NotFoundError

if TYPE_CHECKING:
    from db.connection import Connection

JobStatus = Literal["queued", "running", "cancelling", "succeeded", "failed", "cancelled"]
TASK_NAME = "derlem.job"
MAX_QUEUED_JOBS = 1000
_MAX_LOG_BYTES = 200_000
_REQUEST_TYPES: dict[str, type[JobRequest[Any]]] = {
    request_type.job_kind: request_type
    for request_type in (
        CrawlRequest,
        ExportRequest,
        TrainRequest,
        ImportJobRequest,
        UndoJobRequest,
        RemoveSourceJobRequest,
        EvaluateJobRequest,
        ExperimentsJobRequest,
        ScoreJobRequest,
        AuditJobRequest,
        PublishJobRequest,
        TopicsJobRequest,
    )
}
_SOURCE_WRITING_KINDS = ("crawl", "import", "undo", "remove")


@dataclass(frozen=True)
class Job(Result):
    id: int
    kind: str
    subject: str
    """The source, export or run that it works on."""
    request: dict[str, Any] = field(repr=False)  # a URL in it may have a password
    """The stored values, which `parse_request` validates."""
    context: dict[str, Any] = field(repr=False)
    schedule_id: int | None
    status: JobStatus
    attempts: int
    created_at: dt.datetime
    started_at: dt.datetime | None
    finished_at: dt.datetime | None
    outcome: str | None
    progress: dict[str, Any] | None
    """While it runs: the `stage`, the counts `done` and `total`, and the time left as `estimate`."""
    result_name: str | None
    """The export or the run that it wrote."""
    partial: bool
    """Whether it is a crawl that stopped at its page limit."""

    @property
    def lock_name(self) -> str:
        """Jobs with the same lock never run concurrently."""
        return f"crawl {self.subject}" if self.kind in _SOURCE_WRITING_KINDS else f"job {self.id}"

    @property
    def command(self) -> str:
        return remove_credentials(_REQUEST_TYPES[self.kind].format_command(self.request))

    def parse_request(self) -> JobRequest[Any]:
        return _REQUEST_TYPES[self.kind].parse(**self.request)

    def to_dict(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name not in ("request", "context")}
        return values | {"command": self.command}


JOB_COLUMNS = ", ".join(column.name for column in fields(Job))


def query_jobs(conn: Connection, statement: str, parameters: Sequence[Any] = ()) -> list[Job]:
    """`statement` must return `JOB_COLUMNS`."""
    from psycopg.rows import class_row

    return conn.cursor(row_factory=class_row(Job)).execute(statement, parameters).fetchall()


def insert_job(
    conn: Connection, request: JobRequest[Any], subject: str, schedule_id: int | None = None, **context: Any
) -> Job:
    """Queues `request` without checking it. A schedule's invalid step then fails as a job, and calls the webhook."""
    from psycopg.types.json import Jsonb

    with conn.transaction():
        [(queued_count,)] = conn.execute("SELECT count(*) FROM job WHERE status = 'queued'")
        if queued_count >= MAX_QUEUED_JOBS and schedule_id is None:
            raise DerlemError(f"{queued_count:,} jobs are waiting already: start a worker, or cancel some")
        [job] = query_jobs(
            conn,
            f"""INSERT INTO job (kind, subject, request, context, schedule_id) VALUES (%s, %s, %s, %s, %s)
                RETURNING {JOB_COLUMNS}""",
            [request.job_kind, subject, Jsonb(request.to_dict()), Jsonb(context), schedule_id],
        )
        defer_job(conn, job)
    return job


def defer_job(conn: Connection, job: Job) -> None:
    """Sends the message that delivers `job` to a worker."""
    import procrastinate

    app = procrastinate.App(connector=procrastinate.SyncPsycopgConnector())
    queue_name = _REQUEST_TYPES[job.kind].queue_name
    app.configure_task(TASK_NAME, queue=queue_name, lock=job.lock_name, connection=conn).defer(number=job.id)


def format_progress(progress: Mapping[str, Any]) -> str:
    counts = [f"{progress[key]:,}" for key in ("done", "total") if progress["total"] or progress[key]]
    details = ", ".join(filter(None, [" of ".join(counts), progress["estimate"]]))
    return f"{progress['stage']}: {details}" if details else progress["stage"]


def get_log_path(settings: Settings, job_id: int) -> Path:
    return settings.logs / f"{job_id}.log"


class JobMethods(ProjectBase):
    def submit_job(self, request: JobRequest[Any], *, reuse: bool = False) -> Job:
        """Checks a request, and queues it for a worker, which resolves relative paths from the current directory.

        With `reuse`, an equal job that is queued or running is returned instead.
        """
        if not isinstance(request, JobRequest):
            type_names = ", ".join(request_type.__name__ for request_type in _REQUEST_TYPES.values())
            raise RequestError(f"request must be one of {type_names}, not {type(request).__name__}")
        subject, prepared_request = request.prepare_job(self)
        return self._queue_job(prepared_request, subject, None, {"working_directory": str(Path.cwd())}, reuse=reuse)

    def repeat_job(self, job_id: int) -> Job:
        """Queues a finished job's request again. An unfinished crawl or run resumes, and a schedule's steps go on."""
        job = self.get_job(job_id)
        if not job.finished_at:
            raise DerlemError(f"job {job_id} has not ended: it is {job.status}")
        request = job.parse_request()
        if isinstance(request, CrawlRequest):
            request = request.model_copy(update={"restart": False})
        elif isinstance(request, TrainRequest) and not is_finished_run(out := request.get_run_directory(self, job)):
            request = request.model_copy(update={"out": out})
        request.prepare_job(self)
        return self._queue_job(request, job.subject, job.schedule_id, job.context, reuse=True)

    def get_job(self, job_id: int) -> Job:
        if not (jobs := self._select_jobs("id = %s", [job_id])):
            raise NotFoundError(f"there is no job {job_id}")
        return jobs[0]

    def list_jobs(
        self,
        limit: int = 50,
        before: int | None = None,
        *,
        subject: str | None = None,
        kind: str | None = None,
        status: str | None = None,
    ) -> Table[Job]:
        """The newest first. `before` is a job's id."""
        filters = {name: value for name, value in {"subject": subject, "kind": kind, "status": status}.items() if value}
        condition = " AND ".join([*(f"{name} = %s" for name in filters), "id < %s"])
        return self._select_jobs(f"{condition} ORDER BY id DESC LIMIT %s", [*filters.values(), before or 2**62, limit])

    def list_unfinished_jobs(self) -> Table[Job]:
        """The oldest first."""
        return self._select_jobs("finished_at IS NULL ORDER BY id", [])

    def cancel_job(self, job_id: int) -> Job:
        """A running job stops within about a second. The reviews that it has stored stay."""
        with self.connect() as conn:
            jobs = query_jobs(
                conn,
                f"""UPDATE job SET status = CASE WHEN status = 'queued' THEN 'cancelled' ELSE 'cancelling' END,
                        finished_at = CASE WHEN status = 'queued' THEN now() END
                    WHERE id = %s AND finished_at IS NULL RETURNING {JOB_COLUMNS}""",
                [job_id],
            )
        if not jobs:
            raise DerlemError(f"job {job_id} has ended already: it is marked {self.get_job(job_id).status}")
        return jobs[0]

    def read_job_log(self, job_id: int) -> str:
        """The last 200 KB of the job's log."""
        try:
            with get_log_path(self.settings, self.get_job(job_id).id).open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _MAX_LOG_BYTES))
                return remove_credentials(file.read().decode(errors="replace"))
        except FileNotFoundError:
            return ""

    def read_job_report(self, job_id: int) -> dict[str, Any] | None:
        """What an import, an audit, a topics job or a scoring job found. None for other jobs, and after an erasure."""
        job = self.get_job(job_id)
        return read_report(self.settings, job.id) if job.status == "succeeded" else None

    def _queue_job(
        self, request: JobRequest[Any], subject: str, schedule_id: int | None, context: dict[str, Any], *, reuse: bool
    ) -> Job:
        from psycopg.types.json import Jsonb

        with self.connect() as conn, conn.transaction():
            if reuse:
                conn.execute("SELECT pg_advisory_xact_lock(hashtext('derlem submission'), 0)")
                if equal_jobs := self.with_connection(conn)._select_jobs(
                    "status IN ('queued', 'running') AND kind = %s AND request = %s",
                    [request.job_kind, Jsonb(request.to_dict())],
                ):
                    return equal_jobs[0]
            return insert_job(conn, request, subject, schedule_id, **context)

    def _select_jobs(self, condition: str, parameters: Sequence[Any]) -> Table[Job]:
        with self.connect() as conn:
            return Table(query_jobs(conn, f"SELECT {JOB_COLUMNS} FROM job WHERE {condition}", parameters))
