"""Queues the crawls of the schedules that are due."""

import logging

from derlem.api.cron import compute_next_run
from derlem.api.jobs import insert_job
from derlem.api.project import Project
from derlem.api.schedules import get_database_time, select_schedules
from derlem_core.errors import DerlemError

logger = logging.getLogger("derlem")


def queue_due_crawls(project: Project) -> None:
    """Any number of workers may call it concurrently. Missed times, and those during a crawl, become one run."""
    with project.connect() as conn, conn.transaction():
        project = project.with_connection(conn)
        clauses = "WHERE next_run <= now() ORDER BY schedule.id FOR UPDATE OF schedule SKIP LOCKED"
        for schedule in select_schedules(conn, clauses):
            try:
                next_run = compute_next_run(schedule.cron, schedule.timezone, get_database_time(conn))
            except DerlemError as error:  # this machine may lack the time zone
                logger.error("Schedule %d runs once more and is paused: %s", schedule.id, error)
                next_run = None
            conn.execute("UPDATE schedule SET next_run = %s WHERE id = %s", [next_run, schedule.id])
            if not any(
                job.schedule_id == schedule.id and job.kind == "crawl" for job in project.list_unfinished_jobs()
            ):
                insert_job(conn, schedule.parse_crawl_request(), schedule.source, schedule.id)
