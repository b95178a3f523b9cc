"""The page that previews a site's reviews, and starts its first crawl."""

from typing import Any

from fastapi import APIRouter, Request, Response

from derlem.api.project import Project
from derlem.web.api import job_submission, previews
from derlem.web.dependencies import PooledProject, PreviewProject
from derlem.web.pages.forms import Form, FormState, load_submission, store_submission
from derlem.web.pages.rendering import build_url, redirect_to, redirect_to_job, render_page
from derlem.web.parameters import FieldError, assign_errors_to_field

router = APIRouter()


def _complete_target(target: str) -> str:
    """A site's name has no dot, so anything else is a URL, whose scheme a browser may have left out."""
    target = target.strip()
    return f"https://{target}" if "." in target and "://" not in target else target


def _read_target(project: Project, form: FormState) -> str:
    if not (target := _complete_target(form.values.get("target", ""))):
        raise FieldError("target", "this is required")
    if "://" not in target and target not in project.list_site_names():
        raise FieldError("target", f"there is no site {target!r}: paste a URL, or choose a site from the list")
    return target


def _render_site_form(
    request: Request, project: Project, form: FormState, preview: dict[str, Any] | None = None
) -> Response:
    site_names = project.list_site_names()
    return render_page(request, "site", forms={"site": form}, page_url="/sites", sites=site_names, preview=preview)


@router.get("/sites")
def show_site_form(request: Request, project: PooledProject) -> Response:
    values, preview = load_submission(request) or ({}, None)
    return _render_site_form(request, project, FormState(values.items()), preview)


@router.post("/sites")
def preview_site(request: Request, project: PreviewProject, form: Form) -> Response:
    with form.capture_errors():
        body = previews.UrlBody(target=_read_target(project, form), lang=form.values.get("lang"))
        with assign_errors_to_field("target"):
            preview = previews.preview_url(project, body)
        submission_id = store_submission(request, (form.values, preview))
        return redirect_to(build_url("sites", submission=submission_id))
    return _render_site_form(request, project, form)


@router.post("/sites/crawl")
def submit_first_crawl(request: Request, project: PooledProject, form: Form) -> Response:
    with form.capture_errors():
        values = form.values | {
            "target": _read_target(project, form),
            "more_targets": list(map(_complete_target, form.get_list("more_targets", "\n"))),
        }
        body = job_submission.CrawlBody.model_validate(values)
        return redirect_to_job(job_submission.submit_crawl(project, body, reuse=True))
    return _render_site_form(request, project, form)
