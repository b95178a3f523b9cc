"""The pages that upload files, show their column mapping, and import them."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, File, Request, Response, UploadFile

from derlem.api.project import Project
from derlem.api.uploads import MAX_UPLOAD_AGE_HOURS, MAX_UPLOAD_BYTES, delete_upload, get_upload
from derlem.web.api import previews, uploads
from derlem.web.dependencies import PooledProject, PreviewProject
from derlem.web.pages.forms import Form, FormState, QueryForm
from derlem.web.pages.messages import list_named_fields
from derlem.web.pages.rendering import build_url, redirect_to, redirect_to_job, render_page
from derlem.web.parameters import FieldError
from derlem_core.errors import DerlemError

router = APIRouter()
# A field's control is named `map-FIELD`. Its value is `=COLUMN`, `=` for no column, or empty to infer the column.
_MAPPING_PREFIX = "map-"
_OPTION_FIELDS = ("rating_max", "date_order", "lang")


def _render_upload_form(request: Request, form: FormState) -> Response:
    limits = {"max_bytes": MAX_UPLOAD_BYTES, "max_hours": MAX_UPLOAD_AGE_HOURS}
    return render_page(request, "upload", forms={"upload": form}, page_url="/imports", limits=limits)


def _read_options(form: FormState, upload_id: str) -> dict[str, Any]:
    options = {name: value for name, value in form.values.items() if not name.startswith(_MAPPING_PREFIX)}
    mapping = {
        name.removeprefix(_MAPPING_PREFIX): value.removeprefix("=")
        for name, value in form.values.items()
        if name.startswith(_MAPPING_PREFIX)
    }
    return options | {"upload": upload_id, "mapping": mapping}


def _build_preview(project: Project, options: dict[str, Any]) -> dict[str, Any]:
    values = {name: value for name, value in options.items() if name in previews.ImportPreviewBody.model_fields}
    return previews.preview_import(project, previews.ImportPreviewBody(**values))


def _render_mapping(request: Request, project: Project, upload_id: str, form: FormState) -> Response:
    upload = get_upload(project.settings, upload_id)
    preview = None
    with form.capture_errors():
        preview = _build_preview(project, _read_options(form, upload_id))
    if not preview or not preview["tables"]:  # the controls need the columns, even if the chosen options fail
        error = preview and preview["error"]
        preview = _build_preview(project, {"upload": upload_id})
        preview |= {"reviews": [], "error": error or preview["error"]}
    status = 400 if form.errors else 200
    if field_name := next((name for name in list_named_fields(preview["error"] or "") if name in _OPTION_FIELDS), None):
        form.errors.setdefault(field_name, preview.pop("error"))
    file_stem = upload.paths[0].name.partition(".")[0]
    return render_page(
        request,
        "import",
        status,
        forms={"options": form},
        upload=upload.to_dict(),
        preview=preview,
        columns=[column for table in preview["tables"] for column in table["columns"]],
        default_source=re.sub(r"[^\w-]+", "-", file_stem).strip("-")[:100],
        sources={source.name: source for source in project.list_sources()},
    )


@router.get("/imports")
def show_upload_form(request: Request, form: QueryForm) -> Response:
    return _render_upload_form(request, form)


@router.post("/imports")
def upload_files(request: Request, form: Form, files: Annotated[list[UploadFile] | None, File()] = None) -> Response:
    with form.capture_errors():
        upload = uploads.create_upload(request, files or [])
        return redirect_to(build_url("imports", upload["id"], source=form.values.get("source")))
    return _render_upload_form(request, form)


@router.get("/imports/{upload_id}")
def show_mapping(request: Request, project: PreviewProject, upload_id: str, form: QueryForm) -> Response:
    return _render_mapping(request, project, upload_id, form)


@router.post("/imports/{upload_id}")
def submit_import(request: Request, project: PreviewProject, upload_id: str, form: Form) -> Response:
    with form.capture_errors():
        options = _read_options(form, upload_id)
        body = uploads.ImportBody(**options)
        if not body.lang and body.source not in project.list_source_names():
            raise FieldError("lang", uploads.MISSING_LANGUAGE_MESSAGE)
        if _build_preview(project, options)["error"]:
            raise DerlemError("nothing was imported: correct the options first")
        return redirect_to_job(uploads.submit_import(project, body, reuse=True))
    return _render_mapping(request, project, upload_id, form)


@router.post("/imports/{upload_id}/discard")
def discard_upload(project: PooledProject, upload_id: str) -> Response:
    delete_upload(project.settings, upload_id)
    return redirect_to("/imports")
