"""Records the start and the end of a job's attempts, and requeues a job whose message is lost."""

from db.connection import Connection
from derlem.api.jobs import JOB_COLUMNS, TASK_NAME, Job, JobStatus, defer_job, query_jobs


def start_attempt(conn: Connection, job_id: int) -> Job | None:
    """Starts a new attempt, which supersedes any earlier one. Returns None if the job has ended."""
    jobs = query_jobs(
        conn,
        f"""UPDATE job SET status = CASE WHEN status = 'queued' THEN 'running' ELSE status END,
                attempts = attempts + 1, started_at = coalesce(started_at, now())
            WHERE id = %s AND finished_at IS NULL RETURNING {JOB_COLUMNS}""",
        [job_id],
    )
    return jobs[0] if jobs else None


def end_attempt(conn: Connection, job: Job, status: JobStatus, outcome: str | None = None) -> bool:
    """The status `queued` requeues the job. Returns False if a later attempt has superseded this one."""
    cursor = conn.execute(
        """UPDATE job SET status = %(status)s, outcome = %(outcome)s, progress = NULL,
               finished_at = CASE WHEN %(status)s <> 'queued' THEN now() END
           WHERE id = %(id)s AND attempts = %(attempts)s AND finished_at IS NULL
               AND (status = 'running' OR %(status)s <> 'queued')""",
        {"status": status, "outcome": outcome, "id": job.id, "attempts": job.attempts},
    )
    return bool(cursor.rowcount)


def requeue_lost_jobs(conn: Connection) -> None:
    """A worker that recovers from a stall deletes its message, even if another attempt owns it by then."""
    query = f"""SELECT {JOB_COLUMNS} FROM job WHERE finished_at IS NULL
                AND id NOT IN (SELECT (args->>'number')::bigint FROM procrastinate_jobs WHERE task_name = %s)
                ORDER BY id"""
    for job in query_jobs(conn, query, [TASK_NAME]):
        defer_job(conn, job)
