"""Shows what a crawl or an import would store."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from derlem.api.uploads import get_upload
from derlem.web.api.uploads import ImportOptions
from derlem.web.dependencies import PreviewProject
from derlem.web.parameters import Body, Language, SourceName

router = APIRouter(tags=["imports"])


class UrlBody(Body):
    target: str = Field(max_length=2000, description="A site's name, or a public URL.")
    lang: Language | None = None


class ImportPreviewBody(ImportOptions):
    source: SourceName | None = Field(None, description="An existing source gives its language and its scale.")


@router.post("/previews/url")
def preview_url(project: PreviewProject, body: UrlBody) -> dict[str, Any]:
    """Fetches the first page of reviews that a crawl would read. It never connects to a private address."""
    url = next((site.base_url for site in project.list_sites() if site.name == body.target), body.target)
    return project.preview_url(url, lang=body.lang, public_only=True).to_dict()


@router.post("/previews/import")
def preview_import(project: PreviewProject, body: ImportPreviewBody) -> dict[str, Any]:
    """The inferred column mapping of an upload, with sample reviews."""
    paths = get_upload(project.settings, body.upload).paths
    return project.preview_import(paths, body.source or "", **body.model_dump(exclude={"upload", "source"})).to_dict()
