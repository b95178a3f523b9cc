"""Starts and resumes training runs, and records them in the catalog, which `training` can't reach."""

from __future__ import annotations

import importlib
import os
import re
import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.dataset import Dataset
from derlem.api.dataset_lookup import find_export
from derlem.api.requests import TRAINING_QUEUE, JobRequest, JobResult, Overrides, PathOrName, Reference
from derlem.api.run import Run
from derlem.api.runs import is_finished_run, record_run
from derlem_core.errors import DerlemError
from derlem_core.events import Listener, Note, Step, ignore_event
from training import runs
from training.configs import RunConfig
from training.exports import open_export

if TYPE_CHECKING:
    from derlem.api.jobs import Job

RunKind = Literal["generator", "rating", "recommender"]
TrainFunction = Callable[[Path, Any, Path, Listener], runs.Run]
# Each package has a `config` module with `load_config`, a `train` module with `train`, and a `configs` directory.
_PACKAGES = {"generator": "training.generation", "rating": "training.rating", "recommender": "training.recommendation"}
_COMMANDS = {"rating": "rating train", "recommender": "recommend train"}


class TrainRequest(JobRequest[Run]):
    job_kind: ClassVar[str] = "train"
    queue_name: ClassVar[str] = TRAINING_QUEUE
    argument_field: ClassVar[str] = "export"
    option_names: ClassVar[Mapping[str, str]] = {"overrides": "set"}

    export: Reference = Field(description="An export's directory or name, or a version for its newest export.")
    source: str | None = Field(default=None, description="With a version: the source of the export.")
    kind: RunKind = "generator"
    config: Reference = Field(default="default", description="A shipped config, or a TOML file.")
    overrides: Overrides = Field(default=[])
    out: Path | None = Field(default=None, description="Without it, an unfinished run of this config is resumed.")

    def execute(self, project: ProjectBase) -> Run:
        start_time = time.monotonic()
        config = self._load_config(project)
        export_path = find_export(project.settings.exports, self.export, self.source)
        open_export(export_path)  # reports a damaged export before the slow import of torch
        if self.kind != "generator" and is_distributed():
            raise DerlemError("only generators train under torchrun; run this command by itself")
        with project.report_progress() as on_event:
            on_event(Step("Reading", 0, 0))
            train = load_train_function(project, self.kind, start_time)
            if not is_main_process():  # rank 0 chooses the directory, scores the run and records it
                return Run(project, train(export_path, config, project.settings.runs, ignore_event))
            return Run(project, train_and_record(project, train, export_path, config, self.out, on_event))

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        self._load_config(project)
        dataset = Dataset.open(find_export(project.settings.exports, self.export, self.source))
        dataset.check_has_text()
        # A worker may mount DERLEM_HOME at another path, so an export inside it is stored by name.
        export = dataset.path.name if dataset.path.parent == project.settings.exports else str(dataset.path)
        out = self.out and self.out.expanduser().resolve()
        return dataset.path.name, self.model_copy(update={"export": export, "source": None, "out": out})

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        out = self.get_run_directory(project, job)
        if job.attempts == 1 or not is_finished_run(out):
            self.model_copy(update={"out": out}).execute(project)
        return JobResult(summary=f"{out.name}.", name=out.name)

    def get_run_directory(self, project: ProjectBase, job: Job) -> Path:
        """It is the same for every attempt of `job`, so that a later attempt resumes the run."""
        name = re.sub(r"[^\w.+-]+", "-", f"{job.subject}-{Path(self.config).stem}-job{job.id}")
        return self.out or project.settings.runs / name

    def list_required_names(self, project: ProjectBase, job: Job) -> set[str]:
        names = {Path(self.export).name, self.get_run_directory(project, job).name}
        # The config file may be unreadable here. The job then fails, and requires nothing.
        with suppress(DerlemError, OSError):
            if start_from := getattr(load_config(self.kind, self.config, self.overrides), "start_from", None):
                names.add(Path(start_from).name)
        return names

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        if (kind := values.get("kind", "generator")) == "generator":
            return super().format_command(values)
        command = super().format_command({name: value for name, value in values.items() if name != "kind"})
        arguments = [re.sub("^--config=", "--model=", word) for word in shlex.split(command)[2:]]
        return shlex.join(["derlem", *_COMMANDS[kind].split(), *arguments])

    def _load_config(self, project: ProjectBase) -> RunConfig:
        return resolve_start_from(project, load_config(self.kind, self.config, self.overrides))


def is_distributed() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def is_main_process() -> bool:
    return not int(os.environ.get("RANK", 0))


def load_config(kind: RunKind, name: str, overrides: list[str] | None = None) -> RunConfig:
    config: RunConfig = importlib.import_module(f"{_PACKAGES[kind]}.config").load_config(name, overrides or ())
    return config


def load_train_function(project: ProjectBase, kind: RunKind, start_time: float | None = None) -> TrainFunction:
    """A generator's time limit counts from `start_time`."""
    train: Callable[..., runs.Run] = importlib.import_module(f"{_PACKAGES[kind]}.train").train
    if kind == "generator":
        return partial(train, cache_directory=project.settings.judge_cache, start_time=start_time)
    return train


def resolve_start_from[Config: RunConfig](project: ProjectBase, config: Config) -> Config:
    """Replaces a run's name in `start_from` with its directory."""
    if not (start_from := getattr(config, "start_from", None)):
        return config
    return config.model_copy(update={"start_from": str(runs.find_run(project.settings.runs, start_from).path)})


def train_and_record(
    project: ProjectBase,
    train: TrainFunction,
    export_path: Path,
    config: RunConfig,
    out: Path | None,
    on_event: Listener,
) -> runs.Run:
    """Without `out`, it resumes an unfinished run of this export and config, or else starts a new one."""
    path = out.expanduser().resolve() if out else _select_run_directory(project.settings.runs, export_path, config)
    try:
        return train(export_path, config, path, on_event)
    except KeyboardInterrupt:
        if (path / runs.CHECKPOINT).exists():
            on_event(Note("Stopped. The same command resumes the run."))
        raise
    finally:
        # An interrupted run has also been trained on the reviews, so an erasure must be able to find it.
        if (path / runs.INFO).exists():
            record_run(project, path)
        elif out is None:
            with suppress(OSError):
                path.rmdir()


def _select_run_directory(runs_directory: Path, export_path: Path, config: RunConfig) -> Path:
    export_name = open_export(export_path).manifest.name
    for run in runs.list_matching_runs(runs_directory, export_name, config):
        if not run.finished and runs.is_run_unlocked(run.path):
            return run.path
    return runs.create_run_directory(runs_directory, export_name, config.name)


class TrainingMethods(ProjectBase):
    """Each method takes `source` and `out` as `TrainRequest` does. Any other keyword overrides a key of the config."""

    def train_generator(self, dataset: PathOrName, config: PathOrName = "default", **options: Any) -> Run:
        """Trains a review generator, and scores it on the test split. The same call resumes an interrupted run."""
        return self._train_model("generator", dataset, config, **options)

    def train_rating_model(self, dataset: PathOrName, config: PathOrName = "default", **options: Any) -> Run:
        """Trains a model that predicts a rating from a text, and scores it on the test split."""
        return self._train_model("rating", dataset, config, **options)

    def train_recommender(self, dataset: PathOrName, config: PathOrName = "default", **options: Any) -> Run:
        """Trains a recommender on a dataset that has users, and scores it beside the baselines."""
        return self._train_model("recommender", dataset, config, **options)

    def list_configs(self) -> dict[str, list[str]]:
        """The names of the shipped configs for each kind of run, with `default` first."""
        from importlib.resources import files

        configs = {}
        for kind, package in _PACKAGES.items():
            paths = (Path(entry.name) for entry in (files(package) / "configs").iterdir())
            names = (path.stem for path in paths if path.suffix == ".toml")
            configs[kind] = sorted(names, key=lambda name: (name != "default", name))
        return configs

    def _train_model(
        self,
        kind: RunKind,
        dataset: PathOrName,
        config: PathOrName,
        /,
        *,
        source: str | None = None,
        out: PathOrName | None = None,
        **overrides: Any,
    ) -> Run:
        return self.execute(
            TrainRequest.parse(kind=kind, export=dataset, config=config, source=source, out=out, overrides=overrides)
        )
