"""Assembles the routes, and maps each kind of error to a response."""

from importlib.metadata import version
from typing import Any

import psycopg
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from db.connection import Database
from db.diagnosis import describe_full_disk
from derlem.api.project import Project
from derlem.api.requests import RequestError, describe_validation_errors
from derlem.api.uploads import MAX_UPLOAD_BYTES
from derlem.errors import USER_ERRORS, describe_error
from derlem.web import api
from derlem.web.dependencies import PooledProject, ServerState, get_server_state
from derlem.web.pages import routers as page_routers
from derlem.web.pages.rendering import render_page
from derlem.web.parameters import get_plain_message
from derlem.web.security import MAX_BODY_BYTES, SecurityMiddleware
from derlem_core.errors import NotFoundError

_DESCRIPTION = f"""Lists are paged: pass a response's `next` as `after`. A request may have {MAX_BODY_BYTES:,} bytes,
and an upload {MAX_UPLOAD_BYTES:,}.
A failure is `{{"detail": CAUSE}}`. Send `Authorization: Bearer TOKEN`: the token is DERLEM_TOKEN or, if that
is not set, the content of `$DERLEM_HOME/token`."""
_HANDLED_ERRORS = (
    *USER_ERRORS,
    HTTPException,
    RequestValidationError,
    ValidationError,
    psycopg.OperationalError,
    psycopg.DataError,
    UnicodeError,
)


def create_app(project: Project, database: Database, **options: Any) -> FastAPI:
    app = FastAPI(
        title="derlem", version=version("derlem"), description=_DESCRIPTION, docs_url=None, redoc_url=None, **options
    )
    app.state.server = ServerState(project, database)
    app.add_middleware(SecurityMiddleware, settings=project.settings, handle_error=_handle_error)
    for router in api.ROUTERS:
        app.include_router(router, prefix="/api")
    for router in page_routers.ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.add_api_route("/healthz", check_health, tags=["service"])
    app.add_api_route("/docs", show_api_docs, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("derlem.web", "static"), ("fastapi_offline", "static")]))
    for error_type in _HANDLED_ERRORS:
        app.add_exception_handler(error_type, _handle_error)
    return app


def check_health(project: PooledProject) -> dict[str, str]:
    """200 if the database responds, and otherwise 503."""
    with project.connect() as conn:
        conn.execute("SELECT 1")
    return {"status": "ok"}


def show_api_docs(request: Request) -> Response:
    return render_page(request, "docs")


def _handle_error(request: Request, error: Exception) -> Response:
    status, cause = _describe_failure(request, error)
    cause = cause.encode(errors="replace").decode()
    if request.scope["path"].startswith(("/api/", "/healthz")):
        return JSONResponse({"detail": cause}, status, error.headers if isinstance(error, HTTPException) else None)
    return render_page(request, "failure", status, error=cause)


def _describe_failure(request: Request, error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError() if any(map(_is_malformed_body, error.errors())):
            return 422, "the body must be a JSON object, sent with Content-Type: application/json"
        case RequestValidationError() | ValidationError():
            details = [{**detail, "msg": get_plain_message(detail)} for detail in error.errors()]
            return 422, describe_validation_errors(details)
        case RequestError():
            return 422, describe_error(error)
        case psycopg.OperationalError():
            if describe_full_disk(error, get_server_state(request).database.server_directory):
                return 503, "the database's disk is full"
            return 503, "the database is not answering; try again shortly"
        case psycopg.DataError() | UnicodeError():
            return 422, "a value holds a character or a number that can't be stored"
        case NotFoundError():
            return 404, describe_error(error)
    return 400, describe_error(error)


def _is_malformed_body(validation_error: dict[str, Any]) -> bool:
    return bool(validation_error["type"] == "json_invalid" or validation_error["loc"] == ("body",))
