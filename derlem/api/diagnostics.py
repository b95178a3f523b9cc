"""Checks the installation, and installs the programs that it lacks. A check opens no store, and changes nothing.

Each check imports its own libraries, since a machine that only trains may lack some.
"""

import os
import platform
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from derlem.api.base import ProjectBase
from derlem.api.display import Result, Table
from derlem.errors import USER_ERRORS, describe_error
from derlem.settings import Settings
from derlem_core.errors import DerlemError
from derlem_core.events import Note

Status = Literal["ok", "warning", "error"]
_SUPPORTED_PYTHON = (3, 14)
_MIN_FREE_BYTES = 2 * 10**9  # the embedded server's max_wal_size


@dataclass(frozen=True)
class Diagnosis:
    """`warning` means that a feature is unavailable or slow, and `error` that commands will fail."""

    status: Status
    description: str
    remedy: str | None = None


@dataclass(frozen=True)
class CheckResult(Result):
    check: str
    status: Status
    found: str
    remedy: str | None


class DiagnosticMethods(ProjectBase):
    def check_installation(self) -> Table[CheckResult]:
        """Checks Python, Postgres, the browser, torch's device, LightGBM and the disk."""
        return Table(
            CheckResult(name, diagnosis.status, diagnosis.description, diagnosis.remedy)
            for name, diagnosis in _run_checks(self.settings).items()
        )

    def ensure_browser(self) -> str:
        """Finds Chromium, or installs it unless DERLEM_BROWSER is set. Returns its path."""
        from crawler.browser import installation

        path = installation.find_chromium(self.settings.browser)
        if not path and not self.settings.browser:
            with self.report_progress() as on_event:
                path = installation.install_chromium(lambda text: on_event(Note(text)))
        if not path:
            raise DerlemError(
                f"there is no browser, so pages that need JavaScript can't be read: {installation.INSTALLATION_HINT}"
            )
        return path

    def install_programs(self) -> None:
        """Installs Chromium and Postgres if they are missing. Most pages need no browser, so it is optional."""
        from db.embedded import EmbeddedServer
        from db.postgres_binaries import ensure_binaries

        with suppress(DerlemError):
            self.ensure_browser()
        if not self.settings.database_url:
            ensure_binaries(EmbeddedServer(self.settings.home / "postgres").get_major_version())


def _run_checks(settings: Settings) -> dict[str, Diagnosis]:
    checks = {
        "python": _check_python,
        "postgres": _check_postgres_server if settings.database_url else _check_embedded_postgres,
        "browser": _check_browser,
        "torch": _check_torch,
        "lightgbm": _check_lightgbm,
        "disk": _check_disk,
    }
    return {name: _run_check(check, settings) for name, check in checks.items()}


def _run_check(check: Callable[[Settings], Diagnosis], settings: Settings) -> Diagnosis:
    try:
        return check(settings)
    except ImportError as error:
        return Diagnosis("error", describe_error(error), "reinstall derlem with its dependencies: `make setup`")
    except USER_ERRORS as error:
        return Diagnosis("error", describe_error(error))  # these messages include their remedy


def _check_python(settings: Settings) -> Diagnosis:
    description = f"{platform.python_version()} at {sys.executable}"
    if sys.version_info < _SUPPORTED_PYTHON:
        return Diagnosis("warning", description, "this version can only train: `make setup` gets Python 3.14")
    return Diagnosis("ok", description)


def _check_postgres_server(settings: Settings) -> Diagnosis:
    import psycopg

    from db.connection import Database, parse_database_url

    assert settings.database_url
    try:
        with Database(parse_database_url(settings.database_url.get_secret_value())).connect() as conn:
            return Diagnosis("ok", f"{conn.info.parameter_status('server_version')} at {conn.info.host}")
    except psycopg.Error as error:
        remedy = "start that server, correct DERLEM_DATABASE_URL, or unset it to use the embedded server"
        return Diagnosis("error", describe_error(error), remedy)


def _check_embedded_postgres(settings: Settings) -> Diagnosis:
    from db.embedded import EmbeddedServer, select_launcher
    from db.postgres_binaries import find_binaries, read_server_version

    select_launcher()
    major_version = EmbeddedServer(settings.home / "postgres").get_major_version()
    if directory := find_binaries(major_version):
        return Diagnosis("ok", f"{read_server_version(directory)} in {directory}")
    remedy = (
        f"run `derlem doctor --install`, install Postgres {major_version} with your package manager, "
        "or set DERLEM_DATABASE_URL"
    )
    return Diagnosis("warning", f"no Postgres {major_version}; the first command that needs it downloads it", remedy)


def _check_browser(settings: Settings) -> Diagnosis:
    from crawler.browser import installation

    if path := installation.find_chromium(settings.browser):
        return Diagnosis("ok", path)
    if settings.browser:
        return Diagnosis("error", f"DERLEM_BROWSER={settings.browser} does not run", "correct or unset DERLEM_BROWSER")
    return Diagnosis("warning", "none, so pages that need JavaScript can't be crawled", installation.INSTALLATION_HINT)


def _check_torch(settings: Settings) -> Diagnosis:
    import torch

    from training.device_diagnosis import explain_missing_gpu
    from training.engine.devices import Device

    explanation = explain_missing_gpu()
    return Diagnosis("warning" if explanation else "ok", f"{torch.__version__} on {Device()}", explanation)


def _check_lightgbm(settings: Settings) -> Diagnosis:
    from training.recommendation.lightgbm_runtime import import_lightgbm

    try:
        return Diagnosis("ok", import_lightgbm().__version__)
    except DerlemError as error:
        return Diagnosis("warning", "does not load, so recommenders are unavailable", describe_error(error))


def _check_disk(settings: Settings) -> Diagnosis:
    directory = next(path for path in (settings.home, *settings.home.parents) if path.exists())
    if not directory.is_dir() or not os.access(directory, os.W_OK):
        return Diagnosis("error", f"{directory} is not a writable directory", "set DERLEM_HOME to another directory")
    free_bytes = shutil.disk_usage(directory).free
    description = f"{free_bytes / 10**9:,.1f} GB free for {settings.home}"
    if free_bytes < _MIN_FREE_BYTES:
        remedy = f"free at least {_MIN_FREE_BYTES // 10**9} GB, or move DERLEM_HOME to a larger disk"
        return Diagnosis("warning", description, remedy)
    return Diagnosis("ok", description)
