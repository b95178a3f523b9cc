"""Sources, their statistics, and their items and authors."""

import datetime as dt
from contextlib import closing
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import Field

from derlem.api.crawl_states import find_crawl_report
from derlem.api.source_jobs import find_last_import
from derlem.api.suggestions import StoredKind, build_stored_suggestions
from derlem.web.dependencies import PooledProject
from derlem.web.parameters import After, Body, Language, Limit, Page, QueryText, SourceName, paginate_rows
from derlem_core.errors import NotFoundError

router = APIRouter(tags=["store"])


class CorrectionBody(Body):
    name: SourceName | None = Field(None, description="It can change until the source is exported.")
    target: str | None = Field(None, max_length=2000, description="It can change until the source holds reviews.")
    lang: Language | None = None


@router.get("/sources")
def list_sources(project: PooledProject, limit: Limit = 50, after: After = None) -> Page[dict[str, Any]]:
    """Each source with its size, the health of its last crawl, the progress of an open one, and its next run."""
    return paginate_rows(project.list_source_statuses().to_dicts(), limit, after)


@router.get("/sources/{name}")
def get_source(project: PooledProject, name: str) -> dict[str, Any]:
    """With its last crawl's report. A large source's `statistics` may be null, or of an earlier revision."""
    if not (source := next((source for source in project.list_source_statuses() if source.name == name), None)):
        raise NotFoundError(f"there is no source {name!r}")
    statistics = project.get_source_statistics(name, wait=False)
    last_import = find_last_import(project, name)
    return source.to_dict() | {
        "statistics": statistics and statistics.to_dict(),
        "last_crawl": find_crawl_report(project, name),
        "last_import": last_import and {"revision": last_import[0], "created_at": last_import[1]},
    }


@router.get("/sources/{name}/changes")
def list_changes(
    project: PooledProject,
    name: str,
    since: Annotated[int | dt.datetime, Query(description="A revision, or a time.")],
    limit: Limit = 50,
    after: After = None,
) -> Page[dict[str, Any]]:
    """The reviews that are new, edited, gone, back or answered, oldest change first."""
    start = after or 0
    with closing(project.iter_changes(name, since)) as changes:
        rows = [change.to_dict() for change in islice(changes, start, start + limit + 1)]
    return Page(items=rows[:limit], next=start + limit if len(rows) > limit else None)


@router.patch("/sources/{name}")
def correct_source(project: PooledProject, name: str, body: CorrectionBody) -> dict[str, Any]:
    return get_source(project, project.correct_source(name, **body.model_dump()))


@router.get("/suggestions/{kind}")
def suggest_stored_names(
    project: PooledProject, kind: StoredKind, q: QueryText = "", source: QueryText = "", limit: Limit = 10
) -> list[dict[str, Any]]:
    """The items or authors whose id or name has each word of `q`. A `value` is a filter for `/api/reviews`."""
    names = project.find_stored_names(kind, q, source=source, limit=limit, wait=False)
    return build_stored_suggestions(names, kind).to_dicts()
