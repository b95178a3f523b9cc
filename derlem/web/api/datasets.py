"""Exports: their manifests, differences and files."""

import tempfile
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter
from fastapi.responses import FileResponse, StreamingResponse

from derlem.service.retention import check_not_required
from derlem.web.dependencies import PooledProject
from derlem.web.parameters import After, Limit, Page, paginate_rows
from derlem.web.reports import REPORT_FILENAME
from derlem_core.errors import NotFoundError

router = APIRouter(tags=["datasets"])
_BLOCK_BYTES = 1 << 20


@router.get("/datasets")
def list_datasets(project: PooledProject, limit: Limit = 50, after: After = None) -> Page[dict[str, Any]]:
    """The newest first."""
    records_by_name = {record.name: record for record in reversed(project.list_datasets()) if record.present}
    rows = []
    for record in records_by_name.values():
        row = record.to_dict()
        row["has_report"] = (row.pop("path") / REPORT_FILENAME).is_file()
        rows.append(row)
    return paginate_rows(rows, limit, after)


@router.get("/datasets/{name}")
def get_dataset(project: PooledProject, name: str) -> dict[str, Any]:
    """Its manifest without the recipe's steps, and with each file's size in bytes."""
    dataset = project.get_dataset(name)
    return dataset.manifest.to_dict() | {
        "recipe": {key: value for key, value in dataset.manifest.recipe.items() if key != "steps"},
        "sizes": {filename: path.stat().st_size for filename, path in dataset.list_files().items()},
        "sources": [source.name for source in dataset.manifest.sources],
    }


@router.delete("/datasets/{name}", status_code=204)
def remove_dataset(project: PooledProject, name: str) -> None:
    """Its runs stay."""
    dataset = project.get_dataset(name)
    check_not_required(project, dataset.path.name)
    project.remove_dataset(dataset)


@router.get("/datasets/{name}/audit")
def get_audit(project: PooledProject, name: str) -> dict[str, Any]:
    """The audit that the export stores or, after an audit job, its recount."""
    dataset = project.get_dataset(name)
    jobs = project.list_jobs(1, kind="audit", subject=name, status="succeeded")
    recount = project.read_job_report(jobs[0].id) if jobs else None
    return recount or project.audit_dataset(dataset, recount=False).to_dict()


@router.get("/datasets/{old}/diff/{new}")
def compare_datasets(project: PooledProject, old: str, new: str) -> list[dict[str, Any]]:
    """The number of reviews that were added, dropped and changed, by cause."""
    return project.summarize_differences(project.get_dataset(old), project.get_dataset(new))


@router.get("/datasets/{name}/files/{file:path}", response_class=FileResponse)
def download_file(project: PooledProject, name: str, file: str) -> FileResponse:
    if not (path := project.get_dataset(name).list_files().get(file)):
        raise NotFoundError(f"{name} has no file {file!r}")
    return FileResponse(path, filename=path.name, media_type="application/octet-stream")


@router.get("/datasets/{name}/archive", response_class=StreamingResponse)
def download_archive(project: PooledProject, name: str) -> StreamingResponse:
    """The whole export, as a zip file."""
    files = project.get_dataset(name).list_files()

    def iter_blocks() -> Iterator[bytes]:
        with tempfile.TemporaryFile(dir=project.settings.home) as archive_file:
            with zipfile.ZipFile(archive_file, "w", strict_timestamps=False) as archive:
                for filename, path in files.items():
                    archive.write(path, f"{name}/{filename}")
            archive_file.seek(0)
            yield from iter(partial(archive_file.read, _BLOCK_BYTES), b"")

    disposition = f"attachment; filename*=utf-8''{quote(name)}.zip"
    return StreamingResponse(iter_blocks(), media_type="application/zip", headers={"content-disposition": disposition})
