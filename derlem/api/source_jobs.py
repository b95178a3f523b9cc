"""The jobs that import into a source, undo an import, and remove a source."""

from __future__ import annotations

import datetime as dt
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from pydantic import Field

from derlem.api.base import ProjectBase
from derlem.api.imports import ImportMethods, ImportRequest, ImportResult, UndoResult
from derlem.api.job_reports import write_report
from derlem.api.requests import JobRequest, JobResult
from derlem.api.sources import SourceMethods
from derlem.api.uploads import delete_upload
from derlem_core.counts import format_count
from derlem_core.errors import DerlemError

if TYPE_CHECKING:
    from derlem.api.jobs import Job


class ImportJobRequest(ImportRequest, JobRequest[ImportResult]):
    job_kind: ClassVar[str] = "import"
    argument_field: ClassVar[str] = ""
    option_names: ClassVar[Mapping[str, str]] = {"mapping": "map"}

    upload: str | None = Field(default=None, description="An upload to delete once the job has succeeded.")

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        return self.source, self

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        result = self.execute(project)
        write_report(project.settings, job.id, result.to_dict())
        delete_upload(project.settings, self.upload or "")
        counts = f"{result.new:,} new, {result.edited:,} edited, {result.unchanged:,} unchanged"
        return JobResult(summary=f"{counts}, {format_count(result.bad, 'bad row')}." if result.bad else f"{counts}.")

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        options = {name: value for name, value in values.items() if name not in ("paths", "upload")}
        options["mapping"] = [f"{field}={column}" for field, column in values.get("mapping", {}).items()]
        return shlex.join([*shlex.split(super().format_command(options)), *values["paths"]])


class UndoJobRequest(JobRequest[UndoResult]):
    job_kind: ClassVar[str] = "undo"

    source: str
    revision: int = Field(description="The revision of the import. So a repeated job can't undo an earlier one too.")

    def execute(self, project: ProjectBase) -> UndoResult:
        return cast(ImportMethods, project).undo_import(self.source, self._check_revision)

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        last_import = find_last_import(project, self.source)
        self._check_revision(last_import[0] if last_import else 0)
        return self.source, self

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        result = self.execute(project)
        return JobResult(summary=f"{format_count(result.removed, 'review')} removed, {result.reverted:,} reverted.")

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        return shlex.join(["derlem", "undo", f"--source={values['source']}"])

    def _check_revision(self, revision: int, created_at: dt.datetime | None = None) -> None:
        if revision != self.revision:
            raise DerlemError(f"revision {self.revision} is not the last import of {self.source}: nothing was undone")


def find_last_import(project: ProjectBase, source: str) -> tuple[int, dt.datetime] | None:
    """The revision and the time of the import that an undo would revert."""
    from db import sources, undo

    with project.connect() as conn, suppress(DerlemError):
        last_import = undo.get_last_import(conn, sources.get_source(conn, source))
        return last_import.number, last_import.created_at
    return None


class RemoveSourceJobRequest(JobRequest[None]):
    job_kind: ClassVar[str] = "remove"

    source: str

    def execute(self, project: ProjectBase) -> None:
        cast(SourceMethods, project).remove_source(self.source)

    def prepare_job(self, project: ProjectBase) -> tuple[str, Self]:
        cast(SourceMethods, project).get_source_revision(self.source)  # raises for an unknown source
        return self.source, self

    def execute_attempt(self, project: ProjectBase, job: Job) -> JobResult:
        if self.source in cast(SourceMethods, project).list_source_names():
            self.execute(project)
        return JobResult(summary=f"{self.source} was removed. Its datasets and runs stay.")

    @classmethod
    def format_command(cls, values: Mapping[str, Any]) -> str:
        return shlex.join(["derlem", "sources", "remove", values["source"]])
