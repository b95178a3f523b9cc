"""The job that summarizes a source's topics."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.job_reports import read_report, write_report
from derlem.api.requests import TRAINING_QUEUE, JobRequest, JobResult
from derlem.api.sources import SourceMethods
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from derlem.api.jobs import Job
    from derlem.api.topic_report import TopicReport
    from derlem.api.topics import TopicMethods


class TopicsJobRequest(JobRequest["TopicReport"]):
    job_kind: ClassVar[str] = "topics"
    queue_name: ClassVar[str] = TRAINING_QUEUE  # its encoder uses a GPU where there is one
    argument_field: ClassVar[str] = ""
    option_names: ClassVar[Mapping[str, str]] = {"topics": "topic"}

    source: str
    topics: list[str] = Field(default=[], description="By default, proposed ones.")
    count: int = Field(default=10, ge=1, le=30, description="The number of topics to propose.")
    by: str | None = Field(default=None, description="`item`, `rating`, `year`, or the key of an extra.")

    def execute(self, project: ProjectBase) -> TopicReport:
        return cast("TopicMethods", project).summarize_topics(**self.model_dump())

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        cast(SourceMethods, project).get_source_revision(self.source)  # raises for an unknown source
        return self.source, self

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        revision = cast(SourceMethods, project).get_source_revision(self.source)
        write_report(project.settings, job.id, {})  # a marker, which an erasure deletes
        report = self.execute(project)
        if read_report(project.settings, job.id) is None:
            raise DerlemError("the cache was deleted meanwhile, so the report may quote an erased review: run it again")
        values: dict[str, Any] = report.to_dict() | {"revision": revision, "group_rows": report.format_group_rows()}
        write_report(project.settings, job.id, values)
        return JobResult(
            summary=f"{format_count(len(report.topics), 'topic')} in {format_count(report.reviews, 'review')}."
        )
