"""The process of one attempt of a job: python -m derlem.service.job_process KIND JOB_ID

It exits when its worker does, however that happens, since the worker holds the other end of its stdin. It waits for
the job's lock, so it never overlaps an earlier attempt that is still stopping. KIND only labels it in `ps`.
"""

import os
import signal
import sys
import threading
import time

from derlem import open_project
from derlem.process import configure_process, exit_on_user_error
from derlem.service.progress_recorder import ProgressRecorder

_SHUTDOWN_TIMEOUT_SECONDS = 20


def _terminate_when_stdin_closes() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_SHUTDOWN_TIMEOUT_SECONDS)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    threading.Thread(target=_terminate_when_stdin_closes, daemon=True).start()
    try:
        with exit_on_user_error(), open_project() as project, project.connect() as lock_conn:
            job = project.with_connection(lock_conn).get_job(int(sys.argv[-1]))
            lock_conn.execute("SELECT pg_advisory_lock(hashtext('derlem job'), hashtext(%s))", [job.lock_name])
            configure_process()
            with open_project(on_event=ProgressRecorder(lock_conn, job)) as reporting_project:
                print(job.parse_request().execute_attempt(reporting_project, job).model_dump_json())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
