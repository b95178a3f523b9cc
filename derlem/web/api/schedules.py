"""Adds, lists, pauses and removes schedules."""

import datetime as dt
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from derlem.api.cron import compute_next_run, load_timezone
from derlem.web.dependencies import PooledProject
from derlem.web.parameters import (
    After,
    Body,
    Delay,
    Limit,
    Name,
    Page,
    Reuse,
    RowId,
    SourceName,
    assign_errors_to_field,
    check_choice,
    paginate_rows,
)

router = APIRouter(tags=["jobs"])


class ScheduleBody(Body):
    source: SourceName
    cron: str = Field(max_length=200)
    timezone: str = Field("UTC", min_length=1, max_length=64)
    new_only: bool = False
    delay: Delay = 1
    versions: list[Name] = Field([], max_length=10)
    config: Name | None = Field(None, description="A generator to train on the last version, by default v2.2.")
    keep: int | None = Field(None, ge=1, le=10**6)
    digest: bool = Field(False, description="After each crawl, post a digest of the changes to the webhook.")
    now: bool = Field(False, description="Also run immediately.")


@router.get("/schedules")
def list_schedules(project: PooledProject, limit: Limit = 50, after: After = None) -> Page[dict[str, Any]]:
    return paginate_rows(project.list_schedules().to_dicts(), limit, after)


@router.post("/schedules", status_code=201)
def add_schedule(project: PooledProject, body: ScheduleBody, reuse: Reuse = False) -> dict[str, Any]:
    with assign_errors_to_field("timezone"):
        load_timezone(body.timezone)
    with assign_errors_to_field("cron"):
        compute_next_run(body.cron, body.timezone, dt.datetime.now(dt.UTC))
    for version in body.versions:
        check_choice("version", version, project.list_versions())
    if body.config:
        check_choice("config", body.config, project.list_configs()["generator"])
    project.check_crawlable(body.source)  # `add_schedule` would read any other name as a site or a file
    return project.add_schedule(**body.model_dump(), reuse=reuse).to_dict()


@router.post("/schedules/{schedule_id}/pause")
def pause_schedule(project: PooledProject, schedule_id: RowId) -> dict[str, Any]:
    return project.pause_schedule(schedule_id).to_dict()


@router.post("/schedules/{schedule_id}/resume")
def resume_schedule(project: PooledProject, schedule_id: RowId) -> dict[str, Any]:
    return project.resume_schedule(schedule_id).to_dict()


@router.delete("/schedules/{schedule_id}", status_code=204)
def remove_schedule(project: PooledProject, schedule_id: RowId) -> None:
    project.remove_schedule(schedule_id)
