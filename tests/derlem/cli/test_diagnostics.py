import json
import platform
import sys
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from db import postgres_binaries
from derlem.api import diagnostics
from derlem.cli import app


def run_doctor(*options):
    result = CliRunner().invoke(app, ["doctor", "--json", *options])
    return result, {row["check"]: row for row in json.loads(result.stdout)}


def test_doctor_reports_a_working_installation_and_creates_nothing(server, home):
    result, checks = run_doctor()
    assert result.exit_code == 0
    assert list(checks) == ["python", "postgres", "browser", "torch", "lightgbm", "disk"]
    assert checks["python"]["found"].startswith(platform.python_version())
    assert checks["postgres"]["found"].startswith(f"{postgres_binaries.DEFAULT_MAJOR_VERSION}.")
    assert (" on cpu" in checks["torch"]["found"]) == bool(checks["torch"]["remedy"])
    assert not home.exists()
    text = CliRunner().invoke(app, ["doctor"]).stdout
    assert all(
        f"{row['check']:<10}{row['status']}" in text and (row["remedy"] or "") in text for row in checks.values()
    )


def test_doctor_connects_to_the_configured_server(database, conn, monkeypatch):
    monkeypatch.setenv("DERLEM_DATABASE_URL", database.conninfo)
    _, checks = run_doctor()
    assert checks["postgres"]["found"].startswith(conn.info.parameter_status("server_version"))


@pytest.mark.parametrize(
    ("variable", "value", "check"),
    [
        ("DERLEM_DATABASE_URL", "postgresql://me:hunter2@/x?host={tmp_path}", "postgres"),
        ("DERLEM_DATABASE_URL", "mysql://me:hunter2@/x", "postgres"),
        ("DERLEM_BROWSER", "{tmp_path}/absent", "browser"),
        ("DERLEM_HOME", "{tmp_path}/file/home", "disk"),
    ],
)
def test_a_wrong_setting_fails_and_is_named(variable, value, check, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv(variable, value.format(tmp_path=tmp_path))
    result, checks = run_doctor()
    assert result.exit_code == 1
    assert [name for name, row in checks.items() if row["status"] == "error"] == [check]
    assert variable in json.dumps(checks[check])
    assert "hunter2" not in result.output


def test_a_missing_library_fails_only_its_own_check(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    _, checks = run_doctor()
    assert (checks["torch"]["status"], checks["disk"]["status"] != "error") == ("error", True)
    assert "make setup" in checks["torch"]["remedy"]


def test_a_full_disk_is_a_warning(monkeypatch):
    monkeypatch.setattr(diagnostics.shutil, "disk_usage", lambda path: SimpleNamespace(free=5 * 10**8))
    _, checks = run_doctor()
    assert (checks["disk"]["status"], checks["disk"]["found"][:6]) == ("warning", "0.5 GB")


def test_a_failed_installation_fails_after_the_report(home, tmp_path, monkeypatch):
    (home / "postgres/data").mkdir(parents=True)
    (home / "postgres/data/PG_VERSION").write_text("99\n")
    monkeypatch.setattr(postgres_binaries, "_CHANNEL", (tmp_path / "absent").as_uri())
    monkeypatch.setattr(postgres_binaries, "get_cache_prefix", lambda major_version: tmp_path / "cache/99")
    monkeypatch.setenv("DERLEM_BROWSER", sys.executable)  # so that no browser is downloaded
    result, checks = run_doctor("--install")
    assert "install Postgres 99 with your package manager" in checks["postgres"]["remedy"]
    assert "installing it from conda-forge failed" in str(result.exception)
