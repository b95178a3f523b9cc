import shlex
import shutil
import subprocess
import sys

import psycopg
import pytest

from db.connection import open_database
from db.errors import StoreError

RAISE_DISK_FULL = "DO $$ BEGIN RAISE disk_full; END $$"
FILL_THE_DISK = """
import shutil, sys
from pathlib import Path
from db.connection import open_database
from db.errors import StoreError

home = Path(sys.argv[1])
try:
    with open_database(home) as database, database.connect() as conn:
        conn.execute("CREATE TABLE filler (n int)")
        (home / "ballast").write_bytes(bytes(shutil.disk_usage(home).free - 1_000_000))
        with conn.transaction():
            conn.execute("INSERT INTO filler VALUES (1)")
            conn.execute("SELECT pg_logical_emit_message(true, 'x', repeat('x', 40000000))")
except StoreError as error:
    print(error)
"""


def test_a_full_disk_that_crashes_the_embedded_server_is_reported(tmp_path):
    mount = f"mount -t tmpfs -o size=100m tmpfs {shlex.quote(str(tmp_path))}"
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*shell, mount], capture_output=True).returncode:
        pytest.skip("a small tmpfs can't be mounted here")
    script = shlex.join([sys.executable, "-P", "-c", FILL_THE_DISK, str(tmp_path)])
    result = subprocess.run([*shell, f"{mount} && {script}"], capture_output=True, text=True, timeout=300)
    assert f"no space left on the disk that holds {tmp_path}/postgres" in result.stdout, result.stderr


def test_a_servers_full_disk_is_reported_although_the_connection_is_lost_afterwards(database, home):
    def fail_twice():
        with open_database(home, database.conninfo), database.connect() as conn:
            try:
                conn.execute(RAISE_DISK_FULL)
            except psycopg.Error:
                conn.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    with pytest.raises(StoreError, match="the disk of the Postgres server is full"):
        fail_twice()


def test_another_lost_connection_is_not_reported_as_a_full_disk(database, home):
    with (
        pytest.raises(StoreError, match="terminating connection"),
        open_database(home, database.conninfo),
        database.connect() as conn,
    ):
        conn.execute("SELECT pg_terminate_backend(pg_backend_pid())")
