"""The leaderboards, and the page of a run."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response

from derlem.api.plain_settings import list_config_settings
from derlem.api.project import Project
from derlem.api.run import Run
from derlem.api.runs import get_headline_labels, get_ranking_metric
from derlem.web.api import job_submission, runs
from derlem.web.dependencies import PooledProject
from derlem.web.pages.charts import Chart, build_chart
from derlem.web.pages.forms import Form, FormState
from derlem.web.pages.job_links import find_training_job, get_run_name
from derlem.web.pages.rendering import build_url, redirect_to, redirect_to_job, render_page
from derlem.web.parameters import MAX_PAGE_SIZE, After
from derlem.web.reports import serve_report
from derlem_core.errors import NotFoundError

router = APIRouter()


def _render_runs(request: Request, project: Project, after: int | None, **options: Any) -> Response:
    """One leaderboard for each kind and export, since scores on different reviews are not comparable."""
    page = runs.list_runs(project, MAX_PAGE_SIZE, after)
    leaderboards: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for run in page.items:
        leaderboards.setdefault((run["kind"], run["export"]), []).append(run)
    for leaderboard in leaderboards.values():
        leaderboard.sort(key=lambda run: run.get(get_ranking_metric(run["kind"])) or -1, reverse=True)
    return render_page(
        request,
        "runs",
        page=page,
        boards=leaderboards,
        headlines=get_headline_labels(),
        active_jobs={get_run_name(project, job): job for job in project.list_unfinished_jobs() if job.kind == "train"},
        sources=project.list_source_names(),
        settings=list_config_settings("generator", "default"),
        **options,
    )


def _build_curves(run: Run) -> list[Chart]:
    epochs = run.read_epochs()
    labels = [f"epoch {epoch['number']}" for epoch in epochs]
    losses = {split: [epoch[f"{split}_loss"] for epoch in epochs] for split in ("train", "validation")}
    score_names = dict.fromkeys(name for epoch in epochs for name in epoch["scores"])
    scores = {name: [epoch["scores"].get(name) for epoch in epochs] for name in score_names}
    charts = [build_chart("Loss by epoch", labels, losses), build_chart("Validation score by epoch", labels, scores)]
    return [chart for chart in charts if chart]


def render_run(
    request: Request, project: Project, name: str, forms: dict[str, FormState] | None = None, **context: Any
) -> Response:
    """The page of a queued training exists before its run does."""
    job = find_training_job(project, name)
    try:
        run = project.get_run(name)
    except NotFoundError:
        if not job:
            raise
        return render_page(request, "run", name=name, job=job, run=None)
    details = runs.get_run(project, name)
    is_finished = details["metrics"] is not None
    is_running = (job and not job.finished_at) or (not is_finished and run.is_training)
    return render_page(
        request,
        "run",
        forms=forms,
        name=name,
        job=job,
        run=details,
        run_status="finished" if is_finished else "running" if is_running else "stopped",
        has_dataset=any(record.name == run.export_name and record.present for record in project.list_datasets()),
        headlines=get_headline_labels().get(run.kind, {}),
        tables=run.format_score_tables() if is_finished else {},
        charts=_build_curves(run),
        configs=project.list_configs()["generator"],
        settings=list_config_settings("generator", "default"),
        **context,
    )


@router.get("/runs")
def show_runs(request: Request, project: PooledProject, after: After = None) -> Response:
    return _render_runs(request, project, after)


@router.post("/runs")
def submit_experiments(request: Request, project: PooledProject, form: Form) -> Response:
    with form.capture_errors():
        body = job_submission.ExperimentsBody.model_validate(form.values | {"overrides": form.get_overrides()})
        return redirect_to_job(job_submission.submit_experiments(project, body, reuse=True))
    return _render_runs(request, project, None, forms={"experiments": form}, page_url="/runs")


@router.get("/runs/{name}")
def show_run(request: Request, project: PooledProject, name: str) -> Response:
    return render_run(request, project, name)


@router.get("/runs/{name}/report")
def show_run_report(project: PooledProject, name: str) -> Response:
    return serve_report(project.get_run(name).path)


@router.post("/runs/{name}/evaluate")
def submit_evaluation(request: Request, project: PooledProject, name: str, form: Form) -> Response:
    with form.capture_errors():
        body = job_submission.EvaluateBody.model_validate(
            form.values | {"run": name, "overrides": form.get_overrides()}
        )
        return redirect_to_job(job_submission.submit_evaluation(project, body, reuse=True))
    return render_run(request, project, name, {"evaluation": form}, page_url=build_url("runs", name))


@router.post("/runs/{name}/remove")
def remove_run(project: PooledProject, name: str) -> Response:
    with suppress(NotFoundError):  # it is removed already, as the list shows
        runs.remove_run(project, name)
    return redirect_to("/runs")
