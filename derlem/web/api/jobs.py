"""Lists, cancels and repeats jobs."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from derlem.api.plain_settings import check_plain_overrides, list_recipe_settings
from derlem.web.dependencies import PooledProject
from derlem.web.parameters import After, Limit, Page, QueryText, RowId, check_choice
from derlem_core.errors import DerlemError, NotFoundError

router = APIRouter(tags=["jobs"])


@router.get("/jobs")
def list_jobs(
    project: PooledProject,
    limit: Limit = 25,
    after: After = None,
    subject: QueryText = "",
    kind: QueryText = "",
    status: QueryText = "",
) -> Page[dict[str, Any]]:
    """The newest first."""
    jobs = project.list_jobs(limit + 1, after, subject=subject, kind=kind, status=status)
    return Page(items=jobs.to_dicts()[:limit], next=jobs[limit - 1].id if len(jobs) > limit else None)


@router.get("/jobs/{job_id}")
def get_job(project: PooledProject, job_id: RowId) -> dict[str, Any]:
    return project.get_job(job_id).to_dict()


@router.get("/jobs/{job_id}/log", response_class=PlainTextResponse)
def read_job_log(project: PooledProject, job_id: RowId) -> str:
    """Its last 200 KB."""
    return project.read_job_log(job_id)


@router.get("/jobs/{job_id}/report")
def read_job_report(project: PooledProject, job_id: RowId) -> dict[str, Any]:
    """What an import, an audit, a topics job or a scoring job found."""
    if (report := project.read_job_report(job_id)) is None:
        raise NotFoundError(f"job {job_id} has no report")
    return report


@router.post("/jobs/{job_id}/cancel")
def cancel_job(project: PooledProject, job_id: RowId) -> dict[str, Any]:
    return project.cancel_job(job_id).to_dict()


@router.post("/jobs/{job_id}/repeat", status_code=201)
def repeat_job(project: PooledProject, job_id: RowId) -> dict[str, Any]:
    """Queues a finished job again. An unfinished crawl or run resumes."""
    job = project.get_job(job_id)
    if job.kind == "export":
        try:
            check_choice("version", job.request["version"], project.list_versions())
            check_plain_overrides(job.request.get("overrides", ()), list_recipe_settings(job.request["version"]))
        except DerlemError:
            raise DerlemError(
                f"job {job_id} has its own recipe, which may run code, so only a command can repeat it: {job.command}"
            ) from None
    if job.kind == "remove" and job.status == "succeeded":
        raise DerlemError(f"job {job_id} has removed {job.subject} already")
    return project.repeat_job(job_id).to_dict()
