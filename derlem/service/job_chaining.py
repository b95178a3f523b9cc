"""Queues a schedule's next step when one of its jobs succeeds: each export, and then the training."""

from db.connection import Connection
from derlem.api.datasets import ExportRequest
from derlem.api.jobs import Job, insert_job
from derlem.api.project import Project
from derlem.api.requests import JobResult
from derlem.api.schedules import Schedule
from derlem.api.training import TrainRequest
from derlem.service.products import FINISHED_RUN, UNFINISHED_RUN, list_products, record_product


def queue_next_step(project: Project, conn: Connection, job: Job, result: JobResult) -> str | None:
    """Call it in the transaction that ends `job`, so that no step is queued twice. Returns why a step is skipped."""
    project = project.with_connection(conn)
    schedule_id = project.get_job(job.id).schedule_id  # the schedule may have been removed meanwhile
    if schedule_id is None:
        return None
    schedule = project.get_schedule(schedule_id)
    if job.kind == "crawl":
        return _queue_first_export(project, conn, schedule)

    assert result.name
    revision = job.context["revision"]
    request = job.parse_request()
    if not isinstance(request, ExportRequest):
        record_product(conn, schedule.id, FINISHED_RUN, result.name)
        _record_done_revision(conn, schedule, revision)
        return None

    record_product(conn, schedule.id, request.version, result.name)
    if remaining_versions := job.context["remaining_versions"]:
        _queue_export(conn, schedule, remaining_versions, revision)
        return None
    if not schedule.config:
        _record_done_revision(conn, schedule, revision)
        return None
    return _queue_training(project, conn, schedule, TrainRequest(export=result.name, config=schedule.config), revision)


def _queue_first_export(project: Project, conn: Connection, schedule: Schedule) -> str | None:
    if not schedule.versions:
        return None
    revision = project.get_source_revision(schedule.source)
    if revision == (schedule.done_revision or 0):
        return "Nothing changed, so nothing is exported."
    _queue_export(conn, schedule, schedule.versions, revision)
    return None


def _queue_export(conn: Connection, schedule: Schedule, versions: list[str], revision: int) -> None:
    request = ExportRequest(version=versions[0], sources=[schedule.source], temporary=True)
    insert_job(conn, request, schedule.source, schedule.id, remaining_versions=versions[1:], revision=revision)


def _queue_training(
    project: Project, conn: Connection, schedule: Schedule, request: TrainRequest, revision: int
) -> str | None:
    if any(name.startswith(f"{request.export}-") for name in list_products(conn, schedule.id, FINISHED_RUN)):
        _record_done_revision(conn, schedule, revision)
        return "It has been trained on already."
    training_jobs = [
        job for job in project.list_unfinished_jobs() if job.schedule_id == schedule.id and job.kind == "train"
    ]
    if any(job.subject == request.export for job in training_jobs):
        return "It is being trained on already."
    for superseded_job in training_jobs:
        if superseded_job.status == "queued":
            project.cancel_job(superseded_job.id)
    job = insert_job(conn, request, request.export, schedule.id, revision=revision)
    record_product(conn, schedule.id, UNFINISHED_RUN, request.get_run_directory(project, job).name)
    return None


def _record_done_revision(conn: Connection, schedule: Schedule, revision: int) -> None:
    statement = "UPDATE schedule SET done_revision = greatest(done_revision, %s) WHERE id = %s"
    conn.execute(statement, [revision, schedule.id])
