import datetime as dt
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest
from pydantic import SecretStr

from db import catalog, sources
from derlem.api.crawls import CrawlRequest
from derlem.api.cron import compute_next_run
from derlem.api.datasets import ExportRequest
from derlem.api.jobs import get_log_path, insert_job
from derlem.api.requests import JobResult
from derlem.api.training import TrainRequest
from derlem.service import retention
from derlem.service.attempts import requeue_lost_jobs, start_attempt
from derlem.service.executor import JobInterruptedError
from derlem.service.job_chaining import queue_next_step
from derlem.service.products import record_product
from derlem.service.scheduler import queue_due_crawls
from derlem_core.errors import DerlemError


@pytest.fixture
def source(conn, practice):
    plan = {"target": "beyazperde", "base_url": practice.url}
    return sources.ensure_source(conn, "site", language="tr", plan=plan).name


@pytest.fixture
def run_queued_jobs(project, run_attempt):
    def run():
        finished_jobs = []
        while unfinished_jobs := project.list_unfinished_jobs():
            finished_jobs.append(run_attempt(unfinished_jobs[0].id))
        return finished_jobs

    return run


def is_job_process(process):
    with suppress(psutil.Error):
        return "derlem.service.job_process" in process.cmdline()
    return False


def make_schedules_due(conn):
    conn.execute("UPDATE schedule SET next_run = now() - interval '40 days' WHERE next_run IS NOT NULL")


def queue_export(conn, schedule_id=None, **context):
    return insert_job(conn, ExportRequest(version="v2.2", sources=["site"]), "site", schedule_id, **context)


@pytest.mark.parametrize(
    ("cron", "zone", "after", "expected"),
    [
        ("0 3 * * *", "Europe/Istanbul", "2026-01-01T12:00Z", "2026-01-02T00:00Z"),
        ("30 2 * * *", "Europe/Berlin", "2026-03-28T12:00Z", "2026-03-29T01:00Z"),  # 02:30 doesn't exist
        ("30 2 * * *", "Europe/Berlin", "2026-10-25T00:30Z", "2026-10-26T01:30Z"),  # 02:30 occurs twice
        ("30 2 * * *", "Europe/Berlin", "2026-10-25T01:10Z", "2026-10-26T01:30Z"),
        ("@monthly", "UTC", "2026-01-01T00:00Z", "2026-02-01T00:00Z"),
    ],
)
def test_the_next_time_is_in_the_schedules_zone(cron, zone, after, expected):
    assert compute_next_run(cron, zone, dt.datetime.fromisoformat(after)) == dt.datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("cron", "zone"),
    [("61 * * * *", "UTC"), ("0 0 30 2 *", "UTC"), ("", "UTC"), ("0 3 * * * *", "UTC"), ("@daily", "../x")],
)
def test_an_invalid_expression_or_zone_is_refused(cron, zone):
    with pytest.raises(DerlemError, match="is not a"):
        compute_next_run(cron, zone, dt.datetime.now(dt.UTC))


def test_missed_times_queue_one_crawl_for_any_number_of_workers(project, conn, source):
    active, paused = (project.add_schedule(source, "* * * * *") for _ in range(2))
    project.pause_schedule(paused.id)
    start_time = dt.datetime.now(dt.UTC)
    for _ in range(2):  # the second time, its crawl is still queued
        make_schedules_due(conn)
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(queue_due_crawls, [project] * 6))
    assert [job.schedule_id for job in project.list_unfinished_jobs()] == [active.id]
    assert project.get_schedule(active.id).next_run > start_time
    assert not project.resume_schedule(paused.id).paused


@pytest.mark.slow
def test_a_schedule_exports_only_changes_and_keeps_only_its_newest(project, conn, source, practice, run_queued_jobs):
    project.add_schedule(source, "0 3 * * *", delay=0, versions=["v2.0"], keep=1)

    def run_schedule(change_site=False):
        if change_site:
            practice.films[0].cards.pop()
            practice.rebuild_site()
        make_schedules_due(conn)
        queue_due_crawls(project)
        statuses = [(job.kind, job.status) for job in run_queued_jobs()]
        return statuses, {path.name for path in project.settings.exports.glob("v*")}

    both_steps = [("crawl", "succeeded"), ("export", "succeeded")]
    statuses, first_exports = run_schedule()
    assert (statuses, run_schedule()) == (both_steps, (both_steps[:1], first_exports))
    statuses, second_exports = run_schedule(change_site=True)
    assert (statuses, len(second_exports), first_exports & second_exports) == (both_steps, 1, set())
    project.export_dataset("v2.0")  # the export is no longer temporary
    assert second_exports < run_schedule(change_site=True)[1]


def test_an_unhealthy_crawl_exports_nothing_and_calls_the_webhook(
    project, source, practice, run_queued_jobs, wait_until
):
    calls = []

    class WebhookHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_error(500)

    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        project.settings.webhook_url = SecretStr(f"http://127.0.0.1:{server.server_port}/secret")
        practice.is_broken = True
        project.add_schedule(source, "@daily", delay=0, versions=["v2.2"], now=True)
        queue_due_crawls(project)
        [job] = run_queued_jobs()
        wait_until(lambda: calls)
    assert (job.status, [call["job"]["outcome"] for call in calls]) == ("failed", [job.outcome])
    assert "the crawl is incomplete" in job.outcome


@pytest.mark.parametrize("started", [False, True])
def test_a_job_that_is_terminated_before_its_worker_is_requeued(
    project, source, practice, run_attempt, wait_until, started
):
    """A service manager signals all of a service's processes at once."""
    practice.block_requests(after=2)
    job = project.submit_job(CrawlRequest(source=source, delay=0))
    with ThreadPoolExecutor(1) as pool:
        attempt = pool.submit(run_attempt, job.id)
        wait_until(lambda: practice.is_blocking or not started)
        [job_process] = wait_until(lambda: list(filter(is_job_process, psutil.Process().children())))
        job_process.terminate()
        with pytest.raises(JobInterruptedError):
            attempt.result()
    assert project.get_job(job.id).status == "queued"


def test_a_superseded_attempt_stops_without_a_retry(project, conn, source, practice, run_attempt, wait_until):
    practice.block_requests(after=2)
    job = project.submit_job(CrawlRequest(source=source, delay=0))
    with ThreadPoolExecutor(1) as pool:
        attempt = pool.submit(run_attempt, job.id)
        wait_until(lambda: practice.is_blocking)
        later_attempt = start_attempt(conn, job.id)
        assert attempt.result() == later_attempt


def test_old_jobs_are_deleted_with_their_logs(project, conn, settings):
    old, recent = (project.cancel_job(queue_export(conn).id) for _ in range(2))
    settings.logs.mkdir(parents=True)
    for job in (old, recent):
        get_log_path(settings, job.id).write_text("at http://me:hunter2@a.example/")
    conn.execute("UPDATE job SET finished_at = now() - interval '91 days' WHERE id = %s", [old.id])
    retention.delete_old_jobs(project)
    assert not get_log_path(settings, old.id).exists()
    assert project.read_job_log(recent.id) == "at http://a.example/"
    assert project.list_jobs() == [recent]


def test_keep_retains_what_another_schedule_a_user_or_a_job_requires(project, conn, source, settings):
    schedule, other = (project.add_schedule(source, "@daily", versions=["v2.2"], keep=keep) for keep in (1, None))
    for name in ("only-mine", "shared", "users", "newest"):
        for temporary in (True, name != "users", True):
            record = {"name": name, "recipe": "v2.2", "sources": [], "reviews": 1, "temporary": temporary}
            catalog.record_dataset(conn, settings.home, settings.exports / name, **record)
        (settings.runs / f"run-{name}").mkdir(parents=True)
        record_product(conn, schedule.id, "v2.2", name)
        record_product(conn, schedule.id, "run", f"run-{name}")
    record_product(conn, other.id, "v2.2", "shared")
    insert_job(conn, TrainRequest(export="newest", overrides={"start_from": "run-users"}), "newest")
    retention.delete_old_products(project, schedule.id)
    assert {record.name for record in project.list_datasets()} == {"shared", "users", "newest"}
    assert {path.name for path in settings.runs.iterdir()} == {"run-users", "run-newest"}


def test_keep_also_limits_unfinished_runs(project, conn, source, settings):
    schedule = project.add_schedule(source, "@daily", versions=["v2.2"], config="demo", keep=1)
    run_directories = []
    for revision in range(4):
        export_job = project.cancel_job(queue_export(conn, schedule.id, remaining_versions=[], revision=revision).id)
        queue_next_step(project, conn, export_job, JobResult(summary="", name="v2.2-a"))
        [training_job] = project.list_unfinished_jobs()
        run_directories.append(training_job.parse_request().get_run_directory(project, training_job))
        run_directories[-1].mkdir(parents=True)
        project.cancel_job(training_job.id)
    (run_directories[0] / "metrics.json").touch()  # a user has resumed and finished it
    retention.delete_old_products(project, schedule.id)
    assert set(settings.runs.iterdir()) == {run_directories[0], run_directories[-1]}


@pytest.mark.parametrize(("options", "cause"), [("", "choose with --source"), ("--source site --format xls", "'xls'")])
def test_an_export_that_must_fail_is_not_queued(project, conn, source, derlem, options, cause):
    sources.ensure_source(conn, "other", language="tr")
    assert cause in derlem("export", "v2.2", "--queue", *options.split(), check=False).stderr
    assert project.list_unfinished_jobs() == []


def test_a_command_is_queued_with_its_options_ended_by_dashes(source, derlem, run_queued_jobs):
    derlem("crawl", "--queue", "--delay=0", "--max-pages=2", "--", "site")
    assert [job.status for job in run_queued_jobs()] == ["succeeded"]


def test_a_job_whose_message_is_lost_is_requeued_once(conn):
    queue_export(conn)
    conn.execute("DELETE FROM procrastinate_jobs")
    for _ in range(2):
        requeue_lost_jobs(conn)
    assert conn.execute("SELECT count(*) FROM procrastinate_jobs").fetchone() == (1,)


def test_an_unknown_time_zone_pauses_only_its_schedule(project, conn, source):
    invalid, _ = (project.add_schedule(source, "@daily", now=True) for _ in range(2))
    conn.execute("UPDATE schedule SET timezone = 'Mars/Olympus' WHERE id = %s", [invalid.id])
    queue_due_crawls(project)
    assert [schedule.to_dict()["paused"] for schedule in project.list_schedules()] == [True, False]
    assert len(project.list_unfinished_jobs()) == 2
