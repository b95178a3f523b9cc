"""Workers as processes, against a Postgres server of their own that listens on TCP and requires a password."""

import json
import os
import shutil
import socket
import stat
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import yaml

from db import embedded
from db.connection import open_database
from db.postgres_binaries import DEFAULT_MAJOR_VERSION, ensure_binaries, find_binaries
from derlem.api.requests import TRAINING_QUEUE

COMPOSE = yaml.safe_load((Path(__file__).parents[3] / "docker-compose.yml").read_text())["services"]
TINY_CONFIG = 'extends = "demo"\nepochs = 12\npatience = 0\nhidden_size = 16\nmax_tokens = 20\n'


@pytest.fixture
def postgres(tmp_path, monkeypatch):
    """Yields pg_ctl. The oldest installed Postgres is used, so that a backup also crosses versions."""
    installed_directories = filter(None, map(find_binaries, range(15, DEFAULT_MAJOR_VERSION)))
    binary_directory = next(installed_directories, None) or ensure_binaries(DEFAULT_MAJOR_VERSION)
    launcher = embedded.select_launcher()
    data = tmp_path / "server"
    with socket.create_server(("127.0.0.1", 0)) as free_socket:
        port = free_socket.getsockname()[1]
    data.mkdir(mode=0o700)
    embedded._transfer_ownership(data, launcher)
    (tmp_path / "password").write_text("p@ss/word")

    def run(program, *arguments):
        command = [*launcher, binary_directory / program, "-D", data, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=embedded._build_environment(), cwd="/")

    run("initdb", "--no-sync", "-A", "scram-sha-256", "-U", "derlem", "-E", "UTF8", f"--pwfile={tmp_path / 'password'}")

    def pg_ctl(*arguments):
        run("pg_ctl", *arguments, "-t", "300", "-l", data / "log", "-o", f"-p {port} -h 127.0.0.1 -k '' -F")

    pg_ctl("start")
    monkeypatch.setenv("DERLEM_DATABASE_URL", f"postgresql://derlem@127.0.0.1:{port}/postgres")
    monkeypatch.setenv("PGPASSWORD", "p@ss/word")
    yield pg_ctl
    pg_ctl("stop", "-m", "immediate")


def test_the_server_drops_an_unresponsive_client_within_a_minute(postgres, home):
    with open_database(home, os.environ["DERLEM_DATABASE_URL"]) as database, database.connect() as conn:
        idle, interval, count = (
            int(conn.execute(f"SHOW tcp_keepalives_{name}").fetchone()[0]) for name in ("idle", "interval", "count")
        )
    assert 0 < idle + interval * count <= 60


def query_rows(query):
    with suppress(psycopg.OperationalError), psycopg.connect(os.environ["DERLEM_DATABASE_URL"]) as conn:
        return conn.execute(query).fetchall()
    return []


def mark_workers_stalled(condition):
    """Simulates the timeout after condition dead workers count as stalled."""
    query_rows(
        f"UPDATE procrastinate_workers SET last_heartbeat = now() - interval '3601 s' WHERE {condition} RETURNING id"
    )


@contextmanager
def expect_reconnection(wait_until):
    """Around a restart of Postgres: a worker reconnects under a new id, and its old id sends no more heartbeats."""
    [(last,)] = query_rows("SELECT max(id) FROM procrastinate_workers")
    yield
    wait_until(lambda: query_rows(f"SELECT FROM procrastinate_workers WHERE id > {last}"))
    mark_workers_stalled(f"id <= {last}")


def find_job_processes(process, command):
    with suppress(psutil.Error):
        return [child for child in psutil.Process(process.pid).children() if command in child.cmdline()]
    return []


@pytest.mark.slow
def test_a_schedule_survives_a_killed_worker_and_a_restart(
    derlem, postgres, start_command, practice, wait_until, home, tmp_path
):
    (tmp_path / "tiny.toml").write_text(TINY_CONFIG)
    practice.block_requests(after=20)
    crawl_arguments = ("beyazperde", "--base-url", practice.url, "--delay", 0)
    derlem("schedule", "add", *crawl_arguments, "--cron", "0 0 29 2 *", "--now", "--train", tmp_path / "tiny.toml")
    workers = [start_command("worker"), start_command("worker")]

    wait_until(lambda: query_rows("SELECT FROM review LIMIT 1"))
    [killed_worker] = [worker for worker in workers if find_job_processes(worker, "crawl")]
    [crawler] = find_job_processes(killed_worker, "crawl")
    killed_worker.kill()
    wait_until(lambda: not crawler.is_running() or crawler.status() == psutil.STATUS_ZOMBIE)
    assert query_rows("SELECT status, attempts FROM job") == [("running", 1)]
    practice.unblock_requests()
    mark_workers_stalled("id IN (SELECT worker_id FROM procrastinate_jobs)")

    [trainer] = wait_until(lambda: [child for worker in workers for child in find_job_processes(worker, "train")])
    wait_until(lambda: list(home.glob("runs/*/checkpoint.safetensors")))
    trainer.suspend()  # or it might finish while Postgres is slow to stop
    with expect_reconnection(wait_until):
        postgres("restart", "-m", "immediate")
        trainer.resume()
        trainer.wait()
    wait_until(lambda: query_rows("SELECT FROM job WHERE kind = 'train' AND finished_at IS NOT NULL"))
    jobs = json.loads(derlem("jobs", "list", "--json").stdout)
    assert [(job["kind"], job["status"], job["attempts"]) for job in jobs] == [
        ("crawl", "succeeded", 2),
        ("export", "succeeded", 1),
        ("train", "succeeded", 2),
    ]
    assert query_rows("SELECT count(*) FROM review_version") == [(sum(len(film.cards) for film in practice.films),)]
    assert [len(list(home.glob(pattern))) for pattern in ("exports/*", "runs/*", "runs/*/metrics.json")] == [1, 1, 1]
    assert "Resuming in epoch" in derlem("jobs", "log", jobs[2]["id"]).stdout


def test_a_frozen_workers_job_is_retried_though_its_connections_stay_open(
    derlem, conn, start_command, practice, wait_until
):
    """As they do when its machine loses power."""
    practice.block_requests(after=0)
    derlem("crawl", "beyazperde", "--base-url", practice.url, "--queue")
    frozen = psutil.Process(start_command("worker").pid)
    wait_until(lambda: practice.is_blocking)
    # So that the worker isn't suspended while it holds the lock.
    wait_until(lambda: conn.execute("SELECT pg_try_advisory_lock(hashtext('derlem stalled'), 0)").fetchone()[0])
    frozen.suspend()
    try:
        conn.execute("SELECT pg_advisory_unlock_all()")
        start_command("worker")
        mark_workers_stalled("id IN (SELECT worker_id FROM procrastinate_jobs)")
        wait_until(lambda: query_rows("SELECT FROM job WHERE attempts = 2"))
    finally:
        frozen.kill()


def test_a_worker_ignores_the_servers_datestyle_and_stops_busy_without_a_traceback(
    derlem, conn, start_command, practice, wait_until, tmp_path
):
    practice.block_requests(after=0)
    derlem("crawl", "beyazperde", "--base-url", practice.url, "--queue")
    conn.execute("UPDATE procrastinate_jobs SET scheduled_at = now()")  # as for a retry; the worker parses it
    for setting in ("datestyle = 'SQL, DMY'", "idle_session_timeout = '500ms'"):
        conn.execute(f"ALTER DATABASE {conn.info.dbname} SET {setting}")
    with (tmp_path / "worker.log").open("w") as log:
        worker = start_command("worker", stderr=log)
    wait_until(lambda: practice.is_blocking or "Waiting for the database" in (tmp_path / "worker.log").read_text(), 60)
    worker.terminate()
    assert worker.wait() == 0
    log_text = (tmp_path / "worker.log").read_text()
    assert "Traceback" not in log_text
    assert "Waiting for the database" not in log_text
    assert query_rows("SELECT status, attempts FROM job") == [("queued", 1)]


@pytest.mark.slow
def test_composes_commands_serialize_the_crawls_of_a_source_and_can_be_cancelled(
    derlem, postgres, start_command, practice, wait_until, monkeypatch
):
    derlem(*COMPOSE["migrate"]["command"])
    monkeypatch.setenv("DERLEM_TOKEN", "a token that is long enough")
    web = start_command(*COMPOSE["web"]["command"], "--host=127.0.0.1", "--port=0")
    for name in ("worker", "worker", "trainer"):
        start_command(*COMPOSE[name]["command"])
    practice.block_requests(after=2)
    first, second = (
        int(derlem("crawl", "beyazperde", "--base-url", practice.url, "--delay", 0, "--queue").stdout) for _ in range(2)
    )
    wait_until(lambda: practice.is_blocking)
    assert query_rows("SELECT status FROM job ORDER BY id") == [("running",), ("queued",)]

    with httpx.Client(
        base_url=web.url, headers={"authorization": "Bearer a token that is long enough"}, trust_env=False, timeout=300
    ) as api:
        assert api.post(f"/api/jobs/{first}/cancel").json()["status"] == "cancelling"
        wait_until(lambda: api.get(f"/api/jobs/{first}").json()["status"] == "cancelled")
        practice.unblock_requests()
        wait_until(lambda: api.get(f"/api/jobs/{second}").json()["status"] == "succeeded")
        with expect_reconnection(wait_until):
            postgres("stop", "-m", "immediate")
            assert api.get("/healthz").status_code == 503
            postgres("start")
        job = api.post("/api/jobs/export", json={"source": "beyazperde"}).json()
        wait_until(lambda: api.get(f"/api/jobs/{job['id']}").json()["status"] == "succeeded")


def test_compose_publishes_only_the_web_on_loopback_and_has_no_default_password():
    assert {name: service["ports"] for name, service in COMPOSE.items() if "ports" in service} == {
        "web": ["${DERLEM_LISTEN:-127.0.0.1:8000}:8000"]
    }
    assert COMPOSE["postgres"]["environment"]["POSTGRES_PASSWORD"].startswith("${POSTGRES_PASSWORD:?")
    assert TRAINING_QUEUE in COMPOSE["gpu-trainer"]["command"][-1]


@pytest.mark.slow
def test_a_backup_moves_the_embedded_store_to_a_server_with_the_same_exports(
    derlem, postgres, practice, home, tmp_path
):
    def select_home(directory, embedded=False):
        return {"env": os.environ | {"DERLEM_HOME": str(directory)} | ({"DERLEM_DATABASE_URL": ""} if embedded else {})}

    def read_files(directory):
        return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}

    old = select_home(home, embedded=True)
    new = select_home(tmp_path / "new")
    backup = tmp_path / "backup.zip"
    derlem("crawl", "beyazperde", "--base-url", practice.url, "--delay", 0, **old)
    derlem("export", "v2.2", **old)
    derlem("db", "backup", backup, **old)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600

    damaged_backup = tmp_path / "cut.zip"
    damaged_backup.write_bytes(backup.read_bytes()[:5000] + bytes(50) + backup.read_bytes()[5050:])
    assert "nothing was restored" in derlem("db", "restore", damaged_backup, check=False, **new).stderr
    derlem("db", "restore", backup, **new)
    assert "isn't empty" in derlem("db", "restore", backup, check=False, **new).stderr
    assert read_files(tmp_path / "new/exports") == read_files(home / "exports")
    shutil.rmtree(tmp_path / "new/exports")
    derlem("export", "v2.2", **new)
    assert read_files(tmp_path / "new/exports") == read_files(home / "exports")
    practice.films[0].cards[0].text = "Fikrim değişti."
    practice.rebuild_site()
    assert "0 new, 1 edited" in derlem("crawl", "beyazperde", "--base-url", practice.url, "--delay", 0, **new).stdout
