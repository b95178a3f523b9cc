import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from db import embedded, sources
from db.connection import open_database


def find_processes(home):
    return [
        process
        for process in psutil.process_iter(["cmdline"])
        if any(str(home) in argument for argument in process.info["cmdline"] or [])
    ]


def test_concurrent_commands_share_one_server_and_stop_it(home):
    command = [sys.executable, "-P", "-m", "derlem", "sources", "list", "--json"]
    commands = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert [process.communicate()[0] for process in commands] == [b"[]\n"] * 3
    assert find_processes(home) == []


def test_a_killed_command_leaves_no_server(home):
    script = "from derlem.settings import Settings\nwith Settings().database():\n print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as command:
        command.stdout.readline()
        assert find_processes(home)
        command.kill()
    deadline = time.monotonic() + 30
    while find_processes(home) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert find_processes(home) == []


def test_a_long_home_with_special_characters_is_private_and_survives_a_crash(tmp_path):
    home = tmp_path / ("çok uzun, it's 100% " * 6)
    mode = tmp_path.stat().st_mode
    with open_database(home) as database:
        with database.connect() as conn:
            sources.ensure_source(conn, "kept", language="tr")
            assert conn.execute("SHOW listen_addresses").fetchone() == ("",)
        for process in find_processes(home):
            process.kill()
    with open_database(home) as database, database.connect() as conn:
        assert sources.list_source_names(conn) == ["kept"]
    assert (home / "postgres").stat().st_mode & 0o077 == 0
    assert tmp_path.stat().st_mode == mode


def test_a_long_home_works_without_proc_as_on_macos(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "sys", SimpleNamespace(platform="darwin", executable=sys.executable))
    with open_database(tmp_path / ("long, name " * 12)) as database, database.connect() as conn:
        socket_directory = Path(conn.info.host)
        assert len(os.fsencode(socket_directory / ".s.PGSQL.5432")) < 104
        assert socket_directory.parent.stat().st_mode & 0o077 == 0
        assert sources.list_source_names(conn) == []
    assert not socket_directory.parent.exists()


@pytest.mark.skipif(os.geteuid() != 0 or sys.platform != "linux", reason="concerns root on Linux")
def test_root_needs_no_user_namespaces(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(embedded, "_NAMESPACE_LAUNCHER", ["false"])
        with open_database(home) as database, database.connect() as conn:
            sources.ensure_source(conn, "kept", language="tr")
    with open_database(home) as database, database.connect() as conn:
        assert sources.list_source_names(conn) == ["kept"]


def test_variables_meant_for_another_server_do_not_reach_the_embedded_one(home, monkeypatch):
    monkeypatch.setenv("PGHOSTADDR", "not an address")
    monkeypatch.setenv("PGOPTIONS", "-c search_path=elsewhere")
    monkeypatch.setenv("PGCHANNELBINDING", "require")
    monkeypatch.setenv("PGREQUIREAUTH", "scram-sha-256")
    with open_database(home) as database, database.connect() as conn:
        assert sources.list_source_names(conn) == []
