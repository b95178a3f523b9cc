"""Runs one attempt of a job in a subprocess, and records its outcome. An interrupted attempt is retried."""

import datetime as dt
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from db.connection import Connection
from derlem.api.crawl_states import find_crawl_report
from derlem.api.jobs import Job, JobStatus, get_log_path
from derlem.api.project import Project
from derlem.api.requests import JobResult
from derlem.process import ERROR_PREFIX
from derlem.service import retention, webhook
from derlem.service.attempts import end_attempt, start_attempt
from derlem.service.digests import post_schedule_digest
from derlem.service.job_chaining import queue_next_step
from derlem.settings import Settings
from derlem_core.counts import format_count

logger = logging.getLogger("derlem")
_MAX_ATTEMPTS = 20
_POLL_INTERVAL_SECONDS = 0.5
_MAX_OUTCOME_LENGTH = 1000
# At shutdown, a service manager signals the job and its worker together, and the job may exit first.
_INTERRUPTED_EXIT_CODES = (-signal.SIGTERM, -signal.SIGINT, 128 + signal.SIGINT)
_SECRET_VARIABLES = ("DERLEM_TOKEN", "DERLEM_WEBHOOK_URL")


class JobInterruptedError(Exception):
    """Makes procrastinate retry the job."""


def run_job(project: Project, conn: Connection, job_id: int, stop_requested: threading.Event) -> None:
    """If `conn` breaks, the subprocess is stopped and the error is raised, so the job is also retried."""
    project = project.with_connection(conn)
    job = start_attempt(conn, job_id)
    if not job:
        return
    logger.info("Job %d: %s", job.id, job.command)
    if job.status == "cancelling":
        _finish_job(project, conn, job, "cancelled")
        return
    if job.attempts > _MAX_ATTEMPTS:
        _finish_job(project, conn, job, "failed", f"It was interrupted {_MAX_ATTEMPTS} times.")
        return

    exit_code, output = _run_subprocess(project, job, stop_requested)
    if exit_code == 0:
        result = JobResult.model_validate_json(output.splitlines()[-1])
        _finish_job(project, conn, job, "succeeded", result.summary, result)
    elif project.get_job(job.id).status == "cancelling":
        _finish_job(project, conn, job, "cancelled")
    elif stop_requested.is_set() or exit_code in _INTERRUPTED_EXIT_CODES:
        # If a later attempt has superseded this one, a retry would supersede that one in turn.
        if end_attempt(conn, job, "queued") or stop_requested.is_set():
            raise JobInterruptedError
    else:
        _finish_job(project, conn, job, "failed", _describe_failure(project, job, exit_code))


def _describe_failure(project: Project, job: Job, exit_code: int) -> str:
    if exit_code < 0:
        return f"It was killed by signal {-exit_code}, perhaps for memory."
    last_line = project.read_job_log(job.id).rstrip().rpartition("\n")[2]
    return last_line.removeprefix(ERROR_PREFIX)[:_MAX_OUTCOME_LENGTH]


def _finish_job(
    project: Project,
    conn: Connection,
    job: Job,
    status: JobStatus,
    outcome: str | None = None,
    result: JobResult | None = None,
) -> None:
    with conn.transaction():
        if not end_attempt(conn, job, status, outcome):
            return
        if result:
            _record_result(project, conn, job, result)
    logger.info("Job %d %s. %s", job.id, status, outcome or "")
    if status == "failed" and project.settings.webhook_url:
        webhook.post_failed_job(project.settings.webhook_url.get_secret_value(), project.get_job(job.id))
    if job.schedule_id and job.kind == "crawl" and status == "succeeded":
        post_schedule_digest(project, job.schedule_id)
    if job.schedule_id:
        retention.delete_old_products(project, job.schedule_id)
    retention.delete_old_jobs(project)


def _record_result(project: Project, conn: Connection, job: Job, result: JobResult) -> None:
    report = find_crawl_report(project, job.subject) if job.kind == "crawl" else None
    limit_note = None
    if report and not report["complete"]:
        limit_note = f"It stopped at its page limit, with {format_count(report['pages_left'], 'known page')} left."
    skip_reason = queue_next_step(project, conn, job, result)
    conn.execute(
        "UPDATE job SET outcome = %s, result_name = %s, partial = %s WHERE id = %s",
        [" ".join(filter(None, [result.summary, limit_note, skip_reason])), result.name, bool(limit_note), job.id],
    )


def _run_subprocess(project: Project, job: Job, stop_requested: threading.Event) -> tuple[int, bytes]:
    """Returns its exit code and its stdout. Its stderr goes to the job's log."""
    settings = project.settings
    settings.logs.mkdir(parents=True, exist_ok=True)
    working_directory = Path(job.context.get("working_directory", settings.home))
    with get_log_path(settings, job.id).open("ab", buffering=0) as log_file, tempfile.TemporaryFile() as output_file:
        log_file.write(f"Attempt {job.attempts}, {dt.datetime.now().astimezone():%Y-%m-%d %H:%M:%S %Z}\n".encode())
        with subprocess.Popen(  # leaving the block closes its stdin, which stops it, and waits for it
            [sys.executable, "-P", "-m", "derlem.service.job_process", job.kind, str(job.id)],
            stdin=subprocess.PIPE,
            stdout=output_file,
            stderr=log_file,
            cwd=working_directory if working_directory.is_dir() else settings.home,
            env=_build_environment(settings),
            start_new_session=True,
        ) as process:
            while process.poll() is None and not stop_requested.is_set() and _is_current_attempt(project, job):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_INTERVAL_SECONDS)
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)  # an orphaned browser
        output_file.seek(0)
        return process.returncode, output_file.read()


def _is_current_attempt(project: Project, job: Job) -> bool:
    current = project.get_job(job.id)
    return current.status == "running" and current.attempts == job.attempts


def _build_environment(settings: Settings) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name.upper() not in _SECRET_VARIABLES}
    environment["DERLEM_HOME"] = str(settings.home)
    environment["DERLEM_DATABASE_URL"] = settings.database_url.get_secret_value() if settings.database_url else ""
    return environment
