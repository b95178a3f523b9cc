"""The jobs that score runs and predictions, and that run the experiments."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.dataset import Dataset
from derlem.api.dataset_lookup import find_export
from derlem.api.evaluation import Comparison, EvaluateRequest, EvaluationMethods, ExperimentsRequest
from derlem.api.job_reports import write_report
from derlem.api.requests import TRAINING_QUEUE, JobRequest, JobResult, Reference, References
from derlem.api.run import Run
from derlem.api.uploads import delete_upload
from training import runs

if TYPE_CHECKING:
    from derlem.api.jobs import Job


def _finish_comparison(project: ProjectBase, job: Job, comparison: Comparison) -> JobResult:
    write_report(project.settings, job.id, {"tables": comparison.format_tables()})
    return JobResult(summary=f"{comparison.caption}.")


class EvaluateJobRequest(EvaluateRequest, JobRequest[Run]):
    job_kind: ClassVar[str] = "evaluate"
    queue_name: ClassVar[str] = TRAINING_QUEUE
    argument_field: ClassVar[str] = "run"
    option_names: ClassVar[Mapping[str, str]] = {"overrides": "set"}

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        from training.generation.config import replace_decoding

        run = runs.find_run(project.settings.runs, self.run)
        if self.config or self.overrides:
            replace_decoding(run, self.config, self.overrides)
        reference = run.name if run.path.parent == project.settings.runs else str(run.path)
        return run.name, self.model_copy(update={"run": reference})

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        run = self.execute(project)
        write_report(project.settings, job.id, {"tables": run.format_score_tables()})
        return JobResult(summary=f"{run.name}.", name=run.name)

    def list_required_names(self, project: ProjectBase, job: Job) -> set[str]:
        return {job.subject}


class ExperimentsJobRequest(ExperimentsRequest, JobRequest[Comparison]):
    job_kind: ClassVar[str] = "experiments"
    queue_name: ClassVar[str] = TRAINING_QUEUE
    argument_field: ClassVar[str] = ""
    option_names: ClassVar[Mapping[str, str]] = {"overrides": "set"}

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        from db.sources import get_source
        from training.generation.evaluation.experiments import load_configs

        load_configs(self.overrides, self.seeds)
        if self.source:
            with project.connect() as conn:
                get_source(conn, self.source)
        return self.source or "", self

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        return _finish_comparison(project, job, self.execute(project))

    def list_required_names(self, project: ProjectBase, job: Job) -> set[str]:
        return {Path(reference).name for reference in self.exports}

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        command = super().format_command({name: value for name, value in values.items() if name != "exports"})
        return shlex.join([*shlex.split(command), *values.get("exports", ())])


class ScoreJobRequest(JobRequest[Comparison]):
    job_kind: ClassVar[str] = "score"

    export: Reference
    predictions: References = Field(min_length=1, description="Files or runs. Each is tested against the first.")
    upload: str | None = Field(default=None, description="An upload to delete once the job has succeeded.")

    def execute(self, project: ProjectBase) -> Comparison:
        return cast(EvaluationMethods, project).score_predictions(self.export, self.predictions)

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        dataset = Dataset.open(find_export(project.settings.exports, self.export))
        dataset.check_has_text()
        return dataset.name, self.model_copy(update={"export": str(dataset.path)})

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        comparison = self.execute(project)
        for scores in comparison:
            scores["predictions"] = Path(scores["predictions"]).name
        result = _finish_comparison(project, job, comparison)
        delete_upload(project.settings, self.upload or "")
        return result

    def list_required_names(self, project: ProjectBase, job: Job) -> set[str]:
        return {Path(reference).name for reference in (self.export, *self.predictions)}

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        return shlex.join(["derlem", "score", values["export"], *values["predictions"]])
