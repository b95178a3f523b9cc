"""Receives files, and imports them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, UploadFile
from pydantic import Field, StringConstraints

from derlem.api.source_jobs import ImportJobRequest
from derlem.api.uploads import MAX_UPLOAD_FILES, delete_upload, get_upload, save_upload
from derlem.web.dependencies import PooledProject, get_server_state
from derlem.web.parameters import Body, FieldError, Language, Name, Reuse, SourceName

router = APIRouter(tags=["imports"])
ColumnName = Annotated[str, StringConstraints(max_length=1000, strip_whitespace=False)]
MISSING_LANGUAGE_MESSAGE = "a new source needs a language, such as tr or en"


class ImportOptions(Body):
    upload: Name
    lang: Language | None = None
    rating_max: float | None = Field(None, gt=0)
    mapping: dict[Name, ColumnName] = Field({}, max_length=100, description="The column of each field, or none.")
    item: str | None = Field(None, max_length=1000, description="The item of every review.")
    date_order: Literal["dmy", "mdy"] | None = None


class ImportBody(ImportOptions):
    source: SourceName
    snapshot: bool = Field(False, description="Mark the source's reviews that the files lack as gone.")
    accept_changes: bool = Field(False, description="Store a snapshot that lacks suspiciously many reviews.")
    editorial: bool | None = None


@router.post("/uploads", status_code=201)
def create_upload(request: Request, files: list[UploadFile]) -> dict[str, Any]:
    """Stores files for an import or for scoring. They are deleted when that succeeds, or after 24 hours."""
    named_files = [(file.filename, file.file) for file in files if file.filename]
    if not 0 < len(named_files) <= MAX_UPLOAD_FILES:
        raise FieldError("files", f"choose from 1 to {MAX_UPLOAD_FILES} files, not {len(named_files)}")
    return save_upload(get_server_state(request).project.settings, named_files).to_dict()


@router.delete("/uploads/{upload_id}", status_code=204)
def discard_upload(project: PooledProject, upload_id: str) -> None:
    delete_upload(project.settings, upload_id)


@router.post("/jobs/import", status_code=201)
def submit_import(project: PooledProject, body: ImportBody, reuse: Reuse = False) -> dict[str, Any]:
    if not body.lang and body.source not in project.list_source_names():
        raise FieldError("lang", MISSING_LANGUAGE_MESSAGE)
    request = ImportJobRequest.parse(paths=get_upload(project.settings, body.upload).paths, **body.model_dump())
    return project.submit_job(request, reuse=reuse).to_dict()
