"""The reports of jobs. They may quote reviews, so they are in the cache directory, which an erasure deletes."""

import json
from pathlib import Path
from typing import Any

from derlem.settings import Settings
from derlem_core.atomic_files import write_atomically


def get_report_path(settings: Settings, job_id: int) -> Path:
    return settings.cache / "job-reports" / f"{job_id}.json"


def write_report(settings: Settings, job_id: int, report: dict[str, Any]) -> None:
    path = get_report_path(settings, job_id)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, json.dumps(report, default=str))


def read_report(settings: Settings, job_id: int) -> dict[str, Any] | None:
    try:
        report: dict[str, Any] = json.loads(get_report_path(settings, job_id).read_bytes())
    except FileNotFoundError:
        return None
    return report
