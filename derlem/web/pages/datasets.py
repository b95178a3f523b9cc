"""The pages of datasets, with the forms that export, train and score."""

from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, File, Request, Response, UploadFile

from derlem.api.plain_settings import list_config_settings, list_recipe_settings
from derlem.api.project import Project
from derlem.api.uploads import MAX_UPLOAD_BYTES
from derlem.web.api import datasets, job_submission, uploads
from derlem.web.dependencies import PooledProject
from derlem.web.pages.forms import Form, FormState, QueryForm
from derlem.web.pages.rendering import build_url, redirect_to, redirect_to_job, render_page
from derlem.web.parameters import After
from derlem.web.reports import serve_report
from derlem_core.errors import NotFoundError

router = APIRouter()


def _render_datasets(
    request: Request, project: Project, after: int | None, forms: dict[str, FormState], **context: Any
) -> Response:
    return render_page(
        request,
        "datasets",
        forms=forms,
        page=datasets.list_datasets(project, after=after),
        active_jobs=[job for job in project.list_unfinished_jobs() if job.kind == "export"],
        sources=project.list_source_names(),
        versions=project.list_versions(),
        settings=list_recipe_settings("v2.2"),
        **context,
    )


def _render_dataset(request: Request, project: Project, name: str, **forms: FormState) -> Response:
    runs = [
        run.to_dict() | {"name": key} for key, run in project.list_runs_by_name().items() if run.export_name == name
    ]
    return render_page(
        request,
        "dataset",
        forms=forms,
        page_url=build_url("datasets", name),
        dataset=datasets.get_dataset(project, name),
        source_names=project.list_source_names(),
        runs=runs,
        audit=datasets.get_audit(project, name),
        audit_job=next(iter(project.list_jobs(1, kind="audit", subject=name)), None),
        publications=[record for record in project.list_publications() if record.export_name == name],
        configs=project.list_configs(),
        settings=list_config_settings("generator", "default"),
        max_upload_bytes=MAX_UPLOAD_BYTES,
    )


@router.get("/datasets")
def show_datasets(request: Request, project: PooledProject, form: QueryForm, after: After = None) -> Response:
    export_form = FormState(request.query_params.multi_items())
    changes = None
    with form.capture_errors():
        if {"old", "new"} <= form.values.keys():
            changes = datasets.compare_datasets(project, form.values["old"], form.values["new"])
    return _render_datasets(request, project, after, {"comparison": form, "export": export_form}, changes=changes)


@router.post("/datasets")
def submit_export(request: Request, project: PooledProject, form: Form) -> Response:
    with form.capture_errors():
        lists = {name: values for name in ("source", "formats") if (values := form.get_list(name))}
        body = job_submission.ExportBody.model_validate(form.values | lists | {"overrides": form.get_overrides()})
        return redirect_to_job(job_submission.submit_export(project, body, reuse=True))
    return _render_datasets(request, project, None, {"export": form}, page_url="/datasets")


@router.get("/datasets/{name}")
def show_dataset(request: Request, project: PooledProject, name: str) -> Response:
    return _render_dataset(request, project, name)


@router.get("/datasets/{name}/report")
def show_dataset_report(project: PooledProject, name: str) -> Response:
    return serve_report(project.get_dataset(name).path)


@router.post("/datasets/{name}/train")
def submit_training(request: Request, project: PooledProject, name: str, form: Form) -> Response:
    with form.capture_errors():
        kind, _, config = form.values.get("model", "").partition("/")
        values = {"export": name, "kind": kind, "config": config, "overrides": form.get_overrides()}
        body = job_submission.TrainBody.model_validate(values)
        return redirect_to_job(job_submission.submit_training(project, body, reuse=True))
    return _render_dataset(request, project, name, training=form)


@router.post("/datasets/{name}/score")
def submit_scoring(
    request: Request,
    project: PooledProject,
    name: str,
    form: Form,
    files: Annotated[list[UploadFile] | None, File()] = None,
) -> Response:
    with form.capture_errors():
        upload_id = uploads.create_upload(request, files)["id"] if files else None
        body = job_submission.ScoreBody(export=name, runs=form.get_list("runs"), upload=upload_id)
        return redirect_to_job(job_submission.submit_scoring(project, body, reuse=True))
    return _render_dataset(request, project, name, scoring=form)


@router.post("/datasets/{name}/audit")
def submit_audit(project: PooledProject, name: str) -> Response:
    job_submission.submit_audit(project, job_submission.AuditBody(export=name), reuse=True)
    return redirect_to(build_url("datasets", name) + "#audit")


@router.post("/datasets/{name}/publish")
def submit_publication(request: Request, project: PooledProject, name: str, form: Form) -> Response:
    with form.capture_errors():
        body = job_submission.PublishBody.model_validate(form.values | {"export": name})
        return redirect_to_job(job_submission.submit_publication(project, body, reuse=True))
    return _render_dataset(request, project, name, publication=form)


@router.post("/datasets/{name}/remove")
def remove_dataset(project: PooledProject, name: str) -> Response:
    with suppress(NotFoundError):  # it is removed already, as the list shows
        datasets.remove_dataset(project, name)
    return redirect_to("/datasets")
