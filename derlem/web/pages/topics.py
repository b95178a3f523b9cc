"""The page of a source's topics."""

from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response

from derlem.api.project import Project
from derlem.web.api import job_submission, sources
from derlem.web.dependencies import PooledProject
from derlem.web.pages.charts import Chart, build_chart
from derlem.web.pages.forms import Form, FormState
from derlem.web.pages.rendering import build_url, redirect_to, render_page

router = APIRouter()
_PLOTTED_MONTH_COUNT = 24


def _build_trend_chart(topic: Mapping[str, Any]) -> Chart | None:
    months = topic["months"][-_PLOTTED_MONTH_COUNT:]
    series = {
        "% that mention it": [round(100 * month["share"], 1) for month in months],
        "% that complain of it": [round(100 * month["negative"] / month["reviews"], 1) for month in months],
    }
    labels = [month["month"] for month in months]
    return build_chart(f"{topic['name']} by month", labels, series) if len(months) > 1 else None


def _render_topics(request: Request, project: Project, name: str, form: FormState) -> Response:
    source = sources.get_source(project, name)
    latest_job = next(iter(project.list_jobs(1, kind="topics", subject=name)), None)
    report_job = next(iter(project.list_jobs(1, kind="topics", subject=name, status="succeeded")), None)
    report = report_job and project.read_job_report(report_job.id)
    if latest_job and not form.errors:
        options = {"topics": ", ".join(latest_job.request.get("topics", ())), "by": latest_job.request.get("by")}
        form = FormState(options.items())
    return render_page(
        request,
        "topics",
        forms={"topics": form},
        page_url=build_url("sources", name, "topics"),
        source=source | {"revision": project.get_source_revision(name)},
        job=latest_job,
        report=report,
        charts=list(map(_build_trend_chart, report["topics"])) if report else [],
    )


@router.get("/sources/{name}/topics")
def show_topics(request: Request, project: PooledProject, name: str) -> Response:
    return _render_topics(request, project, name, FormState())


@router.post("/sources/{name}/topics")
def submit_topics(request: Request, project: PooledProject, name: str, form: Form) -> Response:
    with form.capture_errors():
        values = form.values | {"source": name, "topics": form.get_list("topics", ",")}
        job_submission.submit_topics(project, job_submission.TopicsBody.model_validate(values), reuse=True)
        return redirect_to(build_url("sources", name, "topics"))
    return _render_topics(request, project, name, form)
