"""Submits jobs. A body has the fields of a request that can name no file and no code."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import Field

from derlem.api.crawl_states import build_resume_request
from derlem.api.crawls import CrawlRequest
from derlem.api.dataset_jobs import AuditJobRequest, PublishJobRequest
from derlem.api.datasets import ExportRequest
from derlem.api.evaluation_jobs import EvaluateJobRequest, ExperimentsJobRequest, ScoreJobRequest
from derlem.api.plain_settings import check_plain_overrides, list_config_settings, list_recipe_settings
from derlem.api.public_targets import ensure_public_targets
from derlem.api.requests import RequestError
from derlem.api.source_jobs import RemoveSourceJobRequest, UndoJobRequest
from derlem.api.topic_jobs import TopicsJobRequest
from derlem.api.training import RunKind, TrainRequest
from derlem.api.uploads import get_upload
from derlem.web.dependencies import PooledProject
from derlem.web.parameters import (
    Body,
    Delay,
    FieldError,
    Language,
    Name,
    Overrides,
    Reuse,
    SourceName,
    assign_errors_to_field,
    check_choice,
)
from derlem_core.errors import DerlemError

router = APIRouter(tags=["jobs"])
ExportFormat = Literal["jsonl", "csv", "dong"]
RunName = Annotated[str, Field(min_length=1, max_length=300)]


class CrawlBody(Body):
    source: SourceName | None = Field(None, description="Alone, it repeats that source's crawl.")
    target: str | None = Field(None, max_length=2000, description="A site's name, or a public URL, for a new source.")
    more_targets: list[Annotated[str, Field(max_length=2000)]] = Field([], max_length=1000, description="More URLs.")
    follow: bool = Field(True, description="If false, only the reviews of the targets themselves are read.")
    lang: Language | None = None
    new_only: bool = False
    delay: Delay = 1
    max_pages: int | None = Field(None, ge=1, lt=2**31)
    accept_changes: bool = Field(False, description="The site has really lost reviews, items or a field.")


class SourceBody(Body):
    source: SourceName


class UndoBody(SourceBody):
    revision: int = Field(ge=1, lt=2**62, description="The source's `last_import`.")


class ExportBody(Body):
    source: SourceName | Annotated[list[SourceName], Field(min_length=1, max_length=100)]
    version: Name = "v2.2"
    overrides: Overrides = Field([])
    formats: list[ExportFormat] = Field([], max_length=10, description="In addition to Parquet.")
    links_only: bool = False


class TrainBody(Body):
    export: Name
    kind: RunKind = "generator"
    config: Name = "default"
    overrides: Overrides = Field([])


class EvaluateBody(Body):
    run: RunName
    config: Name | None = Field(None, description="Decodes the weights as this config, into a new run.")
    overrides: Overrides = Field([])


class ExperimentsBody(SourceBody):
    seeds: int = Field(1, ge=1, le=100)
    overrides: Overrides = Field([])


class ScoreBody(Body):
    export: Name
    runs: list[RunName] = Field([], max_length=20)
    upload: Name | None = Field(None, description="Files of predictions, which follow `runs`.")


class AuditBody(Body):
    export: Name


class PublishBody(AuditBody):
    repo: str = Field(max_length=200, description="USER/NAME on the Hugging Face Hub of the worker's HF_ENDPOINT.")
    license: str | None = Field(None, min_length=1, max_length=100)
    public: bool = False
    dry_run: bool = False


class TopicsBody(SourceBody):
    topics: list[Annotated[str, Field(min_length=1, max_length=100)]] = Field([], max_length=30)
    count: int = Field(10, ge=1, le=30, description="The number of topics to propose, if none is named.")
    by: str | None = Field(None, max_length=100, description="`item`, `rating`, `year`, or the key of an extra.")


@router.post("/jobs/crawl", status_code=201)
def submit_crawl(project: PooledProject, body: CrawlBody, reuse: Reuse = False) -> dict[str, Any]:
    """A source that is created here never connects to a private address, in this crawl or a later one."""
    with project.connect() as conn, conn.transaction():
        source = body.source
        if body.target:
            targets = [body.target, *body.more_targets]
            source = ensure_public_targets(project, targets, source, body.lang, follow=body.follow)
        elif not source or body.more_targets or not body.follow:
            raise DerlemError("give a source, or a target for a new one")
        options = body.model_dump(include={"new_only", "delay", "max_pages", "accept_changes"})
        return project.submit_job(CrawlRequest.parse(source=source, **options), reuse=reuse).to_dict()


@router.post("/jobs/resume", status_code=201)
def resume_crawl(project: PooledProject, body: SourceBody) -> dict[str, Any]:
    """Continues a source's unfinished crawl with the options that it began with, or returns the job that does."""
    for job in project.list_unfinished_jobs():
        if (job.kind, job.subject) == ("crawl", body.source) and job.status != "cancelling":
            return job.to_dict()
    if not (request := build_resume_request(project, body.source)):
        raise DerlemError(f"{body.source} has no unfinished crawl")
    return project.submit_job(request, reuse=True).to_dict()


@router.post("/jobs/undo", status_code=201)
def submit_undo(project: PooledProject, body: UndoBody, reuse: Reuse = False) -> dict[str, Any]:
    """Reverts the source's last import."""
    return project.submit_job(UndoJobRequest.parse(**body.model_dump()), reuse=reuse).to_dict()


@router.post("/jobs/remove", status_code=201)
def submit_removal(project: PooledProject, body: SourceBody, reuse: Reuse = False) -> dict[str, Any]:
    """Cancels the source's crawls, and deletes it with its history and its schedules. Its exports and runs stay."""
    with project.connect() as conn, conn.transaction():
        removal = project.submit_job(RemoveSourceJobRequest.parse(source=body.source), reuse=reuse)
        for job in project.list_unfinished_jobs():
            if (job.kind, job.subject) == ("crawl", body.source):
                project.cancel_job(job.id)
    return removal.to_dict()


@router.post("/jobs/export", status_code=201)
def submit_export(project: PooledProject, body: ExportBody, reuse: Reuse = False) -> dict[str, Any]:
    check_choice("version", body.version, project.list_versions())
    with assign_errors_to_field("overrides"):
        check_plain_overrides(body.overrides, list_recipe_settings(body.version))
    request = ExportRequest.parse(sources=body.source, **body.model_dump(exclude={"source"}))
    return project.submit_job(request, reuse=reuse).to_dict()


@router.post("/jobs/train", status_code=201)
def submit_training(project: PooledProject, body: TrainBody, reuse: Reuse = False) -> dict[str, Any]:
    check_choice("config", body.config, project.list_configs()[body.kind])
    with assign_errors_to_field("overrides"):
        check_plain_overrides(body.overrides, list_config_settings(body.kind, body.config))
    request = TrainRequest.parse(**body.model_dump() | {"export": project.get_dataset(body.export)})
    return project.submit_job(request, reuse=reuse).to_dict()


@router.post("/jobs/evaluate", status_code=201)
def submit_evaluation(project: PooledProject, body: EvaluateBody, reuse: Reuse = False) -> dict[str, Any]:
    """Scores a run, which finishes one that was stopped."""
    if body.config:
        check_choice("config", body.config, project.list_configs()["generator"])
    with assign_errors_to_field("overrides"):
        check_plain_overrides(body.overrides, list_config_settings("generator", body.config or "default"))
    request = EvaluateJobRequest.parse(**body.model_dump() | {"run": project.get_run(body.run)})
    return project.submit_job(request, reuse=reuse).to_dict()


@router.post("/jobs/experiments", status_code=201)
def submit_experiments(project: PooledProject, body: ExperimentsBody, reuse: Reuse = False) -> dict[str, Any]:
    """Exports a source, and trains the thesis's eight configs and the default."""
    with assign_errors_to_field("overrides"):
        check_plain_overrides(body.overrides, list_config_settings("generator", "default"))
    return project.submit_job(ExperimentsJobRequest.parse(**body.model_dump()), reuse=reuse).to_dict()


@router.post("/jobs/score", status_code=201)
def submit_scoring(project: PooledProject, body: ScoreBody, reuse: Reuse = False) -> dict[str, Any]:
    """Scores runs or uploaded predictions on a dataset's test split, and tests each against the first."""
    paths = [project.get_run(name).path for name in body.runs]
    paths += get_upload(project.settings, body.upload).paths if body.upload else []
    request = ScoreJobRequest.parse(export=project.get_dataset(body.export), predictions=paths, upload=body.upload)
    return project.submit_job(request, reuse=reuse).to_dict()


@router.post("/jobs/audit", status_code=201)
def submit_audit(project: PooledProject, body: AuditBody, reuse: Reuse = False) -> dict[str, Any]:
    """Recounts a dataset's audit, with its near-duplicates."""
    return project.submit_job(AuditJobRequest.parse(export=project.get_dataset(body.export)), reuse=reuse).to_dict()


@router.post("/jobs/publish", status_code=201)
def submit_publication(project: PooledProject, body: PublishBody, reuse: Reuse = False) -> dict[str, Any]:
    """Uploads a dataset with the worker's own Hugging Face token."""
    dataset = project.get_dataset(body.export)
    try:
        request = PublishJobRequest.parse(**body.model_dump() | {"export": dataset})
    except RequestError:
        raise FieldError("repo", "write the repository as USER/NAME") from None
    return project.submit_job(request, reuse=reuse).to_dict()


@router.post("/jobs/topics", status_code=201)
def submit_topics(project: PooledProject, body: TopicsBody, reuse: Reuse = False) -> dict[str, Any]:
    """Summarizes what a source's reviews say. The result is the job's report."""
    return project.submit_job(TopicsJobRequest.parse(**body.model_dump()), reuse=reuse).to_dict()
