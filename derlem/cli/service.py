"""Commands that run until they are stopped: the web server and the worker."""

from contextlib import suppress
from typing import Annotated

import typer

from derlem import open_project
from derlem.terminal import print_result

app = typer.Typer()


def _configure_logging() -> None:
    import logging

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    for library in ("procrastinate", "psycopg"):  # they log a traceback for each lost connection; we log one line
        logging.getLogger(library).setLevel(logging.CRITICAL)
    logging.getLogger("alembic").setLevel(logging.WARNING)


@app.command("serve")
def run_server(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs DERLEM_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    worker: Annotated[bool, typer.Option("--worker/--no-worker", help="Run schedules and jobs too.")] = True,
) -> None:
    """Run the dashboard and the API, with the scheduler and a worker."""

    def print_urls(url: str, sign_in_url: str | None) -> None:
        print_result(f"Serving on {url}")
        if sign_in_url:
            print_result(f"Sign in at {sign_in_url}")

    with open_project() as project:
        from derlem.web import server

        _configure_logging()
        server.run_server(project, host, port, with_worker=worker, on_ready=print_urls)


@app.command("worker")
def run_worker(
    queues: Annotated[list[str] | None, typer.Option("--queue", help="default or training. By default, both.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=16, help="Crawls and exports at a time.")] = 2,
) -> None:
    """Run schedules and queued jobs until stopped."""
    import asyncio

    with open_project() as project, suppress(KeyboardInterrupt):
        from derlem.service import worker

        _configure_logging()
        asyncio.run(worker.run_worker(project, queues or worker.QUEUES, concurrency))
