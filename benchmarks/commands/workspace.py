"""The state that operations need. Each part is built on first use, so that any operation can be timed alone."""

import csv
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from benchmarks.commands.inputs import Inputs
from db.connection import Connection
from derlem import open_project
from derlem.api.annotation import CACHE_FILENAME
from derlem.api.crawls import CrawlResult
from derlem.api.dataset import Dataset
from derlem.api.dataset_jobs import AuditJobRequest
from derlem.api.display import Table
from derlem.api.jobs import Job
from derlem.api.practice import PracticeServer
from derlem.api.project import Project
from derlem.api.run import Run
from derlem.api.topic_report import TopicReport
from derlem.practice.server import serve_site
from derlem.practice.site import Response
from derlem_core.events import ignore_event

SOURCE = "music"
SAMPLE_SOURCE = "sample"
CRAWLED_SOURCE = "site"
CRON = "0 3 1 1 *"
ALL_ITEMS = {"min_item_reviews": 1}
TINY_GENERATOR = {"epochs": 1, "hidden_size": 32, "word_size": 16, "subwords": 1000, "max_tokens": 20, "candidates": 1}
TOPICS = ["price", "sound", "build quality"]
_POLL_INTERVAL_SECONDS = 0.05


class Workspace(Inputs):
    """An attribute named `new_...` gives an unused name or path, or an object that an operation may consume."""

    def __init__(self, directory: Path, size: str, hub: Any, stack: ExitStack) -> None:
        super().__init__(directory, size)
        self.hub = hub
        self.home = directory / "home"
        self._stack = stack
        self._cleanup = ExitStack()
        self._source_numbers = itertools.count(1)
        self._authors = iter(dict.fromkeys(review["user"] for review in self.reviews))
        os.environ["DERLEM_HOME"] = str(self.home)
        # It keeps the embedded server running as a descendant of this process, whose CPU time is thus measurable.
        self._owner = stack.enter_context(open_project(on_event=ignore_event))
        self._owner.import_files(self.reviews_file, SOURCE, lang="en")
        self._owner.import_files(self.sample_file, SAMPLE_SOURCE, lang="en")
        self.project = self._owner

    @contextmanager
    def isolate_operation(self) -> Iterator[None]:
        """Provides a `project` with empty caches, and removes the operation's temporary outputs afterwards."""
        with self._cleanup:
            self.project = self._cleanup.enter_context(open_project(on_event=ignore_event))
            self.project.migrate_schema()
            yield

    @contextmanager
    def start_command(self, *arguments: str) -> Iterator[subprocess.Popen[str]]:
        """The process is terminated if it outlives the context."""
        command = [sys.executable, "-m", "derlem", *arguments]
        with (
            self.error_log.open("w") as errors,
            subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, text=True
            ) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()

    @property
    def error_log(self) -> Path:
        return self.directory / "errors.log"

    @property
    def new_path(self) -> Path:
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(dir=self.directory)), "output")

    # The store

    @property
    def new_source(self) -> str:
        name = f"new-{next(self._source_numbers)}"
        self._cleanup.callback(self._remove_source, name)
        return name

    @property
    def new_imported_source(self) -> str:
        return self._owner.import_files(self.reviews_file, self.new_source, lang="en").source

    @property
    def new_author(self) -> str:
        return next(self._authors)

    @cached_property
    def changes(self) -> Table[Any]:
        return self._owner.list_changes(SOURCE, 0)

    @cached_property
    def backup_file(self) -> Path:
        path = self.directory / "backup.zip"
        self._owner.create_backup(path)
        return path

    @property
    def empty_project(self) -> Project:
        """Its server is running."""
        project = self._cleanup.enter_context(open_project(self.new_path, on_event=ignore_event))
        project.migrate_schema()
        return project

    @property
    def stopped_project(self) -> Project:
        project = self.empty_project
        project.close()
        return project

    @property
    def connection(self) -> Connection:
        return self._cleanup.enter_context(self._owner.connect())

    def use_empty_home(self) -> None:
        """Commands use it until the operation ends."""
        os.environ["DERLEM_HOME"] = str(self.empty_project.settings.home)
        self._cleanup.callback(os.environ.update, DERLEM_HOME=str(self.home))

    def complete_search_index(self) -> None:
        while self._owner.update_search_index():
            pass

    def _remove_source(self, name: str) -> None:
        if name in self._owner.list_source_names():
            self._owner.remove_source(name)

    # Sites

    @cached_property
    def site_url(self) -> str:
        server = PracticeServer([self.reviews_file], "en", rating_max=None, scripted_every=0, print_note=print)
        return self._stack.enter_context(server.listen(0))

    @cached_property
    def page_url(self) -> str:
        page = Response(self.page_file.read_bytes())
        url = self._stack.enter_context(serve_site(lambda target: page if target == "/page" else Response(status=404)))
        return f"{url}/page"

    @property
    def new_crawled_source(self) -> str:
        self._remove_source(CRAWLED_SOURCE)
        return CRAWLED_SOURCE

    @property
    def crawled_source(self) -> str:
        if CRAWLED_SOURCE not in self._owner.list_source_names():
            self._owner.crawl_site("beyazperde", base_url=self.site_url, source=CRAWLED_SOURCE, delay=0)
        return CRAWLED_SOURCE

    @cached_property
    def crawl_result(self) -> CrawlResult:
        return self._owner.crawl_site(self.page_url, source="page", lang="en", follow=False, delay=0)

    # Exports

    @cached_property
    def dataset(self) -> Dataset:
        return self._owner.export_dataset("v2.2", SOURCE, overrides=ALL_ITEMS)

    @cached_property
    def other_dataset(self) -> Dataset:
        return self._owner.export_dataset("v2.0", SOURCE, overrides=ALL_ITEMS)

    @cached_property
    def links_dataset(self) -> Dataset:
        """Only crawled reviews have URLs."""
        return self._owner.export_dataset("v2.2", self.crawled_source, overrides=ALL_ITEMS, links_only=True)

    @cached_property
    def sample_dataset(self) -> Dataset:
        return self._owner.export_dataset("v2.2", SAMPLE_SOURCE, overrides=ALL_ITEMS)

    @property
    def new_export_path(self) -> Path:
        path = self.new_path
        self._cleanup.callback(self._remove_dataset, path)
        return path

    @property
    def new_dataset(self) -> Dataset:
        return self._owner.export_dataset("v2.1", SOURCE, out=self.new_export_path)

    @property
    def new_hub_url(self) -> str:
        self.hub.delete_repository()
        return self.hub.url

    def _remove_dataset(self, path: Path) -> None:
        if path.exists():
            self._owner.remove_dataset(path)

    # Runs. A timed training writes to the directory from which later operations load the model.

    @property
    def new_generator_path(self) -> Path:
        return self._clear_run_directory("generator")

    @property
    def new_rating_model_path(self) -> Path:
        return self._clear_run_directory("rating")

    @property
    def new_recommender_path(self) -> Path:
        return self._clear_run_directory("recommender")

    @property
    def generator(self) -> Run:
        return self._ensure_run("generator", self.project.train_generator, config="demo", **TINY_GENERATOR)

    @property
    def rating_model(self) -> Run:
        return self._ensure_run("rating", self.project.train_rating_model)

    @property
    def recommender(self) -> Run:
        return self._ensure_run("recommender", self.project.train_recommender)

    @cached_property
    def study_directory(self) -> Path:
        """Every sheet has its task's first label as each answer."""
        directory = self.directory / "study"
        self.generator.write_study(directory)
        for path in directory.glob("*.csv"):
            with path.open(encoding="utf-8-sig", newline="") as file:
                header, *rows = csv.reader(file)
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([header, *([row[0], header[1].split()[0]] for row in rows)])
        return directory

    def clear_cache(self) -> None:
        shutil.rmtree(self._owner.settings.cache, ignore_errors=True)

    def discard_new_runs(self) -> None:
        """A comparison would reuse the runs of its previous timing, and their cached results."""
        self.clear_cache()
        self._cleanup.callback(self._remove_runs_except, set(self._owner.settings.runs.glob("*")))

    def _remove_runs_except(self, kept_paths: set[Path]) -> None:
        for path in set(self._owner.settings.runs.glob("*/")) - kept_paths:
            shutil.rmtree(path)

    def _clear_run_directory(self, name: str) -> Path:
        path = self._owner.settings.runs / name
        shutil.rmtree(path, ignore_errors=True)
        return path

    def _ensure_run(self, name: str, train: Any, **options: Any) -> Run:
        path = self._owner.settings.runs / name
        return self.project.open_run(path) if path.exists() else train(self.dataset, out=path, **options)

    # Topics

    @cached_property
    def topic_report(self) -> TopicReport:
        return self._owner.summarize_topics(self.sample_dataset, topics=TOPICS, by="item")

    def fill_annotation_cache(self) -> None:
        if not (self._owner.settings.cache / CACHE_FILENAME).exists():
            self._owner.annotate_reviews(self.sample_dataset, topics=TOPICS)

    # Jobs and schedules

    @property
    def job_request(self) -> AuditJobRequest:
        self._cleanup.callback(self._cancel_jobs)
        return AuditJobRequest(export=str(self.dataset.path))

    @property
    def new_job_id(self) -> int:
        return self._owner.submit_job(self.job_request).id

    @property
    def finished_job(self) -> Job:
        self._cleanup.callback(self._cancel_jobs)
        if not self._owner.list_jobs(status="succeeded"):
            self._owner.submit_job(self.job_request)
            with self.start_command("worker") as worker:
                self.wait_for_jobs(worker)
        return self._owner.list_jobs(status="succeeded")[0]

    @property
    def new_schedule_id(self) -> int:
        return self._owner.add_schedule(self.scheduled_source, CRON).id

    @property
    def new_paused_schedule_id(self) -> int:
        return self._owner.pause_schedule(self.new_schedule_id).id

    @property
    def scheduled_source(self) -> str:
        self._cleanup.callback(self._remove_schedules)
        return self.crawl_result.source

    def wait_for_jobs(self, worker: subprocess.Popen[str]) -> None:
        with self._owner.connect() as conn:
            project = self._owner.with_connection(conn)
            while project.list_unfinished_jobs() and worker.poll() is None:
                time.sleep(_POLL_INTERVAL_SECONDS)
            [job] = project.list_jobs(limit=1)
        if job.status != "succeeded":
            raise RuntimeError(f"job {job.id} is {job.status}: {job.outcome} {self.error_log.read_text()}")

    def _cancel_jobs(self) -> None:
        for job in self._owner.list_unfinished_jobs():
            self._owner.cancel_job(job.id)

    def _remove_schedules(self) -> None:
        for schedule in self._owner.list_schedules():
            self._owner.remove_schedule(schedule.id)
