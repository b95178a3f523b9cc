"""Discovery and installation, with shell scripts as binaries. Every database test runs the real ones."""

import asyncio
import hashlib
import io
import json
import socket
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from db import postgres_binaries
from db.connection import open_database
from db.errors import StoreError
from db.postgres_binaries import ensure_binaries, find_binaries, get_cache_prefix

PREFIX_PLACEHOLDER = "/opt/placeholder"


@pytest.fixture(autouse=True)
def machine_without_postgres(tmp_path, monkeypatch):
    monkeypatch.setattr(postgres_binaries, "_SYSTEM_DIRECTORIES", (f"{tmp_path}/system/{{major_version}}/bin",))
    monkeypatch.setattr(postgres_binaries.os, "get_exec_path", lambda env=None: [".", str(tmp_path / "path")])
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)


def make_script(version):
    return f"#!/bin/sh\necho 'postgres (PostgreSQL) {version}'\n# {PREFIX_PLACEHOLDER}\n"


def write_binaries(directory, version, names=("initdb", "postgres")):
    directory.mkdir(parents=True, exist_ok=True)
    for name in names:
        (directory / name).write_text(make_script(version))
        (directory / name).chmod(0o755)
    return directory


@pytest.fixture
def package_file(tmp_path, monkeypatch):
    """The only package of a conda channel on disk, which replaces conda-forge."""
    index = {"name": "postgresql", "version": "18.1", "build": "0", "build_number": 0, "subdir": "noarch"}
    files = dict.fromkeys(["bin/initdb", "bin/postgres"], make_script("18.1"))
    path_fields = {"path_type": "hardlink", "file_mode": "text", "prefix_placeholder": PREFIX_PLACEHOLDER}
    files["info/paths.json"] = json.dumps({"paths_version": 1, "paths": [{"_path": n} | path_fields for n in files]})
    files["info/index.json"] = json.dumps(index)
    package_file = tmp_path / "channel/noarch/postgresql-18.1-0.tar.bz2"
    package_file.parent.mkdir(parents=True)
    with tarfile.open(package_file, "w:bz2") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            member.mode = 0o755
            archive.addfile(member, io.BytesIO(content.encode()))
    record = index | {"sha256": hashlib.sha256(package_file.read_bytes()).hexdigest()}
    package_file.with_name("repodata.json").write_text(json.dumps({"packages": {package_file.name: record}}))
    monkeypatch.setattr(postgres_binaries, "_CHANNEL", (tmp_path / "channel").as_uri())
    return package_file


def test_the_machines_binaries_come_before_the_cache(tmp_path):
    for directory in (get_cache_prefix(18) / "bin", tmp_path / "path", tmp_path / "system/18/bin"):
        write_binaries(directory, "18.2 (Debian 18.2-1)")
        assert ensure_binaries(18) == directory


@pytest.mark.parametrize(
    ("version", "names"),
    [
        ("17.5", ["initdb", "postgres"]),
        ("180.1", ["initdb", "postgres"]),
        ("18beta1", ["initdb", "postgres"]),
        ("18.2", ["postgres"]),
        ("18.2", ["initdb", "psql"]),
    ],
)
def test_other_versions_and_partial_installations_are_skipped(tmp_path, version, names):
    write_binaries(tmp_path / "path", version, names)
    assert find_binaries(18) is None


def test_the_working_directory_is_not_searched(tmp_path, monkeypatch):
    monkeypatch.chdir(write_binaries(tmp_path / "downloads", "18.2"))
    assert find_binaries(18) is None


def test_concurrent_callers_share_one_installation_that_replaces_a_broken_one(package_file):
    prefix = get_cache_prefix(18)
    write_binaries(prefix / "bin", "18.1", names=["initdb"])

    async def ensure_in_event_loop():
        return ensure_binaries(18)

    with ThreadPoolExecutor(2) as executor:
        directories = list(executor.map(asyncio.run, [ensure_in_event_loop(), ensure_in_event_loop()]))

    assert directories == [prefix / "bin"] * 2
    assert (prefix / "bin/postgres").read_text().endswith(f"# {prefix}\n")
    assert sorted(path.name for path in prefix.parent.iterdir()) == ["18", "18.lock"]
    package_file.unlink()
    assert ensure_binaries(18) == prefix / "bin"


def test_a_failed_download_leaves_no_installation(package_file):
    package_file.write_bytes(package_file.read_bytes()[:100])
    with pytest.raises(StoreError, match="installing it from conda-forge failed"):
        ensure_binaries(18)
    assert [path.name for path in get_cache_prefix(18).parent.iterdir()] == ["18.lock"]


def test_without_a_network_the_error_names_both_remedies_and_the_stores_version(home, monkeypatch):
    data_directory = home / "postgres/data"
    data_directory.mkdir(parents=True)
    (data_directory / "PG_VERSION").write_text("16\n")
    monkeypatch.setattr("db.embedded.select_launcher", list)
    with socket.socket() as refusing_socket:
        refusing_socket.bind(("127.0.0.1", 0))
        channel = f"http://127.0.0.1:{refusing_socket.getsockname()[1]}/channel"
        monkeypatch.setattr(postgres_binaries, "_CHANNEL", channel)
        expected = "install Postgres 16 with your package manager, or set DERLEM_DATABASE_URL"
        with pytest.raises(StoreError, match=expected), open_database(home):
            pass
