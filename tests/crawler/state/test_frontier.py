"""Crawls in real processes, which are killed, restarted and run concurrently."""

import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import psutil
import pytest

from db.connection import open_database
from derlem.practice.films import Card, Film


@pytest.fixture
def films():
    return [Film(n, "Film", cards=[Card(n * 100 + k, f"Yorum {n}.{k}", 3) for k in range(20)]) for n in range(1, 21)]


def start_crawl(site, *options):
    command = ["crawl", "beyazperde", "--source", "s", "--base-url", site.url, "--delay", "0.01", *options]
    return subprocess.Popen([sys.executable, "-P", "-m", "derlem", *command], stderr=subprocess.PIPE, text=True)


@contextmanager
def block_site_halfway(site):
    """Yields an event that is set after 30 requests. From then until the block ends, the site sends no response."""
    reached = threading.Event()
    released = threading.Event()

    def block_reply(path, default_reply):
        if len(site.requests) > 30:
            reached.set()
            released.wait()
        return default_reply

    site.rules[".*"] = block_reply
    try:
        yield reached
    finally:
        released.set()


def list_expected_rows(films):
    return sorted((f"review_{card.id}", 1) for film in films for card in film.cards)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_stopped_crawl_resumes_at_once_with_the_same_rows(derlem, site, films, read_stored, signal_number):
    with block_site_halfway(site) as reached, start_crawl(site) as first:
        assert reached.wait(120)
        first.send_signal(signal_number)
        assert not re.search("Traceback|Unclosed|error", first.communicate()[1])
    assert first.returncode == (-signal_number if signal_number == signal.SIGKILL else 130)
    assert 0 < len(read_stored("id")) < 400
    with start_crawl(site) as second:
        assert second.wait() == 0
    assert read_stored("id", "version", history=True) == list_expected_rows(films)
    assert len(site.list_paths("filmler")) <= 62 + 8


def test_two_workers_share_a_crawl(derlem, site, films, read_stored):
    both_started = threading.Event()  # each worker reads robots.txt once it has a page of its own
    site.rules["/robots.txt"] = lambda path, default_reply: (
        (len(site.list_paths("robots")) == 2 and both_started.set()) or default_reply
    )
    site.rules["/filmler/.*"] = lambda path, default_reply: both_started.wait(120) and default_reply
    with start_crawl(site) as first, start_crawl(site) as second:
        assert (first.wait(), second.wait()) == (0, 0)
    assert read_stored("id", "version", history=True) == list_expected_rows(films)
    assert len(site.list_paths("robots")) == 2
    assert len(site.list_paths("filmler")) == 62


@pytest.mark.slow
def test_a_crawl_resumes_after_postgres_is_restarted(home, site):
    with block_site_halfway(site) as reached:
        first = start_crawl(site)
        assert reached.wait(120)
        postgres = psutil.Process(int((home / "postgres/data/postmaster.pid").read_text().split()[0]))
        postgres.send_signal(signal.SIGQUIT)
        postgres.wait(120)
    error = first.communicate()[1]
    assert first.returncode == 1
    assert "The same command resumes the crawl" in error.splitlines()[-1]
    with start_crawl(site) as second:
        assert second.wait() == 0
    with open_database(home) as database, database.connect() as conn:
        assert conn.execute("SELECT count(*), count(DISTINCT text) FROM review_version").fetchone() == (400, 400)
