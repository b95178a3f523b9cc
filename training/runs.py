"""Creates, opens and lists run directories, without importing torch.

A run is written in place, each file atomically and metrics.json last. So TensorBoard can follow it, a killed
run resumes from its last checkpoint, and a run with metrics.json is complete.
"""

import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from derlem_core.atomic_files import write_atomically
from derlem_core.events import Listener, Note, ignore_event
from derlem_core.locks import lock_path
from training import configs
from training.configs import RunConfig
from training.errors import TrainingError
from training.exports import Export, ManifestSummary, Review

RUN_FORMAT = 1
INFO = "run.json"
CONFIG = "config.toml"
WEIGHTS = "model.safetensors"
ATTRIBUTES = "attributes.json"
CHECKPOINT = "checkpoint.safetensors"
CALIBRATION = "calibration.json"
TRAIN = "train.jsonl"
EPOCHS = "epochs.jsonl"
TEST = "test.jsonl"
METRICS = "metrics.json"
REPORT = "report.html"
LOGS = "logs"
DISCRIMINATOR = "discriminator.safetensors"
CAPITALIZATION = "capitalization.json"
PRETRAINING = "pretraining.json"
QUOTES = "quotes.jsonl"

RunKind = Literal["generator", "rating", "recommender"]
_COMMANDS = {"generator": "generate", "rating": "rating predict", "recommender": "recommend for"}


class RunInfo(BaseModel):
    format: int = RUN_FORMAT
    kind: str
    config: str
    created: datetime
    export: ManifestSummary
    export_path: Path
    started_from: Path | None = None


@dataclass(frozen=True)
class Run:
    path: Path
    info: RunInfo

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def finished(self) -> bool:
        return (self.path / METRICS).is_file()

    @property
    def metrics(self) -> dict[str, Any]:
        metrics: dict[str, Any] = self.read_json(METRICS)
        return metrics

    def read_config[Config: RunConfig](self, kind: RunKind, config_classes: Mapping[str, type[Config]]) -> Config:
        """Reads config.toml. Raises if the run's kind is not `kind`."""
        if self.info.kind != kind:
            command = _COMMANDS.get(self.info.kind, "runs list")
            raise TrainingError(f"{self.name} is a {self.info.kind} run, not a {kind} run. See `derlem {command}`.")
        config_path = self.path / CONFIG
        return configs.validate_config(config_classes, configs.read_config_file(config_path), str(config_path))

    def matches(self, export_name: str, config: RunConfig) -> bool:
        """Whether this run trains exactly `config` on the export named `export_name`."""
        if (self.info.export.name, self.info.config) != (export_name, config.name):
            return False
        stored = configs.read_config_file(self.path / CONFIG)
        defaults = {key: field.default for key, field in type(config).model_fields.items()}
        return defaults | stored == config.resolve_auto_values(stored).model_dump()

    def finish(self, metrics: Mapping[str, Any]) -> None:
        export = self.info.export
        self.write_json(
            METRICS, {**metrics, "synthetic": export.synthetic, "export": export.name, "config": self.info.config}
        )
        (self.path / CHECKPOINT).unlink(missing_ok=True)

    def write_file(self, filename: str, content: str | bytes) -> None:
        write_atomically(self.path / filename, content)

    def write_json(self, filename: str, value: Any) -> None:
        self.write_file(filename, json.dumps(value, ensure_ascii=False, indent=1) + "\n")

    def write_json_lines(self, filename: str, rows: Iterable[Mapping[str, Any]]) -> None:
        self.write_file(filename, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))

    @contextmanager
    def report_parse_errors(self, filename: str) -> Iterator[Path]:
        """Yields the file's path, and converts a parsing error in the block to a `TrainingError` that names it."""
        try:
            yield self.path / filename
        except (KeyError, TypeError, ValueError) as error:
            raise TrainingError(f"{self.path / filename} is damaged: {error!r:.200}") from error

    def read_json(self, filename: str) -> Any:
        with self.report_parse_errors(filename) as file:
            return json.loads(file.read_bytes())

    def read_json_lines(self, filename: str) -> list[dict[str, Any]]:
        with self.report_parse_errors(filename) as file:
            return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]

    def read_training_reviews(self) -> list[Review]:
        with self.report_parse_errors(TRAIN):
            return [Review(item_title=None, **row) for row in self.read_json_lines(TRAIN)]


def create_run_directory(runs_directory: Path, export_name: str, config_name: str) -> Path:
    """Creates an empty directory for a new run. `mkdir` is atomic, so concurrent callers get different paths."""
    prefix = re.sub(r"[^\w.-]+", "-", f"{export_name}-{config_name}")
    runs_directory.mkdir(parents=True, exist_ok=True)
    serial_numbers = count(1)
    while True:
        path = runs_directory / f"{prefix}-{next(serial_numbers)}"
        with suppress(FileExistsError):
            path.mkdir()
            return path


@contextmanager
def lock_run(path: Path) -> Iterator[None]:
    """Takes the run's exclusive write lock. Raises if another process holds it."""
    with ExitStack() as stack:
        try:
            stack.enter_context(lock_path(path, blocking=False))
        except BlockingIOError:
            raise TrainingError(f"{path} is being trained by another process.") from None
        yield


def is_run_unlocked(path: Path) -> bool:
    """Whether no process holds the write lock of the run at `path`."""
    with suppress(TrainingError), lock_run(path):
        return True
    return False


@contextmanager
def claim_run(
    path: Path,
    kind: RunKind,
    export: Export,
    config: RunConfig,
    *,
    resolved_config: RunConfig | None = None,
    started_from: Path | None = None,
) -> Iterator[Run]:
    """Locks and yields a new run at `path`, or the unfinished run of `export` and `config` that is there.

    A new run stores `resolved_config`, which is `config` with its automatic values resolved. If the block fails
    before any weights are saved, the run is removed.
    """
    info = RunInfo(
        kind=kind,
        config=config.name,
        created=datetime.now(UTC),
        export=export.manifest,
        export_path=export.path,
        started_from=started_from,
    )
    path = path.resolve()
    path_existed = path.exists()
    if not path.is_file():
        path.mkdir(parents=True, exist_ok=True)
    with lock_run(path):
        is_new = not (path / INFO).is_file()
        run = Run(path, info) if is_new else open_run(path)
        if path.is_file() or any(path.iterdir()):
            if is_new or run.finished:
                raise TrainingError(f"{path} already exists, and runs are never overwritten. Choose another --out.")
            if not run.matches(info.export.name, config):
                raise TrainingError(f"{path} is an unfinished run of another export or config. Choose another --out.")
        try:
            if is_new:
                run.write_file(CONFIG, (resolved_config or config).to_toml())
                run.write_json(INFO, info.model_dump(mode="json"))
            yield run
        except BaseException:
            if not (path / WEIGHTS).exists() and not (path / CHECKPOINT).exists():
                shutil.rmtree(path, ignore_errors=True)
                if path_existed:
                    path.mkdir(exist_ok=True)
            raise


def open_run(path: Path) -> Run:
    info_path = path / INFO
    if not info_path.is_file():
        raise TrainingError(f"{path} is not a run: it has no {INFO}.")
    try:
        info = RunInfo.model_validate_json(info_path.read_bytes())
    except ValidationError as error:
        raise TrainingError(f"{info_path} is damaged: {error.errors()[0]['msg']}") from error
    if info.format > RUN_FORMAT:
        raise TrainingError(f"{path} has run format {info.format}. Upgrade derlem to read it.")
    return Run(path.resolve(), info)


def list_runs(runs_directory: Path, on_event: Listener = ignore_event) -> list[Run]:
    """Returns the runs in `runs_directory`, oldest first. An unreadable run is reported to `on_event` and skipped."""
    runs = []
    for file in runs_directory.glob(f"*/{INFO}"):
        try:
            runs.append(open_run(file.parent))
        except TrainingError as error:
            on_event(Note(f"Skipped: {error}"))
    return sorted(runs, key=lambda run: run.info.created)


def list_matching_runs(runs_directory: Path, export_name: str, config: RunConfig) -> list[Run]:
    return [run for run in list_runs(runs_directory) if run.matches(export_name, config)]


def find_last_finished_run(runs_directory: Path, export_name: str, config: RunConfig) -> Run | None:
    earlier_runs = list_matching_runs(runs_directory, export_name, config)
    return next((run for run in reversed(earlier_runs) if run.finished), None)


def find_run(runs_directory: Path, name_or_path: str | None) -> Run:
    """Opens a run by its path, or by its name in `runs_directory`. None selects the newest finished run."""
    if name_or_path is None:
        finished_runs = [run for run in list_runs(runs_directory) if run.finished]
        if not finished_runs:
            raise TrainingError(
                f"There is no finished run in {runs_directory}. Give a run directory, or run `derlem train`."
            )
        return finished_runs[-1]
    for path in (Path(name_or_path).expanduser(), runs_directory / name_or_path):
        if (path / INFO).is_file():
            return open_run(path)
    raise TrainingError(f"{name_or_path!r} is neither a run directory nor a run name. See `derlem runs list`.")
