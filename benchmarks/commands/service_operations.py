"""The servers, and the operations on jobs and schedules."""

from subprocess import Popen

import httpx

from benchmarks.commands.operation import Operation
from benchmarks.commands.workspace import CRON, Workspace


def wait_for_home_page(workspace: Workspace, server: Popen[str]) -> None:
    """The first line of a server's output ends with its URL. The dashboard responds with its sign-in page."""
    if not (line := server.stdout.readline()):
        raise RuntimeError(f"the server exited: {workspace.error_log.read_text()}")
    response = httpx.get(line.split()[-1], verify=False, timeout=60)  # loading certificates would add to the time
    if response.is_server_error:
        response.raise_for_status()


SERVER_OPERATIONS = [
    Operation("practice {reviews_file} --lang en --port 0", wait_for_response=wait_for_home_page),
    Operation("serve --port 0", wait_for_response=wait_for_home_page),
    Operation(
        "worker",
        note="until an audit ends",
        prepare=lambda workspace: workspace.new_job_id,
        wait_for_response=Workspace.wait_for_jobs,
    ),
]

JOB_OPERATIONS = [
    Operation(call=lambda project, job_request: project.submit_job(job_request)),
    Operation("jobs cancel {new_job_id}", lambda project, new_job_id: project.cancel_job(new_job_id)),
    Operation("jobs log {finished_job.id}", lambda project, finished_job: project.read_job_log(finished_job.id)),
    Operation("jobs list", lambda project: project.list_jobs()),
    Operation(call=lambda project: project.list_unfinished_jobs()),
    Operation(call=lambda project, finished_job: project.get_job(finished_job.id)),
    Operation(call=lambda project, finished_job: project.read_job_report(finished_job.id)),
    Operation(call=lambda project, finished_job: project.repeat_job(finished_job.id)),
    Operation(call=lambda finished_job: finished_job.parse_request()),
    Operation(call=lambda finished_job: finished_job.to_dict()),
]

SCHEDULE_OPERATIONS = [
    Operation(
        f"schedule add {{scheduled_source}} --cron '{CRON}'",
        lambda project, scheduled_source: project.add_schedule(scheduled_source, CRON),
    ),
    Operation(
        "schedule list", lambda project: project.list_schedules(), prepare=lambda workspace: workspace.new_schedule_id
    ),
    Operation(call=lambda project, new_schedule_id: project.get_schedule(new_schedule_id)),
    Operation(
        "schedule pause {new_schedule_id}", lambda project, new_schedule_id: project.pause_schedule(new_schedule_id)
    ),
    Operation(
        "schedule resume {new_paused_schedule_id}",
        lambda project, new_paused_schedule_id: project.resume_schedule(new_paused_schedule_id),
    ),
    Operation(
        "schedule remove {new_schedule_id}", lambda project, new_schedule_id: project.remove_schedule(new_schedule_id)
    ),
]
