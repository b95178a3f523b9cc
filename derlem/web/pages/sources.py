"""The list of sources, and a source's page with the forms that crawl, correct and remove it."""

from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response

from derlem.api.project import Project
from derlem.api.recent_changes import find_recent_changes
from derlem.web.api import job_submission, sources
from derlem.web.dependencies import PooledProject
from derlem.web.pages.charts import Chart, build_chart
from derlem.web.pages.forms import Form, FormState
from derlem.web.pages.job_links import JobLinks
from derlem.web.pages.rendering import build_url, redirect_to, redirect_to_job, render_page
from derlem.web.pages.schedules import list_schedule_rows
from derlem.web.parameters import MAX_PAGE_SIZE, After

router = APIRouter()
_RECENT_CHANGE_COUNT = 6
_RECENT_JOB_COUNT = 5
_SOURCE_JOB_KINDS = ("crawl", "import", "undo", "remove")


def _get_active_jobs(project: Project) -> dict[str, Any]:
    """The oldest unfinished job that writes to each source."""
    return {job.subject: job for job in reversed(project.list_unfinished_jobs()) if job.kind in _SOURCE_JOB_KINDS}


def _build_period_charts(statistics: Mapping[str, Any] | None) -> list[Chart]:
    if not statistics or not (periods := statistics["periods"]):
        return []
    labels = [period["label"] for period in periods]
    counts = {"reviews": [period["reviews"] for period in periods]}
    ratings = {"mean rating": [period["mean_rating"] for period in periods]}
    charts = [
        build_chart(f"Reviews by {statistics['period']}", labels, counts, has_columns=True),
        build_chart(f"Mean rating by {statistics['period']}", labels, ratings),
    ]
    return [chart for chart in charts if chart]


def _render_source(request: Request, project: Project, name: str, **forms: FormState) -> Response:
    source = sources.get_source(project, name)
    return render_page(
        request,
        "source",
        forms=forms,
        page_url=build_url("sources", name),
        source=source,
        charts=_build_period_charts(source["statistics"]),
        recent=find_recent_changes(project, name, _RECENT_CHANGE_COUNT),
        active_job=_get_active_jobs(project).get(name),
        schedules=list_schedule_rows(project, name),
        jobs=project.list_jobs(_RECENT_JOB_COUNT, subject=name),
        links=JobLinks(project),
    )


@router.get("/")
def show_sources(request: Request, project: PooledProject, after: After = None) -> Response:
    schedules = [schedule for schedule in project.list_schedules().to_dicts() if schedule["next_run"]]
    schedules.sort(key=lambda schedule: schedule["next_run"], reverse=True)
    return render_page(
        request,
        "sources",
        page=sources.list_sources(project, MAX_PAGE_SIZE, after),
        active_jobs=_get_active_jobs(project),
        next_schedules={schedule["source"]: schedule for schedule in schedules},
    )


@router.get("/sources/{name}")
def show_source(request: Request, project: PooledProject, name: str) -> Response:
    return _render_source(request, project, name)


@router.post("/sources/{name}/crawl")
def submit_crawl(request: Request, project: PooledProject, name: str, form: Form) -> Response:
    with form.capture_errors():
        body = job_submission.CrawlBody.model_validate(form.values | {"source": name})
        return redirect_to_job(job_submission.submit_crawl(project, body, reuse=True))
    return _render_source(request, project, name, crawl=form)


@router.post("/sources/{name}/resume")
def resume_crawl(project: PooledProject, name: str) -> Response:
    return redirect_to_job(job_submission.resume_crawl(project, job_submission.SourceBody(source=name)))


@router.post("/sources/{name}/undo")
def submit_undo(project: PooledProject, name: str, form: Form) -> Response:
    body = job_submission.UndoBody.model_validate(form.values | {"source": name})
    return redirect_to_job(job_submission.submit_undo(project, body, reuse=True))


@router.post("/sources/{name}/correct")
def correct_source(request: Request, project: PooledProject, name: str, form: Form) -> Response:
    with form.capture_errors():
        body = sources.CorrectionBody(**form.values)
        return redirect_to(build_url("sources", project.correct_source(name, **body.model_dump())))
    return _render_source(request, project, name, correction=form)


@router.post("/sources/{name}/remove")
def submit_removal(project: PooledProject, name: str) -> Response:
    if name not in project.list_source_names():
        return redirect_to("/")
    return redirect_to_job(job_submission.submit_removal(project, job_submission.SourceBody(source=name), reuse=True))
