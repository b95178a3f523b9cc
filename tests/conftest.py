import io
import os
import subprocess
import sys
import uuid
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from psycopg.conninfo import make_conninfo

from db.connection import Database, open_database
from derlem.cli import app
from derlem.process import exit_on_user_error

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Sets the environment that the tests' subprocesses inherit."""
    # PYTHONWARNINGS matches literally, so filters with a regular expression apply only in this process.
    warning_filters = [entry for entry in config.getini("filterwarnings") if ".*" not in entry]
    os.environ["PYTHONWARNINGS"] = ",".join(["ignore", *warning_filters])
    # Tiny models gain nothing from threads, and lose much when tests run in parallel.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Isolates each test from the user's own store."""
    monkeypatch.setenv("DERLEM_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("DERLEM_DATABASE_URL", raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with open_database(tmp_path_factory.mktemp("server")) as database:
        admin = Database(make_conninfo(database.conninfo, dbname="template1"))
        with admin.connect() as conn:
            conn.execute("ALTER SYSTEM SET fsync = off")
            conn.execute("SELECT pg_reload_conf()")
        yield admin


@pytest.fixture
def database(server):
    name = f"test_{uuid.uuid4().hex}"
    with server.connect() as admin:
        # The default strategy logs every page of the template, which takes twice as long.
        admin.execute(f"CREATE DATABASE {name} TEMPLATE postgres STRATEGY FILE_COPY")
        yield Database(make_conninfo(server.conninfo, dbname=name))
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def conn(database):
    with database.connect() as connection:
        yield connection


def run_in_process(arguments, input_text):
    stdin = io.TextIOWrapper(io.BytesIO(input_text.encode()), encoding="utf-8")
    exit_code = 0
    with (
        mock.patch("sys.stdin", stdin),
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
    ):
        try:
            with exit_on_user_error():
                app(arguments, prog_name="derlem")
        except SystemExit as system_exit:
            exit_code = system_exit.code
    return subprocess.CompletedProcess(arguments, exit_code, stdout.getvalue(), stderr.getvalue())


@pytest.fixture
def derlem(database, monkeypatch):
    """Runs the command line on the test's home and database.

    A command runs in this process, unless it is a service or has `subprocess.run` options other than `input`.
    """
    monkeypatch.setenv("DERLEM_DATABASE_URL", database.conninfo)

    def run(*arguments, check=True, **options):
        arguments = list(map(str, arguments))
        if arguments[0] in ("serve", "worker") or options.keys() - {"input"}:
            command = [sys.executable, "-P", "-m", "derlem", *arguments]
            result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        else:
            result = run_in_process(arguments, options.get("input", ""))
        assert not check or result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("DERLEM_DATA"):
        pytest.skip("set DERLEM_DATA to the directory of real data")
    return Path(os.environ["DERLEM_DATA"])
