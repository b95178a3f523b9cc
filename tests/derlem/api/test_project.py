import asyncio
import csv
import datetime as dt
import inspect
import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import ModuleType

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from derlem import open_project
from derlem.api.crawls import CrawlRequest
from derlem.api.datasets import ExportRequest
from derlem.api.display import Table
from derlem.api.imports import ImportRequest
from derlem.api.project import Project
from derlem.api.requests import RequestError
from derlem.api.run import Run
from derlem.api.training import TrainRequest
from derlem_core.errors import DerlemError
from derlem_core.events import Step

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture
def reviews_file(tmp_path):
    rows = [(f"u{index}", "Kuyu", 1 + index % 5, "2024-03-01", f"{SCRIPT} güzel film {index}") for index in range(60)]
    with (tmp_path / "reviews.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("user", "item", "rating", "date", "text"), *rows])
    return tmp_path / "reviews.csv"


def run_python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


def test_importing_derlem_loads_no_other_module_and_opening_loads_no_stage_library():
    code = "import sys, derlem; print(*sys.modules); derlem.open_project(); print(*sys.modules)"
    after_import, after_open = (set(line.split()) for line in run_python(code).stdout.splitlines())
    assert {name for name in after_import if name.startswith(("derlem", "pydantic"))} == {"derlem"}
    assert not {"numpy", "polars", "psycopg", "scrapy", "sqlalchemy", "torch"} & after_open


@pytest.mark.parametrize(("filename", "path_name"), [("db.py", "db.py"), ("training/__init__.py", "training")])
def test_a_shadowing_module_is_named_and_not_imported(tmp_path, filename, path_name):
    (tmp_path / filename).parent.mkdir(exist_ok=True)
    (tmp_path / filename).write_text("raise SystemExit('imported')")
    result = run_python("import derlem; derlem.open_project()", cwd=tmp_path)
    assert f"{tmp_path / path_name} shadows derlem's package" in result.stderr


def test_a_directory_of_data_shadows_nothing(tmp_path):
    (tmp_path / "training").mkdir()
    assert run_python("import derlem; derlem.open_project()", cwd=tmp_path).returncode == 0


def test_the_embedded_server_runs_between_calls_and_stops_on_close(tmp_path):
    pid_file = tmp_path / "other/postgres/data/postmaster.pid"
    with open_project(tmp_path / "other") as project:
        assert not project.settings.home.exists()
        assert project.list_sources() == []
        assert psutil.pid_exists(int(pid_file.read_text().split()[0]))
    assert not pid_file.exists()


def test_a_file_becomes_a_frame_and_a_dataset(project, reviews_file):
    result = project.import_files(reviews_file, source="shop", lang="tr", rating_max=5)
    assert (result.new, result.bad) == (60, 0)
    assert [(source.name, source.reviews) for source in project.list_sources()] == [("shop", 60)]
    frame = project.read_reviews("shop")
    assert frame.select("author", "rating", "date", "title").row(1) == ("u1", 2.0, dt.date(2024, 3, 1), None)
    assert project.read_reviews("shop", history=True)["stored_at"].null_count() == 0

    dataset = project.export_dataset("v2.0", source="shop", overrides={"title": "Mağaza"})
    splits = dataset.load_splits()
    assert {name: len(split) for name, split in splits.items()} == dataset.splits
    assert "güzel film" in splits["train"][0]["text"]
    assert "Mağaza" in (dataset.path / "README.md").read_text()
    assert project.open_dataset("v2.0") == project.get_dataset(dataset.name) == dataset
    assert project.summarize_differences(dataset, dataset) == []
    assert project.undo_import("shop").removed == 60
    assert project.read_reviews("shop").schema == frame.schema
    assert project.export_dataset("v2.0", as_of=dataset, overrides={"title": "Mağaza"}).name == dataset.name
    assert project.remove_dataset(dataset) == dataset.path
    assert project.list_datasets() == []


def test_read_reviews_has_the_lists_of_iter_reviews(project, tmp_path):
    categories = ['a "quoted" \\ name', "Çağdaş\u2028şiir 🎬", "[1]", "null"]
    rows = [{"item": "a", "text": "iyi", "helpful": [2, 3], "categories": categories}, {"item": "b", "text": "kötü"}]
    path = tmp_path / "lists.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    project.import_files(path, source="shop", lang="tr")

    expected = [(row.get("helpful"), row.get("categories")) for row in project.iter_reviews("shop")]

    assert (expected[0][0], len(expected[0][1]), expected[1][0]) == ([2, 3], 4, None)
    assert project.read_reviews("shop").select("helpful", "categories").rows() == expected


def test_results_display_scraped_text_as_text(project, reviews_file):
    project.import_files([reviews_file], source="shop", lang="tr", rating_max=5)
    document = LexborHTMLParser(project.search_reviews("güzel")._repr_html_())
    assert document.css("script") == []
    assert f"{SCRIPT} güzel film 59" in [cell.text() for cell in document.css("td")]


@settings(max_examples=50)
@given(st.text(st.sampled_from("<>&\"'/atdscript; ş")))
def test_a_table_cell_round_trips_through_html(text):
    document = LexborHTMLParser(Table([{text: text}])._repr_html_())
    assert [cell.text() for cell in document.css("th, td")] == [text, text]


def test_two_crawls_run_under_a_running_event_loop_with_a_bar(project, practice, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))

    async def run_cell():
        return project.crawl_site("beyazperde", base_url=practice.url, source="shop", delay=0)

    first, second = (asyncio.run(run_cell()) for _ in range(2))
    review_count = sum(len(film.cards) for film in practice.films)
    assert [(result.healthy, result.new) for result in (first, second)] == [(True, review_count), (True, 0)]
    assert "\rCrawling" in capsys.readouterr().err
    assert f">{review_count}</td>" in first._repr_html_()


def test_an_interrupt_stops_a_crawl_under_a_running_event_loop(project, practice):
    def interrupt_once(event):
        if isinstance(event, Step) and event.total and not interrupted.is_set():
            interrupted.set()
            os.kill(os.getpid(), signal.SIGINT)

    async def run_cell():
        with pytest.raises(KeyboardInterrupt):
            open_project(on_event=interrupt_once).crawl_site("beyazperde", base_url=practice.url, delay=0.5)

    interrupted = threading.Event()
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    loop = asyncio.new_event_loop()  # like a notebook's loop, and unlike `asyncio.run`, it doesn't handle SIGINT
    try:
        loop.run_until_complete(run_cell())
    finally:
        loop.close()
        signal.signal(signal.SIGINT, previous_handler)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("derlem-crawl")]
    assert project.list_source_statuses()[0].progress is not None
    assert project.crawl_site(source="beyazperde", delay=0).healthy


def test_a_crawl_can_not_change_the_plan_of_a_scheduled_source(project, practice):
    project.add_schedule("beyazperde", "@daily", base_url=practice.url)
    changed = CrawlRequest(source="beyazperde", exclude=["x"], delay=0)
    for attempt in (project.execute, project.submit_job):
        with pytest.raises(DerlemError, match="is scheduled with another address"):
            attempt(changed)
    with pytest.raises(DerlemError, match="is scheduled with another address"):
        project.add_schedule("beyazperde", "@weekly", base_url=f"{practice.url}/other")
    assert (practice.request_count, project.list_jobs(), len(project.list_schedules())) == (0, [], 1)
    assert project.crawl_site(source="beyazperde", delay=0, max_pages=1).pages == 1


def test_an_invalid_option_is_named(project):
    with pytest.raises(RequestError, match=r"^dealy: Extra inputs"):
        project.crawl_site(source="shop", dealy=1)
    with pytest.raises(RequestError, match=r"^delay: "):
        project.crawl_site(source="shop", delay=float("nan"))
    with pytest.raises(RequestError, match="not ImportRequest"):
        project.submit_job(ImportRequest(paths=["a.csv"], source="shop"))


def test_a_job_stores_its_request_and_hides_its_password(project, practice):
    request = CrawlRequest(target="beyazperde", base_url=practice.url.replace("://", "://me:hunter2@"), max_pages=2)
    job = project.get_job(project.submit_job(request).id)
    assert job.parse_request() == request
    assert job.command == f"derlem crawl beyazperde --max-pages=2 --base-url={practice.url}"
    assert "hunter2" not in repr(job) + job._repr_html_()


def test_the_reference_names_every_method_and_request_field():
    reference = (Path(__file__).parents[3] / "docs/api.md").read_text()
    documented_names = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", reference))))
    names = {name for cls in (Project, Run) for name, _ in inspect.getmembers(cls) if not name.startswith("_")}
    names |= {name for cls in (CrawlRequest, ExportRequest, ImportRequest, TrainRequest) for name in cls.model_fields}
    extension_hooks = {"get_cache", "report_progress", "reports_steps"}
    assert names - extension_hooks - documented_names == set()
