"""Serves the HTML report of an export or a run."""

from pathlib import Path

from fastapi.responses import FileResponse

from derlem_core.errors import NotFoundError

REPORT_FILENAME = "report.html"
_REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'"


def serve_report(directory: Path) -> FileResponse:
    """A report quotes reviews, so it is sandboxed in addition to being escaped."""
    path = (directory / REPORT_FILENAME).resolve()
    if not path.is_relative_to(directory) or not path.is_file():
        raise NotFoundError(f"{directory.name} has no report")
    return FileResponse(path, media_type="text/html", headers={"content-security-policy": _REPORT_POLICY})
