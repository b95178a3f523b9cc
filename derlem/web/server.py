"""Serves the application, with a worker and the background tasks."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlencode

import psycopg
import uvicorn
from fastapi import FastAPI
from pydantic import SecretStr

from db.connection import Database
from db.errors import StoreError
from derlem.api.project import Project
from derlem.service.worker import run_worker
from derlem.web.app import create_app
from derlem.web.maintenance import run_maintenance
from derlem.web.security import is_loopback
from derlem.web.server_project import ServerProject
from derlem.web.token_file import MIN_TOKEN_LENGTH, load_or_create_token
from derlem_core.errors import DerlemError

_BUSY_INDEXER_DELAY_SECONDS = 0.02
_IDLE_INDEXER_DELAY_SECONDS = 2


def run_server(
    project: Project, host: str, port: int, *, with_worker: bool, on_ready: Callable[[str, str | None], None]
) -> None:
    """`on_ready` gets the server's URL and, if the token is the generated one, a sign-in link."""
    settings = project.settings
    if settings.token and len(settings.token.get_secret_value()) < MIN_TOKEN_LENGTH:
        raise DerlemError(f"DERLEM_TOKEN needs {MIN_TOKEN_LENGTH} characters or more; `openssl rand -hex 24` makes one")
    if not is_loopback(host) and not settings.token:
        raise DerlemError(f"others could reach {host}, so set DERLEM_TOKEN first; `openssl rand -hex 24` makes one")
    server_socket = _create_socket(host, port)
    url = f"http://{f'[{host}]' if ':' in host else host}:{server_socket.getsockname()[1]}"
    sign_in_url = None
    if not settings.token:
        token = load_or_create_token(settings.token_file)
        settings = settings.model_copy(update={"token": SecretStr(token)})
        sign_in_url = f"{url}/login?{urlencode({'token': token})}"
    server_project = ServerProject(settings)
    task_errors: list[BaseException] = []
    with server_socket, settings.database() as database, suppress(KeyboardInterrupt):

        def stop_on_task_error(task: asyncio.Task[None]) -> None:
            """A server whose worker has failed would appear healthy, but run no job."""
            if not task.cancelled() and (error := task.exception()):
                task_errors.append(error)
                server.should_exit = True

        @asynccontextmanager
        async def run_background_tasks(app: FastAPI) -> AsyncIterator[None]:
            tasks = [
                asyncio.create_task(run(server_project, database)) for run in (_run_search_indexer, run_maintenance)
            ]
            if with_worker:
                tasks.append(asyncio.create_task(run_worker(server_project)))
            for task in tasks:
                task.add_done_callback(stop_on_task_error)
            on_ready(url, sign_in_url)
            yield
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            app.state.server.pool.close()

        app = create_app(server_project, database, lifespan=run_background_tasks)
        # There is no access log, since a query string may contain a search or a token.
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, server_header=False, timeout_graceful_shutdown=5
        )
        server = uvicorn.Server(config)
        server.run([server_socket])
    if task_errors:
        raise task_errors[0]


def _create_socket(host: str, port: int) -> socket.socket:
    try:
        server_socket = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise DerlemError(f"can't listen on {host}, port {port}: {error.strerror}; choose another --port") from error
    # asyncio sets this only on sockets that it creates. Without it, some responses are delayed by 40 ms.
    server_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server_socket


async def _run_search_indexer(project: Project, database: Database) -> None:
    def index_batch() -> int:
        with suppress(psycopg.OperationalError), database.connect() as conn:
            return project.with_connection(conn).update_search_index()
        with suppress(StoreError), project.settings.database():  # restarts an embedded server that has crashed
            pass
        return 0

    while True:
        indexed_count = await asyncio.to_thread(index_batch)
        await asyncio.sleep(_BUSY_INDEXER_DELAY_SECONDS if indexed_count else _IDLE_INDEXER_DELAY_SECONDS)
