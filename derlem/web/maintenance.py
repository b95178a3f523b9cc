"""The server's periodic work, which keeps slow computations out of requests."""

import asyncio
import time
from contextlib import suppress

import psycopg

from db.connection import Database
from derlem.api.plain_settings import list_config_settings, list_recipe_settings
from derlem.api.project import Project
from derlem.errors import USER_ERRORS
from derlem.service.retention import delete_orphaned_reports, delete_unused_uploads
from derlem.web.pages.rendering import TEMPLATES
from derlem.web.server_project import ServerProject
from derlem_core.errors import DerlemError

_PASS_DELAY_SECONDS = 2
_RESCAN_IDLE_RATIO = 5  # a large source that is being crawled is then rescanned for a sixth of the time


async def run_maintenance(project: ServerProject, database: Database) -> None:
    """Recomputes the counts and statistics of changed sources, and deletes unused uploads and reports."""
    maintenance = _Maintenance()
    while True:
        with suppress(psycopg.OperationalError), await asyncio.to_thread(database.connect) as conn:
            try:
                await asyncio.to_thread(maintenance.run_pass, project.with_connection(conn))
            except asyncio.CancelledError:
                with suppress(psycopg.Error):
                    conn.cancel_safe()  # the process would otherwise wait for the scan
                raise
        await asyncio.sleep(_PASS_DELAY_SECONDS)


class _Maintenance:
    def __init__(self) -> None:
        self._is_preloaded = False
        self._next_scan_times: dict[str, float] = {}

    def run_pass(self, project: ServerProject) -> None:
        if not self._is_preloaded:
            self._is_preloaded = True
            with suppress(*USER_ERRORS):  # the page of a damaged export or run reports it
                _preload_pages(project)
        for name in [source.name for source in project.refresh_sources()]:
            start_time = time.monotonic()
            if start_time >= self._next_scan_times.get(name, 0):
                with suppress(DerlemError):  # it was removed meanwhile
                    project.get_source_statistics(name)
                end_time = time.monotonic()
                self._next_scan_times[name] = end_time + _RESCAN_IDLE_RATIO * (end_time - start_time)
        delete_unused_uploads(project)
        delete_orphaned_reports(project)


def _preload_pages(project: Project) -> None:
    """Compiling the templates and importing the stages take seconds, which the first requests would wait for."""
    for name in TEMPLATES.list_templates():
        TEMPLATES.get_template(name)
    project.list_site_names()
    project.list_publications()
    list_recipe_settings("v2.2")
    list_config_settings("generator", "default")
    for record in project.list_datasets()[-1:]:
        project.audit_dataset(record, recount=False)
    for run in {run.kind: run for run in project.list_runs() if run.finished}.values():
        run.format_score_tables()
