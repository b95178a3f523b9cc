import math
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest

from derlem import open_project
from derlem.practice import synthetic
from derlem.practice.films import build_films
from derlem.practice.server import serve_site
from derlem.practice.site import PracticeSite, Response
from derlem.service.executor import run_job


class ControllableSite:
    """A practice site of a few films, whose responses can be blocked or broken."""

    def __init__(self):
        self.films = sorted(build_films(synthetic.generate_records()), key=lambda film: -len(film.cards))[:6]
        self.is_broken = False
        self.is_blocking = False
        self.request_count = 0
        self._max_request_count = math.inf
        self._unblocked = threading.Event()
        self.rebuild_site()

    def block_requests(self, after):
        """Answers `after` more requests, and blocks the rest until `unblock_requests`. No crawl can end meanwhile."""
        self._max_request_count = self.request_count + after

    def unblock_requests(self):
        self._unblocked.set()

    def rebuild_site(self):
        self._site = PracticeSite(self.films, scripted_every=0, synthetic=True)

    def __call__(self, path):
        self.request_count += 1
        if self.request_count > self._max_request_count:
            self.is_blocking = True
            self._unblocked.wait()
        return Response("<html>nothing here</html>") if self.is_broken else self._site(path)


@pytest.fixture
def practice():
    site = ControllableSite()
    with serve_site(site) as site.url:
        yield site
        site.unblock_requests()


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition, timeout=300):
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, f"condition not met within timeout={timeout}s"
            time.sleep(0.05)
        return value

    return wait


@pytest.fixture
def start_command(monkeypatch):
    """Starts a command that runs until the test ends. A failed test shows its log."""
    monkeypatch.setenv("DERLEM_STALL_SECONDS", "3600")  # so that a loaded machine doesn't look like a stalled worker
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def stop_process(process):
        process.terminate()
        process.communicate(timeout=300)

    with ExitStack() as stack:

        def start(*arguments, **options):
            command = [sys.executable, "-P", "-m", "derlem", *map(str, arguments)]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
            stack.callback(stop_process, process)
            if arguments[0] == "serve":
                process.url = re.search(r"http://\S+", process.stdout.readline())[0]
            return process

        yield start


@pytest.fixture
def project(database, monkeypatch):
    monkeypatch.setenv("DERLEM_DATABASE_URL", database.conninfo)
    with open_project() as project:
        yield project


@pytest.fixture
def settings(project):
    return project.settings


@pytest.fixture
def run_attempt(project, database):
    """Runs one attempt of a job, as a worker does."""

    def run(job_id):
        with database.connect() as conn:
            run_job(project, conn, job_id, threading.Event())
        return project.get_job(job_id)

    return run
