"""Commands that list and cancel jobs."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from derlem import open_project
from derlem.cli.options import JsonFlag
from derlem.cli.output import print_json, print_table
from derlem.terminal import print_note, print_result

if TYPE_CHECKING:
    from derlem.api.jobs import Job

app = typer.Typer()
jobs_app = typer.Typer(help="List jobs, read their logs, and cancel them.", no_args_is_help=True)
app.add_typer(jobs_app, name="jobs")

JobId = Annotated[int, typer.Argument(help="The job's id.", metavar="ID")]


def print_queued_job(job: "Job", as_json: bool) -> None:
    print_note(f"Queued for {job.subject}. `derlem serve` or `derlem worker` runs it; see `derlem jobs log {job.id}`.")
    print_json(job.to_dict() if as_json else job.id)


@jobs_app.command("list")
def list_jobs(
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="The number of jobs.")] = 50, as_json: JsonFlag = False
) -> None:
    """List the newest jobs, oldest first."""
    with open_project() as project:
        jobs = project.list_jobs(limit)
    rows = [job.to_dict() if as_json else _format_job(job) for job in reversed(jobs)]
    print_table(rows, as_json=as_json, empty_message="No jobs yet. Add --queue to a crawl, an export or a training.")


def _format_job(job: "Job") -> dict[str, Any]:
    return {
        "id": job.id,
        "kind": job.kind,
        "subject": job.subject,
        "status": job.status,
        "created": f"{job.created_at.astimezone():%Y-%m-%d %H:%M}",
        "outcome": job.outcome,
    }


@jobs_app.command("log")
def print_job_log(job_id: JobId) -> None:
    """Print a job's log."""
    with open_project() as project:
        job = project.get_job(job_id)
        print_result(project.read_job_log(job_id).rstrip("\n"))
    print_note(f"Job {job_id}: {job.status}. {job.outcome or ''}")


@jobs_app.command("cancel")
def cancel_job(job_id: JobId) -> None:
    """Cancel a job that is queued or running."""
    with open_project() as project:
        print_note(f"Job {job_id} is {project.cancel_job(job_id).status}.")
