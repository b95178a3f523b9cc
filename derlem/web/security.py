"""Checks every request before it reaches a route: its host, its origin, its credentials and its size."""

import hmac
import ipaddress
import re
import socket
from collections.abc import Callable
from urllib.parse import quote, urlencode, urlsplit

import psycopg
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from derlem.api.sessions import is_session_valid
from derlem.api.uploads import MAX_UPLOAD_BYTES
from derlem.settings import Settings
from derlem.web.dependencies import borrow_project

MAX_BODY_BYTES = 1_000_000
SESSION_COOKIE = "derlem_session"
_PUBLIC_PATH = re.compile(r"/healthz|/login|/static/.*")
_UPLOAD_PATH = re.compile(r"/api/uploads|/imports|/datasets/[^/]+/score")
_SECURITY_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:;"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-cache",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}


def _parse_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = _parse_address(host)
    return host == "localhost" or bool(address and address.is_loopback)


def compare_secrets(submitted: str, expected: str) -> bool:
    return hmac.compare_digest(submitted.encode(errors="replace"), expected.encode())


class SecurityMiddleware:
    def __init__(
        self, app: ASGIApp, settings: Settings, handle_error: Callable[[Request, Exception], Response]
    ) -> None:
        self._app = app
        self._handle_error = handle_error
        self._token = settings.token.get_secret_value() if settings.token else None
        self._allowed_hosts = {*settings.allowed_hosts.lower().replace(",", " ").split(), socket.gethostname().lower()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        max_body_size = MAX_UPLOAD_BYTES if _UPLOAD_PATH.fullmatch(scope["path"]) else MAX_BODY_BYTES
        size_error = HTTPException(413, f"the request is larger than {max_body_size:,} bytes")
        declared_size = request.headers.get("content-length", "")
        body_size = 0

        async def receive_with_limit() -> Message:
            nonlocal body_size
            if declared_size.isdecimal() and float(declared_size) > max_body_size:
                raise size_error
            message = await receive()
            body_size += len(message.get("body", b""))
            if body_size > max_body_size:
                raise size_error
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _SECURITY_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        try:
            handler = await self._build_rejection(request) or self._app
        except psycopg.OperationalError as error:
            handler = self._handle_error(request, error)
        return await handler(scope, receive_with_limit, send_with_headers)

    async def _build_rejection(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if not self._is_allowed_host(request):
            return JSONResponse({"detail": "unknown host: name it in DERLEM_ALLOWED_HOSTS"}, 400)
        if _is_cross_origin(request):
            return JSONResponse({"detail": "requests from other sites are refused"}, 403)
        if not self._token or _PUBLIC_PATH.fullmatch(path) or await _is_authenticated(request, self._token):
            return None
        if "text/html" in request.headers.get("accept", ""):
            next_path = f"{quote(path)}?{request.url.query}".removesuffix("?") if request.method == "GET" else "/"
            return RedirectResponse(f"/login?{urlencode({'next': next_path})}", 303)
        detail = "send the header Authorization: Bearer TOKEN, with DERLEM_TOKEN or the content of $DERLEM_HOME/token"
        return JSONResponse({"detail": detail}, 401, {"www-authenticate": "Bearer"})

    def _is_allowed_host(self, request: Request) -> bool:
        """Prevents DNS rebinding: anyone's domain name can resolve to this machine, but an IP address is fixed."""
        try:
            hostname = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
        except ValueError:
            return False
        if is_loopback(hostname):
            return True
        return bool(self._token and (hostname in self._allowed_hosts or _parse_address(hostname)))


def _is_cross_origin(request: Request) -> bool:
    """Another site may link to a page, and do nothing else."""
    headers = request.headers
    is_navigation = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_navigation:
        return True
    host = headers.get("host", "").lower()
    origin = headers.get("origin")
    return origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")


async def _is_authenticated(request: Request, token: str) -> bool:
    # Starlette decodes headers as Latin-1, and curl sends a token's Turkish letters as UTF-8.
    authorization = request.headers.get("authorization", "").encode("latin-1").decode(errors="replace")
    scheme, _, bearer_token = authorization.partition(" ")
    if scheme.lower() == "bearer" and compare_secrets(bearer_token, token):
        return True
    if not (session_key := request.cookies.get(SESSION_COOKIE)):
        return False
    async with borrow_project(request) as project:
        return await run_in_threadpool(is_session_valid, project, token, session_key)
