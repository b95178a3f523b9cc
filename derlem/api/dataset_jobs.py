"""The jobs that audit and publish an export."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from derlem.api.audits import AuditMethods, AuditResult
from derlem.api.base import ProjectBase
from derlem.api.dataset import Dataset
from derlem.api.dataset_lookup import find_export
from derlem.api.job_reports import write_report
from derlem.api.publications import PublishRequest, Upload
from derlem.api.requests import JobRequest, JobResult, Reference
from derlem_core.counts import format_count

if TYPE_CHECKING:
    from derlem.api.jobs import Job


def _resolve_export(project: ProjectBase, reference: str) -> tuple[str, str]:
    """The job's subject, and the reference to store. A worker may mount DERLEM_HOME at another path."""
    dataset = Dataset.open(find_export(project.settings.exports, reference))
    return dataset.name, dataset.path.name if dataset.path.parent == project.settings.exports else str(dataset.path)


class AuditJobRequest(JobRequest[AuditResult]):
    job_kind: ClassVar[str] = "audit"

    export: Reference

    def execute(self, project: ProjectBase) -> AuditResult:
        return cast(AuditMethods, project).audit_dataset(self.export)

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        subject, export = _resolve_export(project, self.export)
        return subject, self.model_copy(update={"export": export})

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        audit = self.execute(project)
        write_report(project.settings, job.id, audit.to_dict())
        return JobResult(summary=f"{format_count(audit.reviews, 'review was', 'reviews were')} audited.")

    def list_required_names(self, project: ProjectBase, job: Job) -> set[str]:
        return {job.subject}

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        return shlex.join(["derlem", "exports", "audit", values["export"]])


class PublishJobRequest(PublishRequest, JobRequest[Upload]):
    job_kind: ClassVar[str] = "publish"
    argument_field: ClassVar[str] = "export"

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        subject, export = _resolve_export(project, self.export)
        return subject, self.model_copy(update={"export": export})

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        upload = self.execute(project)
        write_report(project.settings, job.id, upload.to_dict())
        visibility = "private" if upload.private else "public"
        files = format_count(len(upload.files), "file")
        summary = f"{files} {'would go' if self.dry_run else 'went'} to {upload.url} ({visibility})."
        if upload.history_has_erased_reviews:
            summary += " The repository's history still has reviews that were erased since."
        return JobResult(summary=summary)

    def list_required_names(self, project: ProjectBase, job: Job) -> set[str]:
        return {job.subject}

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        return super().format_command(values).replace("derlem", "derlem exports", 1)
