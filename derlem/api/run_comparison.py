"""Sets runs side by side: the texts that they wrote for the same test reviews, and the settings that differ."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from derlem.api.display import Result, Table
from derlem.api.run import Run
from derlem_core.toml_files import read_toml
from training.runs import CONFIG, TEST

_MAX_SCANNED_ROWS = 1000


@dataclass(frozen=True)
class Sample(Result):
    reference: str
    generated: list[str]
    """One text for each run."""


def list_differing_settings(runs: Sequence[Run]) -> dict[str, list[Any]]:
    """Each run's value of every config key in which they differ. A run that lacks the key has None."""
    configs = [read_toml(run.path / CONFIG) for run in runs]
    values_by_key = {key: [config.get(key) for config in configs] for config in configs for key in config}
    return {key: values for key, values in values_by_key.items() if any(value != values[0] for value in values)}


def _read_first_rows(run: Run) -> dict[str, dict[str, str]]:
    if run.kind != "generator" or not (run.path / TEST).is_file():
        return {}
    with (run.path / TEST).open("rb") as file:
        rows = (json.loads(line) for line in islice(file, _MAX_SCANNED_ROWS) if line.strip())
        return {row["review_id"]: row for row in rows}


def read_shared_samples(runs: Sequence[Run], count: int) -> Table[Sample]:
    """Up to `count` test reviews that every run has among its first 1,000, evenly spaced over them."""
    rows_by_run = list(map(_read_first_rows, runs))
    shared_ids = [review_id for review_id in rows_by_run[0] if all(review_id in rows for rows in rows_by_run)]
    return Table(
        Sample(rows_by_run[0][review_id]["reference"], [rows[review_id]["generated"] for rows in rows_by_run])
        for review_id in shared_ids[:: max(1, len(shared_ids) // count)][:count]
    )
