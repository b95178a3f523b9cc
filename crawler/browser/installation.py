"""Finds or installs Chromium."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

INSTALLATION_HINT = "run `derlem browser`, install Chromium with your package manager, or name one in DERLEM_BROWSER"
_EXECUTABLES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_PACKAGE_MANAGER_COMMANDS = {
    "apt-get": [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "-qq", "chromium"]],
    "dnf": [["dnf", "install", "-y", "-q", "chromium"]],
}


def find_chromium(configured_path: Path | None = None) -> str | None:
    """Checks only `configured_path` if given. Otherwise searches PATH, then Playwright's download."""
    if configured_path:
        return _find_working_executable(str(configured_path))
    for name in _EXECUTABLES:
        if path := _find_working_executable(name):
            return path
    return _find_playwright_download()


def install_chromium(log_message: Callable[[str], None]) -> str | None:
    """Tries Playwright's download and then, only as root, the system's package manager."""
    playwright_command = [sys.executable, "-P", "-m", "playwright", "install", "--no-shell", "chromium"]
    installers = {"Playwright's download": [playwright_command]}
    if os.geteuid() == 0:
        installers |= {name: commands for name, commands in _PACKAGE_MANAGER_COMMANDS.items() if shutil.which(name)}
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for name, commands in installers.items():
        log_message(f"Getting Chromium through {name}")
        for command in commands:
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=environment)
        if path := find_chromium():
            return path
    return None


def _find_working_executable(name: str) -> str | None:
    """A download may lack its system libraries, and Ubuntu's chromium-browser may be a stub that points to snap."""
    path = shutil.which(name)
    if path and subprocess.run([path, "--version"], capture_output=True).returncode == 0:
        return path
    return None


def _find_playwright_download() -> str | None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return _find_working_executable(playwright.chromium.executable_path)
