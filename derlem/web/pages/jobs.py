"""The pages of jobs."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response

from derlem.web.api import jobs
from derlem.web.dependencies import PooledProject
from derlem.web.pages.job_links import JobLinks
from derlem.web.pages.rendering import build_url, redirect_to, redirect_to_job, render_page
from derlem.web.parameters import After, QueryText, RowId
from derlem_core.errors import DerlemError

router = APIRouter()
_PAGE_SIZE = 25


@router.get("/jobs")
def show_jobs(
    request: Request, project: PooledProject, after: After = None, status: QueryText = "", subject: QueryText = ""
) -> Response:
    listed_jobs = project.list_jobs(_PAGE_SIZE + 1, after, status=status, subject=subject)
    return render_page(
        request,
        "jobs",
        jobs=listed_jobs[:_PAGE_SIZE],
        next_id=listed_jobs[_PAGE_SIZE - 1].id if len(listed_jobs) > _PAGE_SIZE else None,
        links=JobLinks(project),
        status_filter=status,
        subject=subject,
    )


@router.get("/jobs/{job_id}")
def show_job(request: Request, project: PooledProject, job_id: RowId) -> Response:
    job = project.get_job(job_id)
    log = project.read_job_log(job_id)
    return render_page(
        request, "job", job=job, log=log, report=project.read_job_report(job_id), links=JobLinks(project)
    )


@router.post("/jobs/{job_id}/cancel")
def cancel_job(project: PooledProject, job_id: RowId) -> Response:
    with suppress(DerlemError):  # it has ended, as its page shows
        project.cancel_job(job_id)
    return redirect_to(build_url("jobs", job_id))


@router.post("/jobs/{job_id}/repeat")
def repeat_job(project: PooledProject, job_id: RowId) -> Response:
    return redirect_to_job(jobs.repeat_job(project, job_id))
