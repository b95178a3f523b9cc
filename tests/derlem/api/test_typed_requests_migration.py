"""Migration 0005, on a store and on a backup that have the rows of schema 0002."""

import json
import zipfile

import pytest
from psycopg.types.json import Jsonb

from db import migration
from derlem.api.crawls import CrawlRequest
from derlem.api.datasets import ExportRequest
from derlem.api.training import TrainRequest

PLAN = {"target": "beyazperde", "base_url": None, "kind": "auto", "include": [], "exclude": []}
# The kind, arguments and context of each stored job, and its expected request and context.
JOBS = [
    (
        ("crawl", "crawl --source=s --delay=0.5 --new-only --max-pages=3", {}),
        (CrawlRequest(source="s", delay=0.5, new_only=True, max_pages=3), {}),
    ),
    (
        ("crawl", "crawl --include --a=b s.toml --include=c --as blog --restart", {"folder": "/work"}),
        (
            CrawlRequest(target="s.toml", include=["--a=b", "c"], kind="blog", restart=True),
            {"working_directory": "/work"},
        ),
    ),
    (
        ("export", "export v2.0 --source=s --temporary", {"then": ["v2.2"], "revision": 4}),
        (ExportRequest(version="v2.0", sources=["s"], temporary=True), {"remaining_versions": ["v2.2"], "revision": 4}),
    ),
    (
        ("export", "export --set a=1 --format csv --workers 2 v3.0 --as-of 2026-01-01 --out o", {}),
        (ExportRequest(version="v3.0", overrides=["a=1"], formats=["csv"], workers=2, as_of="2026-01-01", out="o"), {}),
    ),
    (
        ("train", "train v2.2-a --config=demo --set=epochs=2", {"run": "/runs/mine", "config": "demo"}),
        (TrainRequest(export="v2.2-a", config="demo", overrides=["epochs=2"], out="/runs/mine"), {}),
    ),
    (
        ("train", "recommend train v2.2-a --model=mart", {"run": None, "config": "mart"}),
        (TrainRequest(export="v2.2-a", kind="recommender", config="mart"), {}),
    ),
]


def reset_schema(database, conn, revision):
    conn.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    migration.upgrade_schema(database.conninfo, revision)


def insert_legacy_rows(conn):
    for name, plan in (("s", Jsonb(PLAN)), ("public", Jsonb(PLAN | {"public_only": True})), ("imported", None)):
        conn.execute("INSERT INTO source (name, language, plan) VALUES (%s, 'tr', %s)", [name, plan])
    conn.execute(
        "INSERT INTO crawl (source_id, plan, new_only, since_revision) VALUES (1, %s, false, 0)", [Jsonb(PLAN)]
    )
    conn.execute(
        """INSERT INTO schedule (source_id, cron, timezone, new_only, delay, versions)
           VALUES (1, '@daily', 'UTC', true, 2.5, '{v2.2}')"""
    )
    for (kind, command, context), _ in JOBS:
        statement = "INSERT INTO job (kind, subject, arguments, context) VALUES (%s, 'v2.2-a', %s, %s)"
        conn.execute(statement, [kind, command.split(), Jsonb(context)])


def write_format_1_backup(conn, path):
    columns = {}
    with zipfile.ZipFile(path, "w") as archive:
        for table in ("source", "crawl", "schedule", "job"):
            columns[table] = [column.name for column in conn.execute(f"TABLE {table}").description]
            with conn.cursor().copy(f"COPY {table} TO STDOUT") as copy:
                archive.writestr(f"tables/{table}", b"".join(copy))
        archive.writestr("derlem-backup.json", json.dumps({"format": 1, "columns": columns, "files": {}}))


@pytest.mark.parametrize("through_backup", [False, True])
def test_jobs_schedules_and_plans_are_converted(project, database, conn, tmp_path, through_backup):
    reset_schema(database, conn, "0002")
    insert_legacy_rows(conn)
    if through_backup:
        write_format_1_backup(conn, tmp_path / "backup.zip")
        reset_schema(database, conn, "head")
        project.restore_backup(tmp_path / "backup.zip")

    jobs = project.list_jobs()[::-1]

    assert [(job.parse_request(), job.context) for job in jobs] == [expected for _, expected in JOBS]
    assert jobs[-1].command == "derlem recommend train v2.2-a --model=mart"
    assert jobs[-1].parse_request().get_run_directory(project, jobs[-1]).name == "v2.2-a-mart-job6"
    [schedule] = project.list_schedules()
    assert schedule.parse_crawl_request() == CrawlRequest(source="s", new_only=True, delay=2.5)
    plans = [plan for (plan,) in conn.execute("SELECT plan FROM source ORDER BY id")]
    complete_plan = PLAN | {"more_targets": [], "follow": True}
    assert plans == [complete_plan | {"public_only": False}, complete_plan | {"public_only": True}, None]
    assert conn.execute("SELECT plan FROM crawl").fetchall() == [(plans[0],)]
    assert project.add_schedule("s", "@weekly").id == 2  # it would fail if a legacy NOT NULL column remained
