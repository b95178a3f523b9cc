"""Locates the binaries of one Postgres major version: the machine's own, or a build in the user's cache."""

import logging
import os
import re
import subprocess
import sys
from pathlib import Path

import platformdirs

from db.errors import StoreError

DEFAULT_MAJOR_VERSION = 18  # of new data directories; an existing one needs the version that created it
_CHANNEL = "conda-forge"
# These packages keep the server's binaries off PATH.
_SYSTEM_DIRECTORIES = (
    "/usr/lib/postgresql/{major_version}/bin",  # Debian and Ubuntu
    "/usr/pgsql-{major_version}/bin",  # the Postgres project's RPMs
    "/opt/homebrew/opt/postgresql@{major_version}/bin",  # Homebrew on Apple silicon
    "/usr/local/opt/postgresql@{major_version}/bin",  # Homebrew on Intel
    "/home/linuxbrew/.linuxbrew/opt/postgresql@{major_version}/bin",
)

logger = logging.getLogger(__name__)


def find_binaries(major_version: int) -> Path | None:
    """The first directory with a working server of `major_version`. The machine's own come before the cache."""
    candidates = [Path(pattern.format(major_version=major_version)) for pattern in _SYSTEM_DIRECTORIES]
    # A relative PATH entry would run whatever the working directory holds under that name.
    candidates += [Path(entry) for entry in os.get_exec_path() if Path(entry).is_absolute()]
    candidates.append(get_cache_prefix(major_version) / "bin")
    return next((directory for directory in candidates if has_server(directory, major_version)), None)


def ensure_binaries(major_version: int) -> Path:
    """Like `find_binaries`, but installs conda-forge's build if there is none."""
    if directory := find_binaries(major_version):
        return directory
    prefix = get_cache_prefix(major_version)
    logger.warning("Installing Postgres %d from conda-forge into %s", major_version, prefix)
    # A subprocess, because the installer needs an event loop of its own and the caller may be running one.
    # It draws its progress bar on the inherited stderr, and prints the cause of a failure on stdout.
    command = [sys.executable, "-P", "-m", "db.postgres_installer", _CHANNEL, str(major_version), str(prefix)]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        cause = result.stdout.strip() or f"the installer exited with status {result.returncode}"
        raise StoreError(
            f"Postgres {major_version} is not installed, and installing it from conda-forge failed ({cause}): "
            f"install Postgres {major_version} with your package manager, or set DERLEM_DATABASE_URL to a server"
        )
    return prefix / "bin"


def get_cache_prefix(major_version: int) -> Path:
    return platformdirs.user_cache_path("derlem") / "postgres" / str(major_version)


def has_server(directory: Path, major_version: int) -> bool:
    version = read_server_version(directory)
    return version is not None and version.startswith(f"{major_version}.")


def read_server_version(directory: Path) -> str | None:
    """Such as "18.6". None for a client-only or broken installation, and for a beta, whose data format differs."""
    if not os.access(directory / "initdb", os.X_OK):
        return None
    try:
        result = subprocess.run([directory / "postgres", "--version"], capture_output=True, text=True)
    except OSError:
        return None
    match = re.search(r"\(PostgreSQL\) (\d+\.\d+)", result.stdout)
    return match[1] if match else None
