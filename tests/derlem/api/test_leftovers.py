import os
import signal
import subprocess
import sys
import tempfile
import zipfile

import pytest

from db import review_writer, sources
from db.errors import StoreError
from db.records import Review
from derlem_core.temporary_files import Prefix, create_temporary_directory, remove_abandoned_files

# Forks once for each command, which kills itself where it would have called the named function.
KILL_COMMANDS = """
import os, signal, sys
import crawler.files.storing, crawler.files.reader, db.dump, derlem.api.backups, derlem.cli

def run_and_kill(module, function, *arguments):
    if not (pid := os.fork()):
        setattr(module, function, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
        derlem.cli.app(list(arguments))
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))

run_and_kill(os, "fsync", "db", "backup", "backups/new.zip")
run_and_kill(crawler.files.reader, "TableReader", "import", "reviews.zip", "--source=s")
run_and_kill(os, "fsync", "export", "v2.0", "--out=papers/out")
db.dump.load_tables = lambda *_: None
run_and_kill(derlem.api.backups, "_move_missing_entries", "db", "restore", "old.zip")
"""


def test_an_erasure_removes_what_killed_commands_left(conn, project, home, tmp_path, monkeypatch):
    records = [Review(item="film", author=f"u{n}", text=f"Güzel film {n}") for n in range(30)]
    review_writer.store_records(conn, sources.ensure_source(conn, "s", language="tr"), records)
    directories = {name: tmp_path / name for name in ("backups", "papers", "import-tmp", "erase-tmp")}
    for directory in (*directories.values(), home / "logs", home / "runs/run"):
        directory.mkdir(parents=True)
    (home / "logs/1.log").write_text("log")
    project.create_backup(tmp_path / "old.zip")
    with zipfile.ZipFile(tmp_path / "reviews.zip", "w") as archive:
        archive.writestr("reviews.csv", "item,user,text\nfilm,u1,Güzel\n")
    (home / "runs/run/.train.jsonl.4711").write_text("Güzel film 1")
    killed = subprocess.run(
        [sys.executable, "-P", "-W", "ignore", "-c", KILL_COMMANDS],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(directories["import-tmp"])},
        capture_output=True,
        text=True,
    )
    assert killed.stdout.split() == [str(-signal.SIGKILL)] * 4, killed.stderr

    monkeypatch.setattr(tempfile, "tempdir", str(directories["erase-tmp"]))
    leftovers = project.erase_author("s", "u1").leftovers
    assert {path.parent.name for path in leftovers} == {"backups", "papers", "import-tmp", "home", "run"}
    assert [path for directory in (*directories.values(), home / "runs/run") for path in directory.iterdir()] == []
    assert list(home.glob(".*")) == []


def test_a_killed_restore_is_removed_though_the_store_lacks_the_author(project, home):
    (home / ".restoring-k1ll3d00/home/exports").mkdir(parents=True)
    with pytest.raises(StoreError, match="no source 's'"):
        project.erase_author("s", "u1")
    assert list(home.iterdir()) == []


def test_the_users_files_and_those_in_use_stay(tmp_path):
    (tmp_path / ".derlem-settings").write_text("mine")
    (tmp_path / "derlem-datasets").mkdir(mode=0o700)
    (tmp_path / "derlem-datasets/reviews.csv").write_text("mine")
    (tmp_path / ".restoring-link").symlink_to(tmp_path / "derlem-datasets")
    with create_temporary_directory(Prefix.CACHE, tmp_path) as directory:
        (directory / "copy").write_text("in use")
        assert remove_abandoned_files(tmp_path) == []
        assert len(list(tmp_path.iterdir())) == 4
    assert not directory.exists()
