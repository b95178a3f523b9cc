"""`derlem serve` as a process, with its default settings."""

import asyncio
import stat
from collections import Counter

import httpx
from fastapi.testclient import TestClient

from derlem.web.app import create_app
from derlem.web.dependencies import POOL_SIZE
from derlem.web.token_file import load_or_create_token


def test_the_default_server_requires_its_generated_token_and_bounds_its_connections(derlem, conn, start_command, home):
    server = start_command("serve", "--port", 0, "--no-worker")
    with httpx.Client(base_url=server.url, trust_env=False, follow_redirects=True, timeout=300) as browser:
        assert browser.get("/api/reviews").status_code == 401
        assert browser.get("/login?token=wrong").status_code == 401
        page = browser.get(server.stdout.readline().split()[-1])
        assert (page.status_code, page.url) == (200, f"{server.url}/")
        assert browser.get("/api/reviews").status_code == 200
    assert stat.S_IMODE((home / "token").stat().st_mode) == 0o600
    headers = {"authorization": f"Bearer {(home / 'token').read_text().strip()}"}

    async def send_concurrent_requests():
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        async with httpx.AsyncClient(headers=headers, limits=limits, trust_env=False, timeout=300) as client:
            return await asyncio.gather(*(client.get(f"{server.url}/api/jobs") for _ in range(300)))

    assert Counter(response.status_code for response in asyncio.run(send_concurrent_requests())) == {200: 300}
    [(session_count,)] = conn.execute("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()")
    assert session_count <= POOL_SIZE + 2  # this test's, and the indexer's


def test_a_pooled_connection_that_was_terminated_is_replaced(project, database, conn):
    client = TestClient(create_app(project, database), "http://127.0.0.1:8000")
    for _ in range(2):
        assert client.get("/healthz").status_code == 200
        terminated = conn.execute(
            """SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
               WHERE datname = current_database() AND pid <> pg_backend_pid()"""
        )
        assert terminated.fetchall() == [(True,)]


def test_the_token_is_kept_unless_others_could_read_it(home):
    first = load_or_create_token(home / "token")
    assert load_or_create_token(home / "token") == first
    (home / "token").chmod(0o644)
    assert load_or_create_token(home / "token") != first
    assert stat.S_IMODE((home / "token").stat().st_mode) == 0o600
