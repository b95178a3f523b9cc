from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient

from db import sources
from derlem.api.crawls import CrawlRequest
from derlem.api.datasets import ExportRequest
from derlem.api.jobs import insert_job
from derlem.api.training import TrainRequest
from derlem.web.app import create_app
from derlem_core.errors import DerlemError


@pytest.fixture(autouse=True)
def source(conn):
    sources.ensure_source(conn, "site", language="tr", plan={"target": "beyazperde"})


def test_concurrent_equal_submissions_make_one_job_and_one_schedule(project):
    def submit(_):
        job = project.submit_job(CrawlRequest(source="site"), reuse=True)
        return job.id, project.add_schedule("site", "@daily", reuse=True).id

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(submit, range(6))) == {(1, 1)}
    assert project.submit_job(CrawlRequest(source="site", new_only=True), reuse=True).id == 2
    assert project.add_schedule("site", "@daily", digest=True, reuse=True).id == 2


def test_a_repeated_job_keeps_its_schedule_and_never_restarts_its_crawl(project, conn):
    schedule = project.add_schedule("site", "@daily")
    job = insert_job(conn, CrawlRequest(source="site", restart=True, new_only=True), "site", schedule.id, revision=3)
    with pytest.raises(DerlemError, match="has not ended"):
        project.repeat_job(job.id)
    project.cancel_job(job.id)
    repeated = project.repeat_job(job.id)
    assert (repeated.request, repeated.schedule_id) == ({"source": "site", "new_only": True}, schedule.id)
    assert (repeated.context, project.repeat_job(job.id).id) == ({"revision": 3}, repeated.id)


def test_a_repeated_training_resumes_in_the_same_directory(project, conn, monkeypatch):
    monkeypatch.setattr(TrainRequest, "prepare_job", lambda request, project: ("export", request))
    job = project.cancel_job(insert_job(conn, TrainRequest(export="export"), "export").id)
    repeated = project.repeat_job(job.id)
    assert repeated.parse_request().get_run_directory(project, repeated).name == f"export-default-job{job.id}"


@pytest.mark.parametrize("options", [{"version": "mine.toml"}, {"version": "v2.2", "overrides": ["add=steps.py:run"]}])
def test_http_repeats_no_export_of_a_users_recipe(project, database, conn, options):
    job = project.cancel_job(insert_job(conn, ExportRequest(**options), "site").id)
    response = TestClient(create_app(project, database), "http://127.0.0.1").post(f"/api/jobs/{job.id}/repeat")
    assert ("only a command can repeat it" in response.json()["detail"], len(project.list_jobs())) == (True, 1)
