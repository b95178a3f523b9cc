"""The page of schedules."""

from contextlib import suppress
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from derlem.api.cron import get_local_timezone
from derlem.api.project import Project
from derlem.web.api import schedules
from derlem.web.dependencies import PooledProject
from derlem.web.pages.forms import Form, FormState, QueryForm
from derlem.web.pages.rendering import redirect_to, render_page
from derlem.web.parameters import RowId
from derlem_core.errors import NotFoundError

router = APIRouter()
_MAX_SEARCHED_FAILURES = 500
_MAX_LISTED_FAILURES = 3


def list_schedule_rows(project: Project, source: str | None = None) -> list[dict[str, Any]]:
    """Each schedule with the latest `failures` of its crawls, exports and trainings."""
    rows = [schedule.to_dict() for schedule in project.list_schedules() if source in (None, schedule.source)]
    failed_jobs = project.list_jobs(_MAX_SEARCHED_FAILURES, status="failed") if rows else []
    return [
        row | {"failures": [job for job in failed_jobs if job.schedule_id == row["id"]][:_MAX_LISTED_FAILURES]}
        for row in rows
    ]


def _render_schedules(request: Request, project: Project, form: FormState) -> Response:
    return render_page(
        request,
        "schedules",
        forms={"schedule": form},
        page_url="/schedules",
        schedules=list_schedule_rows(project),
        sources=[source.name for source in project.list_source_statuses() if source.health != "imported"],
        versions=project.list_versions(),
        configs=project.list_configs()["generator"],
        timezone=get_local_timezone(),
    )


@router.get("/schedules")
def show_schedules(request: Request, project: PooledProject, form: QueryForm) -> Response:
    return _render_schedules(request, project, form)


@router.post("/schedules")
def add_schedule(request: Request, project: PooledProject, form: Form) -> Response:
    with form.capture_errors():
        body = schedules.ScheduleBody.model_validate(form.values | {"versions": form.get_list("versions")})
        schedules.add_schedule(project, body, reuse=True)
        return redirect_to("/schedules")
    return _render_schedules(request, project, form)


@router.post("/schedules/{schedule_id}/{action}")
def change_schedule(
    project: PooledProject, schedule_id: RowId, action: Literal["pause", "resume", "remove"]
) -> Response:
    actions = {"pause": project.pause_schedule, "resume": project.resume_schedule, "remove": project.remove_schedule}
    with suppress(NotFoundError):  # it is removed already, as the list shows
        actions[action](schedule_id)
    return redirect_to("/schedules")
