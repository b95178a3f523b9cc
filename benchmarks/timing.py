"""Measures a command's time and memory, including its child processes."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from tabulate import tabulate

from benchmarks.corpus import TEXT_ORIGIN, Row
from db.connection import open_database

_POLLS_PER_SECOND = 10


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    memory_samples: list[int]  # MB, sampled once a second
    output: str

    def build_row(self, label: str, count: int, unit: str) -> Row:
        return {
            "run": label,
            unit: count,
            "seconds": self.seconds,
            f"{unit}/s": round(count / self.seconds),
            "CPU seconds": self.cpu_seconds,
            "peak MB": max(self.memory_samples),
        }


def measure_command(home: Path, *arguments: object) -> Timing:
    """Runs Python with `home` as DERLEM_HOME. CPU time and memory include its Postgres, and shared pages count once."""
    environment = {key: value for key, value in os.environ.items() if key != "DERLEM_DATABASE_URL"}
    environment |= {"DERLEM_HOME": str(home), "HF_HOME": str(home / "hub"), "HF_HUB_OFFLINE": "1"}
    memory_samples = [0]
    cpu_seconds_by_pid: dict[int, float] = {}
    output_path = home / "output"
    errors_path = home / "errors"
    start_time = time.perf_counter()
    with output_path.open("w") as output, errors_path.open("w") as errors:
        process = psutil.Popen([sys.executable, *map(str, arguments)], env=environment, stdout=output, stderr=errors)
        process_tree = [process]
        poll_count = 0
        while process.poll() is None:
            poll_count += 1
            with suppress(psutil.Error):
                if poll_count == 1 or poll_count % _POLLS_PER_SECOND == 3:
                    process_tree = [process, *process.children(recursive=True)]
                    memory_samples.append(sum(map(_measure_megabytes, process_tree)))
                cpu_seconds_by_pid |= {
                    member.pid: sum(member.cpu_times()[:2]) for member in process_tree if member.is_running()
                }
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(1 / _POLLS_PER_SECOND)
    if process.returncode:
        sys.exit(f"{arguments} failed:\n{errors_path.read_text()}")
    seconds = time.perf_counter() - start_time
    return Timing(seconds, sum(cpu_seconds_by_pid.values()), memory_samples, output_path.read_text())


def _measure_megabytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        memory_info = process.memory_full_info()
        return getattr(memory_info, "pss", memory_info.rss) >> 20
    return 0


def create_home(directory: Path) -> Path:
    """Creates a DERLEM_HOME with an initialized database, so that no timing includes the initialization."""
    home = directory / "home"
    shutil.rmtree(home, ignore_errors=True)
    with open_database(home):
        return home


def print_table(title: str, rows: Iterable[Row], float_format: str = ".1f") -> None:
    table = tabulate(list(rows), headers="keys", tablefmt="github", intfmt=",", floatfmt=float_format)
    print(f"\n{title} ({TEXT_ORIGIN} texts, {os.cpu_count()} cores)\n\n{table}", flush=True)
