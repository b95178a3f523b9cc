"""Deletes old jobs with their logs, old uploads, and the exports and runs beyond a schedule's `keep`."""

import datetime as dt
from contextlib import suppress

from derlem.api.job_reports import get_report_path
from derlem.api.jobs import get_log_path
from derlem.api.project import Project
from derlem.api.requests import RequestError
from derlem.api.runs import delete_run, is_finished_run
from derlem.api.uploads import delete_old_uploads
from derlem.service.products import FINISHED_RUN, UNFINISHED_RUN, delete_product, is_product, list_products
from derlem_core.errors import DerlemError

_MAX_JOB_AGE = dt.timedelta(days=90)
_MAX_JOB_COUNT = 2000


def delete_old_jobs(project: Project) -> None:
    with project.connect() as conn:
        deleted_rows = conn.execute(
            """DELETE FROM job WHERE finished_at < now() - %s OR finished_at IS NOT NULL AND id <= (
                   SELECT id FROM job ORDER BY id DESC OFFSET %s LIMIT 1) RETURNING id""",
            [_MAX_JOB_AGE, _MAX_JOB_COUNT],
        ).fetchall()
    for (job_id,) in deleted_rows:
        get_log_path(project.settings, job_id).unlink(missing_ok=True)
        get_report_path(project.settings, job_id).unlink(missing_ok=True)


def delete_unused_uploads(project: Project) -> None:
    delete_old_uploads(project.settings, (job.request.get("upload") for job in project.list_unfinished_jobs()))


def delete_orphaned_reports(project: Project) -> None:
    """The reports of a removed source quote its reviews."""
    with project.connect() as conn:
        rows = conn.execute(
            """SELECT id FROM job WHERE kind IN ('import', 'topics') AND status = 'succeeded'
               AND NOT EXISTS (SELECT FROM source WHERE name = subject AND source.created_at <= job.finished_at)"""
        ).fetchall()
    for (job_id,) in rows:
        get_report_path(project.settings, job_id).unlink(missing_ok=True)


def delete_old_products(project: Project, schedule_id: int) -> None:
    """Deletes only what this schedule alone created, and nothing that an unfinished job or run requires."""
    schedule = next((schedule for schedule in project.list_schedules() if schedule.id == schedule_id), None)
    if not schedule or not schedule.keep:
        return
    required_names = _list_required_names(project)
    with project.connect() as conn:
        for kind in (*schedule.versions, FINISHED_RUN, UNFINISHED_RUN):
            for name in list_products(conn, schedule.id, kind)[schedule.keep :]:
                if name in required_names:
                    continue
                delete_product(conn, schedule.id, name)
                run_directory = project.settings.runs / name
                if kind == UNFINISHED_RUN and is_finished_run(run_directory):
                    continue  # a user has resumed and finished it
                if kind in (FINISHED_RUN, UNFINISHED_RUN):
                    delete_run(project, run_directory)
                elif not is_product(conn, name):
                    _remove_temporary_export(project, name)


def check_not_required(project: Project, name: str) -> None:
    """`name` is that of an export's or a run's directory."""
    if name in _list_required_names(project):
        raise DerlemError(f"{name} is in use by an unfinished job or run: wait for it, or cancel it")


def _list_required_names(project: Project) -> set[str]:
    names: set[str] = set()
    for job in project.list_unfinished_jobs():
        with suppress(RequestError):  # such a job fails before it reads anything
            names |= job.parse_request().list_required_names(project, job)
    for run in project.list_runs():
        if run.is_training:
            names |= {run.name, run.export_name}
    return names


def _remove_temporary_export(project: Project, name: str) -> None:
    path = (project.settings.exports / name).resolve()
    if any(record.path == path and record.temporary for record in project.list_datasets()):
        with suppress(DerlemError):  # it contains a user's files
            project.remove_dataset(path)
