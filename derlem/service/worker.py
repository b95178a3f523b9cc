"""A worker: it runs the jobs of its queues, queues due crawls, and retries the jobs of stalled workers."""

import asyncio
import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import procrastinate
import psycopg
from procrastinate.exceptions import ConnectorException

from db import session
from db.connection import Database
from db.errors import StoreError, UnsupportedServerError
from derlem.api.jobs import TASK_NAME
from derlem.api.project import Project
from derlem.api.requests import DEFAULT_QUEUE, TRAINING_QUEUE
from derlem.service.attempts import requeue_lost_jobs
from derlem.service.executor import run_job
from derlem.service.scheduler import queue_due_crawls
from derlem_core.errors import DerlemError

logger = logging.getLogger("derlem")
QUEUES = (DEFAULT_QUEUE, TRAINING_QUEUE)
_POLL_INTERVAL_SECONDS = 1
_RECONNECT_DELAY_SECONDS = 1
_STALL_CHECK_LOCK = "hashtext('derlem stalled'), 0"


async def run_worker(project: Project, queues: Sequence[str] = QUEUES, concurrency: int = 2) -> None:
    """Runs until it is cancelled. `concurrency` applies to the default queue; training runs one job at a time."""
    if unknown_queues := [queue for queue in queues if queue not in QUEUES]:
        raise DerlemError(f"there is no queue {unknown_queues[0]!r}; the queues are {' and '.join(QUEUES)}")
    # Otherwise an invalid URL would go unnoticed until a job fails.
    webhook_url = project.settings.webhook_url
    if webhook_url and not webhook_url.get_secret_value().lower().startswith(("http://", "https://")):
        raise DerlemError("DERLEM_WEBHOOK_URL must start with https:// or http://")
    logged_cause = None
    while True:
        try:
            with ExitStack() as stack:
                database = await asyncio.to_thread(stack.enter_context, project.settings.database())
                logger.info("Working on the queues: %s", ", ".join(queues))
                logged_cause = None
                await _run_until_disconnected(project, database, queues, concurrency)
        except UnsupportedServerError:
            raise
        except (ConnectorException, StoreError, psycopg.Error) as error:
            cause = str(error).partition("\n")[0]
            if cause != logged_cause:
                logger.warning("Waiting for the database: %s", cause)
                logged_cause = cause
        await asyncio.sleep(_RECONNECT_DELAY_SECONDS)


def _create_app(project: Project, database: Database, concurrency: int) -> procrastinate.App:
    connector = procrastinate.PsycopgConnector(
        conninfo=database.conninfo,
        kwargs=session.CONNECT_OPTIONS,
        configure=session.configure_async_session,
        min_size=1,
        max_size=3,
        timeout=5,
    )
    app = procrastinate.App(connector=connector)
    thread_pool = ThreadPoolExecutor(concurrency + 1)

    def connect_and_run_job(job_id: int, stop_requested: threading.Event) -> None:
        with database.connect() as conn:
            run_job(project, conn, job_id, stop_requested)

    @app.task(name=TASK_NAME, retry=procrastinate.RetryStrategy(wait=1))
    async def handle_message(number: int) -> None:
        stop_requested = threading.Event()
        attempt = asyncio.wrap_future(thread_pool.submit(connect_and_run_job, number, stop_requested))
        try:
            # Cancelling `wait` leaves `attempt` running. So does `shield`, but it then logs the thread's exception.
            await asyncio.wait([attempt])
            attempt.result()
        except asyncio.CancelledError:
            stop_requested.set()
            await attempt
        except Exception as error:
            logger.warning("Job %d was interrupted, and will be retried: %r", number, error)
            raise

    return app


async def _run_until_disconnected(
    project: Project, database: Database, queues: Sequence[str], concurrency: int
) -> None:
    app = _create_app(project, database, concurrency)
    stall_seconds = project.settings.stall_seconds
    async with app.open_async():
        queue_workers = [
            app.run_worker_async(
                queues=[queue],
                concurrency=1 if queue == TRAINING_QUEUE else concurrency,
                install_signal_handlers=False,
                shutdown_graceful_timeout=0,
                delete_jobs="always",
                fetch_job_polling_interval=_POLL_INTERVAL_SECONDS,
                update_heartbeat_interval=stall_seconds / 4,
                stalled_worker_timeout=stall_seconds,
            )
            for queue in dict.fromkeys(queues)
        ]
        tasks = list(map(asyncio.create_task, [*queue_workers, _run_periodic_checks(app, project, database)]))
        try:
            # procrastinate's worker returns without an error when it loses the database.
            finished_tasks, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finished_tasks.pop().result()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


async def _run_periodic_checks(app: procrastinate.App, project: Project, database: Database) -> None:
    with await asyncio.to_thread(database.connect) as conn:
        while True:
            await asyncio.to_thread(queue_due_crawls, project.with_connection(conn))
            # The lock keeps two workers from requeuing the same job. It is released after each check, since
            # Postgres would keep holding it for a worker whose machine has frozen.
            [(is_locked,)] = await asyncio.to_thread(conn.execute, f"SELECT pg_try_advisory_lock({_STALL_CHECK_LOCK})")
            if is_locked:
                await asyncio.to_thread(requeue_lost_jobs, conn)
                await _retry_stalled_jobs(app, project.settings.stall_seconds)
                await asyncio.to_thread(conn.execute, f"SELECT pg_advisory_unlock({_STALL_CHECK_LOCK})")
            await asyncio.sleep(_POLL_INTERVAL_SECONDS)


async def _retry_stalled_jobs(app: procrastinate.App, stall_seconds: float) -> None:
    for message in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=stall_seconds):
        logger.warning("The worker of job %s has stopped, so the job is retried", message.task_kwargs["number"])
        await app.job_manager.retry_job(message)
