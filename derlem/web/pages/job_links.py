"""Links a job to the source, dataset or run that it works on, and to its result."""

from functools import cached_property
from typing import NamedTuple

from derlem.api.jobs import Job
from derlem.api.project import Project
from derlem.api.requests import RequestError
from derlem.api.training import TrainRequest
from derlem.web.pages.rendering import build_url

_DATASET_KINDS = ("train", "score", "audit", "publish")
_MAX_SEARCHED_JOBS = 500


class Link(NamedTuple):
    noun: str
    name: str
    url: str


def get_run_name(project: Project, job: Job) -> str | None:
    """The directory that a training job writes. It is known before the job starts."""
    try:
        request = job.parse_request()
    except RequestError:
        return None
    return request.get_run_directory(project, job).name if isinstance(request, TrainRequest) else None


def find_training_job(project: Project, run_name: str) -> Job | None:
    """The latest job that has trained the run."""
    jobs = project.list_jobs(_MAX_SEARCHED_JOBS, kind="train")
    return next((job for job in jobs if get_run_name(project, job) == run_name), None)


class JobLinks:
    """What has been removed gets no link."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def list_subjects(self, job: Job) -> list[Link]:
        if job.kind in _DATASET_KINDS:
            return self._link_dataset(job.subject)
        if job.kind == "evaluate":
            return self._link_run(job.subject)
        names = [name for name in job.subject.split(" + ") if name in self._source_names]
        return [Link("source", name, build_url("sources", name)) for name in names]

    def list_results(self, job: Job) -> list[Link]:
        if job.kind == "export":
            return self._link_dataset(job.result_name)
        if run_name := get_run_name(self._project, job):
            return self._link_run(run_name) if job.finished_at else [Link("run", run_name, build_url("runs", run_name))]
        if job.kind == "evaluate":
            return self._link_run(job.result_name)
        if job.status == "succeeded" and self.list_subjects(job):
            if job.kind == "topics":
                return [Link("topics", job.subject, build_url("sources", job.subject, "topics"))]
            if job.kind == "audit":
                return [Link("audit", job.subject, build_url("datasets", job.subject) + "#audit")]
            if job.kind in ("crawl", "import", "undo"):
                return self.list_subjects(job)
        return []

    def _link_dataset(self, directory_name: str | None) -> list[Link]:
        name = self._dataset_names.get(directory_name or "")
        return [Link("dataset", name, build_url("datasets", name))] if name else []

    def _link_run(self, name: str | None) -> list[Link]:
        return [Link("run", name, build_url("runs", name))] if name and name in self._run_names else []

    @cached_property
    def _source_names(self) -> list[str]:
        return self._project.list_source_names()

    @cached_property
    def _dataset_names(self) -> dict[str, str]:
        records = [record for record in self._project.list_datasets() if record.present]
        return {key: record.name for record in records for key in (record.path.name, record.name)}

    @cached_property
    def _run_names(self) -> set[str]:
        return set(self._project.list_runs_by_name())
